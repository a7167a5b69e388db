package drone

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const (
	// shortestRound gives a point several readings even where pods start at once.
	shortestRound = time.Minute
	// longestGap is the silence after which a round's context no longer describes its outcome.
	longestGap = 2 * time.Minute
	// blameMargin is how much busier than measured pods may have been. Failures beyond what
	// that would cause are not the count's doing, and must not buy pods.
	blameMargin = 1.25
)

// round gathers what came of one context, over the time that it takes to act on it.
type round struct {
	start, last  time.Time
	demand, need float64
	footprint    footprint

	// The rest are sums over readings.
	readings, pods, badShare, use float64
}

func beginRound(v view) round {
	return round{start: v.Time, last: v.Time, demand: v.demand(), need: v.need(), footprint: v.footprint()}
}

func (r *round) continuesTo(s *policy.Situation) bool {
	gap := s.Time.Sub(r.last)
	return 0 <= gap && gap <= longestGap
}

func (r *round) endsAt(s *policy.Situation) bool {
	return s.Time.Sub(r.start) >= max(shortestRound, s.Startup+s.Lag)
}

func (r *round) observe(v view) {
	pods, footprint := float64(max(v.Ready, 1)), v.footprint()
	r.last = v.Time
	r.readings++
	r.pods += pods
	r.badShare += min(v.BadShare, v.Curve.BadShare(blameMargin*v.utilization()))
	r.use += pods * max(footprint.cpu, footprint.memory)
}

// point credits the outcome to the pods that were ready, which need not be those proposed.
func (r *round) point(v view) point {
	pods := r.pods / r.readings
	prior, _ := v.prior(r.demand, pods)
	p := point{input: v.input(r.need, pods), performance: v.performance(r.badShare/r.readings) - prior}
	if expected := r.footprint.use(r.demand, pods, v.saturation()); expected > 0 && r.use > 0 {
		p.logUse = min(max(math.Log(r.use/r.readings/expected), -largestLogUse), largestLogUse)
	}
	return p
}

// holdMinutes is how long a higher choice keeps the fleet up. Adoption removes the HPA's own window.
const holdMinutes = 3

// stabilizer delays scaling down, as the HPA's stabilization window would.
type stabilizer struct {
	// highest holds the highest choice in each of the last minutes; minute is that of highest[0].
	highest [holdMinutes]int
	minute  time.Time
}

func (h *stabilizer) apply(now time.Time, choice, current int) int {
	if minute := now.Truncate(time.Minute); !minute.Equal(h.minute) {
		copy(h.highest[1:], h.highest[:])
		h.highest[0], h.minute = 0, minute
	}
	h.highest[0] = max(h.highest[0], choice)
	for _, highest := range h.highest {
		choice = max(choice, min(highest, current))
	}
	return choice
}
