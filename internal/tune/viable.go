package tune

import "math"

// viableRange is what failures say about the sizes around them.
type viableRange struct {
	// Sizes up to tooSmall and from tooLarge are ruled out.
	tooSmall, tooLarge int
	// smallestGood and largestGood span the sizes in between that have worked. They are 0 if none has.
	smallestGood, largestGood int
}

func (s *session) viableRange() viableRange {
	w := viableRange{tooLarge: math.MaxInt}
	for _, size := range s.subject.Sizes {
		known := s.bySize[size]
		switch failure := known.failure(); {
		case failure == OutOfMemory || failure == BelowMinimum:
			// Smaller sizes that worked were lucky in their inputs.
			w = viableRange{tooSmall: size, tooLarge: math.MaxInt}
		case failure == Unavailable:
			w.tooLarge = min(w.tooLarge, size)
		case failure != "" && w.smallestGood == 0:
			w.tooSmall = size
		case failure == "" && known.measurements() > 0:
			if w.smallestGood == 0 {
				w.smallestGood = size
			}
			w.largestGood, w.tooLarge = size, math.MaxInt
		}
	}
	return w
}

// viability takes the edge between a size that fails and one that works as equally likely anywhere, so a search bisects.
func (w viableRange) viability(memoryMB int) float64 {
	switch {
	case memoryMB <= w.tooSmall || memoryMB >= w.tooLarge:
		return 0
	case memoryMB < w.smallestGood && w.tooSmall > 0:
		return float64(memoryMB-w.tooSmall) / float64(w.smallestGood-w.tooSmall)
	case memoryMB > w.largestGood && w.tooLarge < math.MaxInt:
		return float64(w.tooLarge-memoryMB) / float64(w.tooLarge-w.largestGood)
	default:
		return 1
	}
}
