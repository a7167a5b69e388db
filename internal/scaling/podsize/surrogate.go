package podsize

import (
	"math"
	"slices"
	"time"

	"github.com/foresail-dev/foresail/internal/numeric/gp"
)

const (
	// busyHours is the quantile of the hours that stands for a busy one.
	busyHours = 0.95
	// These are the prior deviations of the log of the pods, and of the harm, and those of one hour's reading.
	podsDeviation, harmDeviation = 0.15, 0.25
	podsNoise, harmNoise         = 0.15, 0.7
	// Requests over ampleRatio times what a pod uses in a busy hour all count as one, since it would not use the rest.
	ampleRatio = 1.5
	// loadGrain groups hours whose load is within about 50%, and sizeGrain those whose size is within 2%.
	loadGrain, sizeGrain = 0.4, 0.02
)

// lengthScales are for the logs of CPU, memory and load. Memory above its peak changes little.
var lengthScales = []float64{0.5, 2, 1}

// surrogate predicts how the fleet would fare with another size of worker. Two Gaussian processes over size and load
// learn what a physical prior gets wrong: the pods that the replica policy runs, and the harm, which is log(1 + budgets spent).
type surrogate struct {
	pods, harm gp.Process
	// week is the latest hours, whose load stands for that to come.
	week []fleetHour
	// perPod is the cores at which the policy runs a pod, and roomyCPU the request under which it must run it at fewer.
	perPod, roomyCPU float64
	// ample is the size past which the processes see no difference, so that the ups and downs of days are not put down to it.
	ample       Size
	minReplicas float64
	budget      float64
	recovery    time.Duration
}

// place is a point of the processes' input, in grains.
type place struct{ cpu, memory, load float64 }

func (s *surrogate) placeOf(size Size, load float64) place {
	size = Size{min(size.CPU, s.ample.CPU), min(size.Memory, s.ample.Memory)}
	grain := func(value, least, width float64) float64 {
		return math.Round(math.Log(max(value, least))/width) * width
	}
	return place{grain(size.CPU, smallest.CPU, sizeGrain), grain(size.Memory, smallest.Memory, sizeGrain), grain(load, smallest.CPU, loadGrain)}
}

func (p place) vector() []float64 { return []float64{p.cpu, p.memory, p.load} }

func newSurrogate(hours []fleetHour, peakMemory float64, in *Input) (*surrogate, error) {
	s := &surrogate{week: hours[max(0, len(hours)-hoursInWeek):], minReplicas: float64(max(1, in.MinReplicas)), budget: in.Budget, recovery: in.Recovery}
	var perPod, peaks []float64
	for i := range hours {
		perPod, peaks = append(perPod, hours[i].load/max(hours[i].pods, 1)), append(peaks, hours[i].peak)
	}
	s.perPod, s.roomyCPU = max(quantile(perPod, busyHours), 1e-6), max(quantile(peaks, busyHours), 1e-6)
	s.ample = Size{s.roomyCPU, (1 + MemoryMargin) * peakMemory}.times(ampleRatio)
	err := s.fit(&s.pods, hours, podsDeviation, podsNoise, func(h *fleetHour) float64 {
		return math.Log(max(h.pods, 1) / s.priorPods(h.size.CPU, h.load))
	})
	if err != nil {
		return nil, err
	}
	return s, s.fit(&s.harm, hours, harmDeviation, harmNoise, func(h *fleetHour) float64 {
		return math.Log1p(h.bad / max(in.Budget*h.requests, 1))
	})
}

