// Package queue learns how a queue's consumers take messages, counts the messages that are late, and says what their deadline needs.
//
// Nothing is dropped, so a consumer may be fully busy, and its rate shows whenever messages wait. The backlog is treated
// as a fluid that is served in order. The risk of a surge is left to an algorithm, which gets it as a response curve.
package queue

import (
	"math"
	"slices"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/budget"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

const (
	// Pods count as busy while messages wait for busyWait. A shorter lag may be only a consumer's batching, such as Kafka's commits.
	busyWait = 8 * time.Second
	// meanSpan is the time constant of the mean arrivals, and recordMemory that of their record.
	meanSpan, recordMemory = 24 * time.Hour, 2 * budget.Period
	// Pods count as warming up after the ready ones have grown by warmingGrowth at once.
	warmingGrowth = 1.2
)

// Goal is what a queue's policy aims for.
type Goal struct {
	// Budget is the share of messages that may wait longer than MaxWait.
	Budget  float64
	MaxWait time.Duration
	// Warmup is how long after Ready a pod may be slow.
	Warmup time.Duration
	// Live is true when the policy steers the real fleet, and the simulated one is the baseline's.
	Live bool
}

// Model is what has been learned about one queue. The zero value has learned nothing.
type Model struct {
	arrived         arrivals
	consumer        consumer
	real, simulated line
	pacer           budget.Pacer
	// allowed is the objective's share that the pacer last worked to.
	allowed float64
	// rate is the latest arrivals a second, mean their mean over age, and record their highest.
	rate, mean, record float64
	age                time.Duration
	// doubted is how long the signals have contradicted each other, and unsettled how much longer measurements will show cold pods.
	doubted, unsettled time.Duration
	// idle is how long nothing has arrived or waited.
	idle time.Duration
	// coreSeconds is the CPU that a message takes.
	coreSeconds float64
}

// Late are the messages that passed their deadline since the last reading, of those that arrived.
type Late struct{ Arrived, Real, Simulated float64 }

// Observe learns from a reading, while the simulated fleet has these pods.
func (m *Model) Observe(goal Goal, r *reading.Reading, replicas, ready int) Late {
	if r.Gap {
		m.arrived, m.real, m.simulated = arrivals{}, line{}, line{}
	}
	// recent covers two of the rate's windows, which is as far back as pods and backlogs are looked up.
	recent := 2*r.RatesWindow + r.RatesAge + time.Minute
	m.watchPods(goal, r)
	m.real.follow(r, r.Replicas, r.Ready, recent)
	m.simulated.follow(r, replicas, ready, recent)
	if !r.HasRates() {
		return Late{}
	}
	measuredAt := r.Now.Add(-r.RatesAge)
	sampled, backlog := m.real.backlog.last()
	// A query repeats a gauge until the next scrape, and a rate's window holds at least two.
	isNew := r.Backlog != backlog || backlog == 0 || measuredAt.Sub(sampled) >= r.RatesWindow/2
	if isNew {
		m.real.backlog.add(measuredAt, r.Backlog, recent)
	}
	m.noteRate(r)
	if isNew && !m.doubting() {
		m.measure(r, min(measuredAt.Sub(sampled), r.RatesWindow))
	}
	// A rate describes the middle of its window, so the account is kept that far back.
	middle := measuredAt.Add(-r.RatesWindow / 2)
	m.arrived.total.accumulate(middle, m.rate, 2*goal.MaxWait+recent)
	m.arrived.rate = m.presentRate(goal, r)
	simulated := m.simulated.backlogAt(middle, &m.arrived, m.capacity(goal))
	m.simulated.backlog.add(middle, simulated, recent)
	late := Late{Arrived: m.rate * r.Elapsed.Seconds(), Simulated: m.arrived.late(middle, r.Elapsed, simulated, goal.MaxWait)}
	if !m.doubting() {
		late.Real = m.arrived.late(middle, r.Elapsed, m.real.backlog.at(middle), goal.MaxWait)
	}
	return late
}

func (l *line) follow(r *reading.Reading, replicas, ready int, span time.Duration) {
	l.pods.Follow(r.Now, replicas, ready, r.Startup-min(r.Step, policy.Interval))
	l.podSeconds.accumulate(r.Now, float64(ready), span)
}

func (m *Model) watchPods(goal Goal, r *reading.Reading) {
	m.unsettled = max(0, m.unsettled-r.Step)
	shown := r.RatesAge + r.RatesWindow
	switch {
	case r.Rollout:
		m.consumer.expectRelease()
		m.unsettled = max(m.unsettled, shown+goal.Warmup)
	case float64(r.Ready) > warmingGrowth*float64(m.real.pods.Ready) && !r.Gap:
		m.unsettled = max(m.unsettled, shown+goal.Warmup)
	case r.Warming:
		m.unsettled = max(m.unsettled, shown)
	}
}

// noteRate takes the arrivals, as far as they can be believed.
func (m *Model) noteRate(r *reading.Reading) {
	m.rate = m.checkedRate(r)
	m.idle += r.Elapsed
	if r.Rate > 0 || r.Backlog > 0 {
		m.idle = 0
	}
	m.age = min(m.age+r.Elapsed, meanSpan)
	m.mean += r.Elapsed.Seconds() / m.age.Seconds() * (m.rate - m.mean)
	m.record = max(m.rate, m.record*(1-r.Elapsed.Seconds()/recordMemory.Seconds()))
}

// measure teaches the consumer what the real fleet took.
func (m *Model) measure(r *reading.Reading, elapsed time.Duration) {
	end := r.Now.Add(-r.RatesAge)
	start := end.Add(-r.RatesWindow)
	growth := m.real.backlog.slope(end, r.RatesWindow)
	if !m.real.backlog.covers(start) || elapsed <= 0 || growth > doubtRatio*r.Rate {
		return
	}
	pods := m.real.podSeconds.slope(end, r.RatesWindow)
	taken := measurement{
		throughput: m.throughput(r, m.consumer.capacity(pods, m.consumer.rate)), pods: pods,
		settled: m.unsettled == 0, elapsed: elapsed, patience: 2*r.Startup + 3*r.RatesWindow + 5*time.Minute,
	}
	taken.busy = m.real.backlog.lowestSince(start) >= max(1, busyWait.Seconds()*taken.throughput)
	m.consumer.observe(taken)
	if r.HasCPU() && taken.throughput > 0 && taken.settled {
		cost := r.Utilization * r.FullCores * taken.pods / taken.throughput
		if m.coreSeconds == 0 {
			m.coreSeconds = cost
		}
		m.coreSeconds += min(1, taken.throughput/max(m.mean, taken.throughput)*elapsed.Seconds()/rateMemory.Seconds()) * (cost - m.coreSeconds)
	}
}

// throughput is what arrived, less what was added to the backlog.
// Prometheus takes a rate between the samples in its window, which may span only the later half, so a batch can be in the growth and not in the rate.
// Of the values that the possible spans allow, this is the nearest to what is expected.
func (m *Model) throughput(r *reading.Reading, expected float64) float64 {
	least, most := math.Inf(1), 0.0
	for _, share := range []float64{0.5, 0.75, 1} {
		taken := max(0, r.Rate-m.real.backlog.slope(r.Now.Add(-r.RatesAge), scaled(r.RatesWindow, share)))
		least, most = min(least, taken), max(most, taken)
	}
	return min(max(expected, least), most)
}

// presentRate is the best guess at the arrivals now. While messages wait, the backlog's last change is fresher than the rate.
func (m *Model) presentRate(goal Goal, r *reading.Reading) float64 {
	end, backlog := m.real.backlog.last()
	span := r.RatesWindow / 2
	if !m.consumer.measured || backlog == 0 || !m.real.backlog.covers(end.Add(-span)) {
		return m.rate
	}
	implied := m.real.backlog.slope(end, span) + m.capacity(goal)(m.real.podSeconds.slope(end, span))
	// The rate is a mean over twice as long, so the later half cannot be over twice it.
	return min(max(implied, 0), 2*m.rate)
}

func (m *Model) capacity(goal Goal) func(pods float64) float64 {
	rate := m.consumer.plannedRate(goal.Live)
	return func(pods float64) float64 { return m.consumer.capacity(pods, rate) }
}

// Mirror gives the simulated fleet the real one's backlog, for when they are the same fleet.
func (m *Model) Mirror() {
	if at, _ := m.simulated.backlog.last(); len(m.simulated.backlog) > 0 {
		m.simulated.backlog[len(m.simulated.backlog)-1].Value = m.real.backlog.at(at)
	}
}

// Simulated is what the simulated fleet's HPA would read: its backlog, and the cores that its pods use. cores is 0 if unknown.
func (m *Model) Simulated(goal Goal, r *reading.Reading) (backlog, cores float64) {
	at, capacity := r.Now.Add(-r.RatesAge), m.capacity(goal)
	backlog = m.simulated.backlogAt(at, &m.arrived, capacity)
	throughput := capacity(float64(m.simulated.pods.Ready))
	if backlog == 0 {
		throughput = min(throughput, m.rate)
	}
	return backlog, throughput * m.coreSeconds
}

// NewFleet closes the account, when the policy starts to steer another fleet.
func (m *Model) NewFleet() {
	m.pacer.Settle()
	m.simulated = line{backlog: slices.Clone(m.real.backlog)}
}

// Forget keeps only what holds for another queue, or at another time.
func (m *Model) Forget() {
	*m = Model{pacer: m.pacer, allowed: m.allowed}
	m.pacer.Settle()
}
