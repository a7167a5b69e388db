package estimator

import (
	"errors"
	"math"
	"time"
)

// Time is counted in steps of the HPA's sync period.
const (
	stepLength  = 15 * time.Second
	minuteSteps = 4
	hourSteps   = 60 * minuteSteps
	daySteps    = 24 * hourSteps
	weekSteps   = 7 * daySteps

	// bridgedSteps is the longest gap that the last value is held across; a longer one stays unknown.
	bridgedSteps = 10 * minuteSteps
)

// tierShapes keep older history coarser. Each holds a little over a whole number of hours, days or weeks,
// so that the moments round the oldest cycle are still there.
var tierShapes = [...]struct{ width, slots int64 }{
	{1, 4*hourSteps + 40*minuteSteps},
	{minuteSteps, 3*24*60 + 60},
	{5 * minuteSteps, 14*24*12 + 24},
}

// history is the recent past of a signal, in constant space.
type history struct {
	// first and last are the oldest and the newest step seen.
	first, last int64
	tiers       [len(tierShapes)]tier
}

// tier is a ring of means, and the running total of the slot being filled.
type tier struct {
	slots packedRing
	sum   float64
	count int
}

// packedRing holds bfloat16s, the top 16 bits of float32s, which are precise to 0.4%.
type packedRing []uint16

const unknown = math.MaxUint16

func pack(value float64) uint16 { return uint16((math.Float32bits(float32(value)) + 1<<15) >> 16) }

func unpack(packed uint16) float64 { return float64(math.Float32frombits(uint32(packed) << 16)) }

func (h *history) started() bool { return len(h.tiers[0].slots) > 0 }

func (h *history) check() error {
	for i, shape := range tierShapes {
		if h.started() && int64(len(h.tiers[i].slots)) != shape.slots {
			return errors.New("the history has the wrong size")
		}
	}
	return nil
}

// add records the value at a step after the last. previous is the value at the last.
func (h *history) add(step int64, value, previous float64) {
	oldest := tierShapes[len(tierShapes)-1]
	if !h.started() || step-h.last > oldest.width*oldest.slots {
		*h = history{first: step, last: step - 1}
		for i, shape := range tierShapes {
			h.tiers[i].slots = make(packedRing, shape.slots)
		}
	}
	bridged := step-h.last <= bridgedSteps
	for h.last < step-1 {
		h.push(previous, bridged)
	}
	h.push(value, true)
}

func (h *history) push(value float64, known bool) {
	h.last++
	for i, shape := range tierShapes {
		tier := &h.tiers[i]
		if known {
			tier.sum += value
			tier.count++
		}
		if (h.last+1)%shape.width != 0 {
			continue
		}
		packed := uint16(unknown)
		if tier.count > 0 {
			packed = pack(tier.sum / float64(tier.count))
		}
		tier.slots[h.last/shape.width%shape.slots] = packed
		tier.sum, tier.count = 0, 0
	}
}

// extent is the range of slots that a tier holds.
func (h *history) extent(level int) (first, last int64) {
	shape := tierShapes[level]
	last = (h.last+1)/shape.width - 1
	return max(h.first/shape.width, last-shape.slots+1), last
}

// rangeSummary summarises a run of history.
type rangeSummary struct{ low, mean, high float64 }

// between summarises the steps from one to another, inclusive, from the finest tier that holds them all.
func (h *history) between(from, to int64) (rangeSummary, bool) {
	for level := range tierShapes {
		// Most look-ups are days back, and this rules out a finer tier without within's divisions.
		if shape := &tierShapes[level]; h.last-from > shape.width*(shape.slots+1) {
			continue
		}
		if summary, ok := h.within(level, from, to); ok {
			return summary, true
		}
	}
	return rangeSummary{}, false
}

func (h *history) within(level int, from, to int64) (rangeSummary, bool) {
	shape := &tierShapes[level]
	from, to = from/shape.width, to/shape.width
	if first, last := h.extent(level); from < first || to > last || from > to {
		return rangeSummary{}, false
	}
	summary := rangeSummary{low: math.Inf(1)}
	ring, index := h.tiers[level].slots, from%shape.slots
	for range to - from + 1 {
		if ring[index] == unknown {
			return rangeSummary{}, false
		}
		value := unpack(ring[index])
		summary.mean += value
		if value < summary.low {
			summary.low = value
		}
		if value > summary.high {
			summary.high = value
		}
		index++
		if index == shape.slots {
			index = 0
		}
	}
	summary.mean /= float64(to - from + 1)
	return summary, true
}

// series is a tier's values, oldest first, with the last known one held across gaps.
func (h *history) series(level int) []float64 {
	first, last := h.extent(level)
	values := make([]float64, 0, max(0, last-first+1))
	var held float64
	for slot := first; slot <= last; slot++ {
		if packed := h.tiers[level].slots[slot%tierShapes[level].slots]; packed != unknown {
			held = unpack(packed)
		}
		values = append(values, held)
	}
	return values
}
