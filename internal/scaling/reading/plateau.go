package reading

import (
	"math"
	"time"
)

const (
	// CPU is level while it stays within plateauWidth of where it began.
	plateauWidth = 0.07
	// plateauGrowth in the pods, or in the requests to each, should have moved it.
	plateauGrowth = 1.3
	// plateauFailures is the share of bad requests that shows pods to be full, where requests are counted.
	plateauFailures = 0.1
	// A ceiling is dropped when pods pass it by ceilingMargin, or when ceilingMemory has not shown it again.
	ceilingMargin, ceilingMemory = 1.1, 72 * time.Hour
)

// plateau finds a ceiling that no limit states, such as that of a pod's workers: CPU that stays level under more load.
type plateau struct {
	// cores, pods and rate are one pod's CPU, the count and one pod's requests when CPU reached its present level.
	cores, pods, rate float64
	// ceiling is in cores; 0 if none is known. left is how long it is remembered.
	ceiling float64
	left    time.Duration
}

// observe takes a reading with fresh CPU, and one pod's cores.
func (p *plateau) observe(r *Reading, cores float64) {
	p.left -= r.CPUWindow
	if p.left <= 0 || cores > ceilingMargin*p.ceiling {
		p.ceiling, p.left = 0, 0
	}
	pods, rate := float64(r.Reporting), 0.0
	if r.HasRates() {
		rate = r.Rate / r.RatePods
	}
	// The baseline's owner runs pods at its target, so their ceiling is above that.
	suspect := cores > plateauGrowth*r.Target*r.Request && (!r.HasRates() || r.Bad > plateauFailures*r.Rate)
	switch {
	case !suspect || math.Abs(cores-p.cores) > plateauWidth*p.cores:
		p.cores, p.pods, p.rate = cores, pods, rate
	case pods > plateauGrowth*p.pods || (p.rate > 0 && rate > plateauGrowth*p.rate):
		p.ceiling, p.left = (cores+p.cores)/2, ceilingMemory
	}
}