// fit gives a process one point for each place, which is the mean of its hours, and the last day's mean as its prior:
// an untried size is a step from the present one, and more like that than like the first.
func (s *surrogate) fit(process *gp.Process, hours []fleetHour, deviation, noise float64, value func(*fleetHour) float64) error {
	var places []place
	var sums, counts []float64
	var total, count float64
	for i := range hours {
		if hours[i].mixed {
			continue
		}
		here, y := s.placeOf(hours[i].size, hours[i].load), value(&hours[i])
		at := slices.Index(places, here)
		if at < 0 {
			at, places, sums, counts = len(places), append(places, here), append(sums, 0), append(counts, 0)
		}
		sums[at], counts[at] = sums[at]+y, counts[at]+1
		if i >= len(hours)-hoursInDay {
			total, count = total+y, count+1
		}
	}
	points := make([]gp.Point, len(places))
	for i := range places {
		// Hours of one day are alike, so a mean of many is not exact.
		const sharedNoise = 0.05
		points[i] = gp.Point{X: places[i].vector(), Y: sums[i] / counts[i], Noise: noise * noise * (sharedNoise + 1/counts[i])}
	}
	process.Kernel = gp.Matern32{Variance: deviation * deviation, LengthScales: lengthScales}
	process.Prior = func([]float64) float64 { return total / max(count, 1) }
	return process.Fit(points)
}

// priorPods takes pods to carry what they do now, and less in proportion once their request is too small for a busy hour.
func (s *surrogate) priorPods(cpu, load float64) float64 {
	share := 1.0
	if cpu > 0 {
		share = min(1, cpu/s.roomyCPU)
	}
	return max(s.minReplicas, load/(s.perPod*share))
}

// perPodAboveMinimum is a pod's mean cores in the week's hours with more than minReplicas; 0 if there were few of those.
func (s *surrogate) perPodAboveMinimum() float64 {
	const leastHours = 4
	var load, pods, hours float64
	for i := range s.week {
		if h := &s.week[i]; h.pods >= s.minReplicas+1 {
			load, pods, hours = load+h.load, pods+h.pods, hours+1
		}
	}
	if hours < leastHours {
		return 0
	}
	return load / pods
}

// podsAt is the week's mean count, if each pod could carry these cores.
func (s *surrogate) podsAt(perPod float64) (mean float64) {
	for i := range s.week {
		mean += max(s.minReplicas, s.week[i].load/perPod) / float64(len(s.week))
	}
	return mean
}

// forecast is a week at one size.
type forecast struct {
	// pods is the mean count, and fewestPods its lower confidence bound. mostPods is the upper bound in the busiest hour.
	pods, fewestPods, mostPods float64
	// harm is the mean over the week's loads, and harmDoubt its deviation.
	harm, harmDoubt float64
	// overloads are the budgets that would be spent in hours that went well, but whose peak this size could not have served.
	overloads float64
	// pressure rises from 0 to 1 as the request falls to roomyCPU.
	pressure float64
}

// optimism is in deviations. Each try takes a day, so there is little of it.
const optimism = 0.5

func (s *surrogate) forecast(size Size) (f forecast) {
	type posterior struct{ pods, podsDoubt, harm, harmDoubt float64 }
	known := map[place]posterior{}
	var requests, overloaded float64
	share := 1 / float64(len(s.week))
	for i := range s.week {
		h := &s.week[i]
		here := s.placeOf(size, h.load)
		p, found := known[here]
		if !found {
			p.pods, p.podsDoubt = s.pods.Predict(here.vector())
			p.harm, p.harmDoubt = s.harm.Predict(here.vector())
			known[here] = p
		}
		podsAt := func(deviations float64) float64 {
			return max(s.minReplicas, s.priorPods(size.CPU, h.load)*math.Exp(p.pods+deviations*p.podsDoubt))
		}
		f.pods, f.fewestPods, f.mostPods = f.pods+share*podsAt(0), f.fewestPods+share*podsAt(-optimism), max(f.mostPods, podsAt(1))
		f.harm, f.harmDoubt = f.harm+share*p.harm, f.harmDoubt+share*p.harmDoubt
		requests += h.requests
		// Pods that went past their request, and did well, show that their nodes have CPU to spare.
		reach := max(1, h.peak/max(h.size.CPU, smallest.CPU))
		// The policy adds pods for an hour's usual load, and only a burst takes it by surprise.
		if ready := max(podsAt(0), h.load/(BusyShare*size.CPU)); !h.poor(s.budget) && h.peak*h.pods/ready > reach*size.CPU {
			overloaded += h.requests * s.recovery.Hours()
		}
	}
	f.overloads, f.pressure = overloaded/max(s.budget*requests, 1), math.Pow(min(1, s.roomyCPU/size.CPU), 4)
	return f
}
