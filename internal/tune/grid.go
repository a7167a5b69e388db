package tune

import (
	"context"
	"slices"
)

// gridSizes are the six sizes that AWS Lambda Power Tuning tries by default.
var gridSizes = []int{128, 256, 512, 1024, 1536, 3008}

// searchGrid spreads the invocations evenly over six sizes and the current one.
func searchGrid(ctx context.Context, s *session) error {
	sizes := s.initialSizes()
	for _, wanted := range gridSizes {
		if size := s.subject.nearest(float64(wanted)); !slices.Contains(sizes, size) {
			sizes = append(sizes, size)
		}
	}
	for i, size := range sizes {
		first, share := len(s.trials), max(1, s.remaining()/(len(sizes)-i))
		var err error
		for err == nil && len(s.trials)-first < share && s.bySize[size].open() {
			err = s.visit(ctx, size, 1)
		}
		s.closeEpisode(first)
		if err != nil {
			return err
		}
	}
	return nil
}
