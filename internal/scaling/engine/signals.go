package engine

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/fleet"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/service"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

const (
	// oldestReading allows for a metrics-server that scrapes once a minute, and misses once.
	oldestReading = 150 * time.Second
	// usualAge is assumed of a signal with no time of its own. CPU covers cpuWindow before that, and rates rateWindow.
	usualAge, cpuWindow, rateWindow = policy.Interval, policy.Interval, 2 * policy.Interval
	// A signal over largestSignal is rubbish, and one under smallestSignal is zero.
	largestSignal, smallestSignal = 1e13, 1e-9
	// highestUtilization is far beyond any real pod, and keeps the arithmetic finite.
	highestUtilization = 1e4
	// highestTarget is the share of a full pod that a baseline's target is taken to be, if it is any higher.
	highestTarget = 0.9
	// CPU stops telling how much load there is at saturatedShare of its ceiling, and starts again under relievedShare.
	saturatedShare, relievedShare = 0.96, 0.91
	// burstShare of the request shows that pods have no limit at their request.
	burstShare = 1.15
)

// quality says how far a signal can be trusted.
type quality int

const (
	missing quality = iota
	// repeated is a reading that was seen before: still true, but nothing to learn from.
	repeated
	fresh
)

// signals checks observations against those before.
type signals struct {
	// CPUTime and RatesTime are those of the last readings, in Unix milliseconds.
	CPUTime, RatesTime int64
	// Age is the running mean age of the signal that measures load.
	Age time.Duration
	// Unread is how long there have been only repeated readings.
	Unread    time.Duration
	Saturated bool
	// BurstsPast is the request that pods have been seen to go well past; 0 if none.
	BurstsPast float64
	Roster     fleet.Roster
}

// checked is an observation's signals once checked.
type checked struct {
	cpu, rates quality
	// Reading has only the fresh signals, but keeps the figures of a repeated one.
	service.Reading
	// request is one pod's, in cores, and target the baseline's share of it.
	request, target float64
	// cpuAge and ratesAge are how long ago the readings ended.
	cpuAge, ratesAge time.Duration
}

func usable(value *float64) bool { return value != nil && *value >= 0 && *value <= largestSignal }

func rounded(value float64) float64 {
	if value < smallestSignal {
		return 0
	}
	return value
}

// freshness judges a reading by its own time, and notes that time in last.
func freshness(measured, now time.Time, last *int64) (quality, time.Duration) {
	if measured.IsZero() {
		return fresh, usualAge
	}
	age := now.Sub(measured)
	switch at := measured.UnixMilli(); {
	case age > oldestReading || age < -oldestReading:
		return missing, usualAge
	case at <= *last:
		return repeated, max(age, 0)
	default:
		*last = at
		return fresh, max(age, 0)
	}
}

func (s *signals) check(o *policy.Observation, moved tick, config *settings.Settings) checked {
	if moved.broken {
		s.CPUTime, s.RatesTime, s.Roster = math.MinInt64, math.MinInt64, fleet.Roster{}
	}
	s.Roster.Record(moved.now, o.Ready)
	result := checked{request: o.CPURequest, cpuAge: usualAge, ratesAge: usualAge}
	result.Unsettled = o.Warming || o.Rollout
	if !(result.request > smallestSignal && result.request < largestSignal) {
		// A target in cores needs no request; any will do as the unit.
		result.request = config.Baseline.Cores * 100 / settings.AssumedCPUPercent
	}
	result.target = config.Baseline.Share(result.request)
	if usable(o.CPU) && o.CPUPods > 0 && result.request > 0 {
		result.cpu, result.cpuAge = freshness(o.CPUTime, o.Time, &s.CPUTime)
	}
	if config.HasObjective() && usable(o.RequestRate) && usable(o.BadRate) {
		result.rates, result.ratesAge = freshness(o.RatesTime, o.Time, &s.RatesTime)
	}
	if moved.repeated {
		result.cpu, result.rates = min(result.cpu, repeated), min(result.rates, repeated)
	}
	// A new reading stands for the time since the last one.
	result.Elapsed, s.Unread = min(moved.elapsed+s.Unread, longestStep), 0
	if max(result.cpu, result.rates) == repeated {
		s.Unread = result.Elapsed
	}
	if result.cpu != missing {
		s.readCPU(o, moved.now, &result)
	}
	if result.HasRates = result.rates == fresh; result.HasRates {
		result.Rate = rounded(*o.RequestRate)
		result.Bad = min(rounded(*o.BadRate), result.Rate)
		result.RatePods = s.Roster.Mean(moved.now.Add(-result.ratesAge), rateWindow)
	}
	age, _ := result.loadWindow()
	s.Age += (age - s.Age) / 16
	return result
}

func (s *signals) readCPU(o *policy.Observation, now time.Time, into *checked) {
	cores := rounded(*o.CPU) / float64(o.CPUPods)
	if cores > burstShare*into.request && !o.Warming {
		s.BurstsPast = into.request
	}
	// A pod is full at its request, unless the baseline's target shows that it is meant to run past that.
	into.FullCores = into.request * max(1, into.target/highestTarget)
	ceiling := into.request
	switch {
	case o.CPULimit > smallestSignal:
		ceiling = o.CPULimit
		into.FullCores = min(into.FullCores, ceiling)
	case s.BurstsPast == into.request || into.target > highestTarget:
		ceiling = math.Inf(1)
	}
	into.HasCPU = into.cpu == fresh
	into.Utilization, into.Ceiling = min(cores/into.FullCores, highestUtilization), ceiling/into.FullCores
	// Without the lower bar, noise would make a fleet that stays saturated seem to come and go.
	s.Saturated = into.Utilization >= saturatedShare*into.Ceiling || (s.Saturated && into.Utilization >= relievedShare*into.Ceiling)
	into.Saturated = into.HasCPU && s.Saturated
	// Pods that served but have no reading, or have stopped since, are taken to be like the rest.
	into.CPUPods = max(float64(min(o.CPUPods, mostReplicas)), s.Roster.Mean(now.Add(-into.cpuAge), cpuWindow))
}

// loadWindow is the age and length of the time over which the load was measured.
func (c *checked) loadWindow() (age, length time.Duration) {
	if c.HasRates {
		return c.ratesAge, rateWindow
	}
	return c.cpuAge, cpuWindow
}

// shareOfRequest converts a utilization to the HPA's terms.
func (c *checked) shareOfRequest(utilization float64) float64 {
	return utilization * c.FullCores / c.request
}

// baselineUtilization is the baseline's target, relative to a full pod.
func (c *checked) baselineUtilization() float64 {
	target := c.target
	if c.cpu != missing {
		target *= c.request / c.FullCores
	}
	return min(max(target, 0.01), highestTarget)
}
