package qscale

import (
	"math/rand/v2"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const (
	// shelfSize is how many frames of each kind are kept, which makes the record 8 KiB.
	shelfSize = 224
	// recordMemory, in frames, spans a few daily cycles yet follows a change of habit within the week.
	recordMemory = float64(72 * time.Hour / policy.Interval)
)

// record is a sample of past frames: the model that planning draws on. Rare surges decide how much
// headroom pays, so frames are shelved by how surprising they were, and each shelf is a reservoir of its own.
type record [4]shelf

type shelf struct {
	Frames frames
	// Count is how many frames the shelf stands for, fading with age.
	Count float64
}

// surprise counts the forecast's quantiles that the peak exceeded: the median, the one planned for, and the tail.
func (f *frame) surprise() (exceeded int) {
	for _, quantile := range [...]ratio{f.Context.Median, ratioOf(1), f.Context.Tail} {
		if f.Peak <= quantile {
			break
		}
		exceeded++
	}
	return exceeded
}

func (r *record) add(latest frame, random *rand.Rand) {
	for i := range r {
		r[i].Count *= 1 - 1/recordMemory
	}
	kind := &r[latest.surprise()]
	kind.Count++
	if len(kind.Frames) < shelfSize {
		kind.Frames = append(kind.Frames, latest)
	} else if random.Float64()*kind.Count < shelfSize {
		kind.Frames[random.IntN(shelfSize)] = latest
	}
}

// draw is a frame to plan on, with the weight that undoes the shelves' bias.
type draw struct {
	frame
	weight float64
}

// sample appends this many frames from each shelf.
func (r *record) sample(into []draw, each int, random *rand.Rand) []draw {
	var total float64
	for i := range r {
		total += r[i].Count
	}
	for range each {
		for i := range r {
			if kind := &r[i]; len(kind.Frames) > 0 && kind.Count > 0 {
				into = append(into, draw{kind.Frames[random.IntN(len(kind.Frames))], float64(len(r)) * kind.Count / total})
			}
		}
	}
	return into
}
