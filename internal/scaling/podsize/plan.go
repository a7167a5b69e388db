package podsize

import (
	"cmp"
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const (
	// LeastHours of history show the daily peak twice.
	LeastHours = 2 * hoursInDay
	// MemoryMargin is over a week's peak, as the VPA's is. With less history it is up to twice as much.
	MemoryMargin = 0.15
	// killMargin is over the memory at which a container was killed. How much it wanted is not known.
	killMargin = 0.25
	// mostProjected is the most that memory is taken to gain over its peak, in a pod that is busier than any so far.
	mostProjected = 0.25
	// BusyShare of its request is the most CPU that a container is planned to use, where nothing would add pods for it.
	BusyShare = 0.7
	// startupShare of the CPU that a starting pod takes keeps a start under twice as long, on a full node.
	startupShare = 0.5
	// mostThrottled is the share of throttled periods past which the readings understate what a container wants.
	mostThrottled = 0.1
	// leastChange is not worth a resize.
	leastChange = 0.05
)

// smallest is as little as container runtimes work well with, and step is what sizes are rounded up to.
var smallest, step = Size{0.01, 16 * MiB}, Size{0.005, MiB}

// Check says why nothing can be recommended for a pod, if that is so.
func Check(pod *Pod) *policy.Problem {
	switch {
	case pod.PodLevel:
		return policy.Problemf(v1alpha1.ReasonNotResizable, "the pods state their resources as a whole, in spec.resources, and only containers' are sized")
	case pod.Class() == corev1.PodQOSBestEffort:
		return policy.Problemf(v1alpha1.ReasonNotResizable, "the pods request nothing, and a request would change their QoS class from BestEffort")
	}
	if worker := &pod.Containers[pod.worker()]; len(worker.Usage) < LeastHours {
		return policy.Problemf(v1alpha1.ReasonTooLittleHistory, "too little history: container %q has %d hours of CPU and memory, and a recommendation takes %d",
			worker.Name, len(worker.Usage), LeastHours)
	}
	for i := range pod.Containers {
		one := &pod.Containers[i]
		if growth := one.Usage.growth(); growth > 0 && one.resizable() {
			return policy.Problemf(v1alpha1.ReasonMemoryGrowing, "the memory of container %q keeps growing, by about %.0f%% a day, so its peak is not known",
				one.Name, 100*growth)
		}
	}
	return nil
}

func (c *Container) resizable() bool { return !c.Injected && len(c.Usage) >= LeastHours }

// Plan is the requests that a pod's containers may have. Only the worker's CPU is left to choose, since more pods can make up for less of it.
type Plan struct {
	// Worker is that container's index.
	Worker int
	// LeastCPU is the worker's floor. AmpleCPU covers its recorded peak with no more pods, and MostCPU is what it had at first.
	LeastCPU, AmpleCPU, MostCPU float64

	pod         *Pod
	guaranteed  bool
	needs       []need
	leastChange float64
}

// need is what one container's usage calls for.
type need struct {
	peak Size
	// leastCPU, ampleCPU and mostCPU are as in Plan. memory covers the peak, and perCore is what a busier pod adds to that.
	leastCPU, ampleCPU, mostCPU float64
	memory, perCore             float64
}

// NewPlan applies the rules to a pod.
func NewPlan(pod *Pod) *Plan {
	p := &Plan{Worker: pod.worker(), pod: pod, leastChange: leastChange, guaranteed: pod.Class() == corev1.PodQOSGuaranteed}
	for i := range pod.Containers {
		p.needs = append(p.needs, p.needOf(&pod.Containers[i]))
	}
	worker := &p.needs[p.Worker]
	p.LeastCPU, p.AmpleCPU, p.MostCPU = worker.leastCPU, worker.ampleCPU, worker.mostCPU
	return p
}

func (p *Plan) needOf(c *Container) need {
	n := need{peak: c.Usage.Peak(), leastCPU: c.Request.CPU, ampleCPU: c.Request.CPU, mostCPU: c.Request.CPU, memory: c.Request.Memory}
	if !c.resizable() {
		return n
	}
	allowed := p.pod.Bounds.container.least(c.Limit)
	unseen := max(0, 1-float64(len(c.Usage))/hoursInWeek)
	memory := max(n.peak.Memory*(1+MemoryMargin*(1+unseen)), c.Usage.killedAt()*(1+killMargin), smallest.Memory, allowed.Memory)
	// A Guaranteed pod's requests equal its limits, and no limit is lowered. Nor is the request of a container that ran out.
	if p.guaranteed || c.Usage.killedAt() > 0 {
		n.memory = max(n.memory, memory)
	} else {
		n.memory, n.perCore = memory, c.Usage.memoryPerCore()
	}
	if p.guaranteed || c.Usage.throttled() > mostThrottled {
		return n
	}
	n.mostCPU = cmp.Or(c.Original.CPU, c.Request.CPU, c.Limit.CPU, math.Inf(1))
	n.leastCPU = min(max(smallest.CPU, allowed.CPU, startupShare*c.Usage.startupCPU()), n.mostCPU)
	n.ampleCPU = min(max(n.leastCPU, n.peak.CPU/BusyShare), n.mostCPU)
	return n
}

// At gives every container's requests, with the worker's CPU as near to cores as the rules allow.
func (p *Plan) At(cores float64) []Size {
	requests := make([]Size, len(p.needs))
	for i := range p.needs {
		n, current := &p.needs[i], p.pod.Containers[i].Request
		cpu := n.ampleCPU
		if i == p.Worker {
			cpu = min(max(cores, n.leastCPU), n.mostCPU)
		}
		// Memory that follows the load is projected to a pod that uses all of its CPU. That is a guess, so it raises no request.
		projected := n.memory * (1 + min(n.perCore*max(0, cpu-n.peak.CPU)/max(n.peak.Memory, 1), mostProjected))
		memory := max(n.memory, min(projected, current.Memory))
		requests[i] = Size{min(p.settle(cpu, current.CPU, step.CPU), n.mostCPU), p.settle(memory, current.Memory, step.Memory)}
	}
	sum, least := Sum(requests...), p.pod.Bounds.pod.least(Sum(p.Limits(requests)...))
	worker := &requests[p.Worker]
	if sum.CPU < least.CPU {
		worker.CPU = roundUp(worker.CPU+least.CPU-sum.CPU, step.CPU)
	}
	if sum.Memory < least.Memory {
		worker.Memory = roundUp(worker.Memory+least.Memory-sum.Memory, step.Memory)
	}
	return requests
}

// settle rounds a request up, or leaves it as it is if the saving would be slight.
func (p *Plan) settle(wanted, current, step float64) float64 {
	if wanted <= current && roundUp(wanted, step) >= (1-p.leastChange)*current {
		return current
	}
	return roundUp(wanted, step)
}

// roundUp gives the number that a manifest's millicores or bytes would be read back as.
func roundUp(value, step float64) float64 {
	return math.Round(1000*step*math.Ceil(value/step-1e-9)) / 1000
}

// Limits go with requests. They are as they were, except for a memory limit that a request has reached.
func (p *Plan) Limits(requests []Size) []Size {
	limits := make([]Size, len(requests))
	for i, request := range requests {
		c := &p.pod.Containers[i]
		limits[i] = c.Limit
		switch {
		case c.Limit.Memory == 0 || request.Memory < c.Limit.Memory || request.Memory == c.Request.Memory:
		case c.Limit.Memory == c.Request.Memory:
			limits[i].Memory = request.Memory
		default:
			// A limit that was above its request stays above it, or the QoS class could change.
			limits[i].Memory = request.Memory + step.Memory
		}
	}
	return limits
}
