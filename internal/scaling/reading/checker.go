package reading

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/fleet"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

const (
	// oldestReading allows for a metrics-server that scrapes once a minute, and misses once.
	oldestReading = 150 * time.Second
	// assumedStartup is used until a pod has been seen to start.
	assumedStartup = time.Minute
	// A signal over largestSignal is rubbish, and one under smallestSignal is zero.
	largestSignal, smallestSignal = 1e13, 1e-9
	// highestUtilization is far beyond any real pod, and keeps the arithmetic finite.
	highestUtilization = 1e4
	// highestTarget is the share of a full pod that a baseline's target is taken to be, if it is any higher.
	highestTarget = 0.9
	// relievedShare of the ceiling ends saturation. Without this hysteresis, noise would make it seem to come and go.
	relievedShare = 0.91
	// burstShare of the request shows that pods have no limit at their request.
	burstShare = 1.15
)

// Checker checks each observation against those before. The zero value has seen none.
type Checker struct {
	clock clock
	// cpuTime and ratesTime are those of the last readings, in Unix milliseconds.
	cpuTime, ratesTime int64
	// age is the exponential moving average of the age of the signal that measures load.
	age time.Duration
	// unread is how long there have been only repeated readings.
	unread    time.Duration
	saturated bool
	// burstsPast is the request that pods have been seen to go well past; 0 if none.
	burstsPast float64
	ready      fleet.History
}

// Check takes the next observation.
func (c *Checker) Check(o *policy.Observation, config *settings.Settings) Reading {
	r := Reading{
		Tick: c.clock.advance(o.Time), CPUAge: UsualAge, RatesAge: UsualAge,
		Replicas: min(o.Replicas, MostReplicas), Ready: min(max(o.Ready, 0), MostReplicas), Reporting: o.CPUPods,
		Rollout: o.Rollout, Warming: o.Warming, Startup: startup(o, config), Request: o.CPURequest,
	}
	if r.Gap {
		c.cpuTime, c.ratesTime, c.ready = math.MinInt64, math.MinInt64, fleet.History{}
	}
	c.ready.Record(r.Now, r.Ready)
	if !(r.Request > smallestSignal && r.Request < largestSignal) {
		// A target in cores needs no request; any will do as the unit.
		r.Request = config.Baseline.Cores * 100 / settings.AssumedCPUPercent
	}
	r.Target = config.Baseline.Share(r.Request)
	if usable(o.CPU) && o.CPUPods > 0 && r.Request > 0 {
		r.CPU, r.CPUAge = freshness(o.CPUTime, o.Time, &c.cpuTime)
	}
	if config.HasObjective() && usable(o.RequestRate) && usable(o.BadRate) {
		r.Rates, r.RatesAge = freshness(o.RatesTime, o.Time, &c.ratesTime)
	}
	if r.Step == 0 {
		r.CPU, r.Rates = min(r.CPU, Repeated), min(r.Rates, Repeated)
	}
	r.Elapsed, c.unread = min(r.Step+c.unread, longestStep), 0
	if max(r.CPU, r.Rates) == Repeated {
		c.unread = r.Elapsed
	}
	if r.CPU != Missing {
		c.readCPU(o, &r)
	}
	if r.HasRates() {
		r.Rate = rounded(*o.RequestRate)
		r.Bad = min(rounded(*o.BadRate), r.Rate)
		r.RatePods = c.ready.Mean(r.Now.Add(-r.RatesAge), RateWindow)
	}
	age, window := r.LoadWindow()
	c.age += (age - c.age) / 16
	r.Lag = max(c.age, UsualAge) + window
	return r
}

func (c *Checker) readCPU(o *policy.Observation, r *Reading) {
	cores := rounded(*o.CPU) / float64(o.CPUPods)
	if cores > burstShare*r.Request && !o.Warming {
		c.burstsPast = r.Request
	}
	full, ceiling := podCapacity(r.Request, o.CPULimit, r.Target, c.burstsPast == r.Request)
	r.FullCores, r.Utilization, r.Ceiling = full, min(cores/full, highestUtilization), ceiling/full
	c.saturated = r.Utilization >= SaturatedShare*r.Ceiling || (c.saturated && r.Utilization >= relievedShare*r.Ceiling)
	r.Saturated = r.HasCPU() && c.saturated
	// Pods that served but have no reading, or have stopped since, are taken to be like the rest.
	r.CPUPods = max(float64(min(o.CPUPods, MostReplicas)), c.ready.Mean(r.Now.Add(-r.CPUAge), CPUWindow))
	if usable(o.Memory) {
		r.Memory = *o.Memory / float64(o.CPUPods)
	}
}

// podCapacity is the cores at which a pod is full, and the most that it can use.
// It is full at its request, unless the baseline's target shows that it is meant to run past that.
func podCapacity(request, limit, target float64, bursts bool) (full, ceiling float64) {
	full = request * max(1, target/highestTarget)
	switch {
	case limit > smallestSignal:
		return min(full, limit), limit
	case bursts || target > highestTarget:
		return full, math.Inf(1)
	default:
		return full, request
	}
}

func startup(o *policy.Observation, config *settings.Settings) time.Duration {
	switch {
	case config.Startup != nil:
		return *config.Startup
	case o.StartupSeconds > 0:
		return time.Duration(min(o.StartupSeconds, LongestStartup.Seconds()) * float64(time.Second))
	default:
		return assumedStartup
	}
}

func usable(value *float64) bool { return value != nil && *value >= 0 && *value <= largestSignal }

func rounded(value float64) float64 {
	if value < smallestSignal {
		return 0
	}
	return value
}

// freshness judges a reading by its own time, and notes that time in last.
func freshness(measured, now time.Time, last *int64) (Quality, time.Duration) {
	if measured.IsZero() {
		return Fresh, UsualAge
	}
	age, at := now.Sub(measured), measured.UnixMilli()
	switch {
	case age > oldestReading || age < -oldestReading:
		return Missing, UsualAge
	case at <= *last:
		return Repeated, max(age, 0)
	default:
		*last = at
		return Fresh, max(age, 0)
	}
}

// Save writes the checker's part of the stored state.
func (c *Checker) Save(to *state.Memory) {
	to.Clock = state.Clock{Started: c.clock.started, Now: c.clock.now, Offset: c.clock.offset}
	to.Signals = state.Signals{
		CPUTime: c.cpuTime, RatesTime: c.ratesTime, Age: c.age, Unread: c.unread,
		Saturated: c.saturated, BurstsPast: c.burstsPast, Roster: c.ready.Save(),
	}
}

// Restore is the inverse of Save.
func (c *Checker) Restore(from *state.Memory) {
	s := &from.Signals
	c.clock = clock{started: from.Clock.Started, now: from.Clock.Now, offset: from.Clock.Offset}
	c.cpuTime, c.ratesTime, c.age, c.unread = s.CPUTime, s.RatesTime, s.Age, s.Unread
	c.saturated, c.burstsPast = s.Saturated, s.BurstsPast
	c.ready.Restore(s.Roster)
}
