package backtest

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/pod"
	"github.com/foresail-dev/foresail/internal/sim"
)

const (
	// burstRoom is how far past full a pod with no limit can go on a node that has CPU to spare.
	burstRoom = 2
	// burstSeen of the request shows that there is no limit at the request.
	burstSeen = 1.1
	// idleShare of its request is what a pod uses with no load. A low guess understates the saving from fewer pods.
	idleShare = 0.03
	// cpuNoise is the relative error of a reading from metrics-server.
	cpuNoise = 0.02
	// patience is how long a request waits in a queue before it is dropped.
	patience = 5 * time.Second
)

// simulatedPod is one pod of the simulated service.
type simulatedPod struct {
	// request and limit are in cores. The limit is 0 if there is none.
	request, limit           float64
	requestKnown, limitKnown bool
	// As shares of the request: its use with no load, the most that it can count on, and the most that it can reach.
	idle, full, reach float64
	startup           time.Duration
	startupSource     string
	// workerBound is the evidence that the pod runs out of workers before CPU; empty if there is none.
	workerBound string
}

func (p *simulatedPod) settle(target, highestSeen float64) {
	if !p.limitKnown && highestSeen < burstSeen {
		p.limit = pod.AssumedLimit(p.request, target)
	}
	p.reach = burstRoom * pod.Capacity{Request: 1}.Full(target)
	if p.limit > 0 {
		p.reach = p.limit / p.request
	}
	// A sidecar's CPU, or an earlier limit, can put the record above today's.
	p.reach = max(p.reach, highestSeen)
	p.full = pod.Capacity{Request: 1, Limit: p.reach}.Full(target)
	p.idle = idleShare * min(p.full, target/pod.HighestTarget)
}

// bindByWorkers makes the pod full at this utilization, which no load then takes it past.
func (p *simulatedPod) bindByWorkers(utilization float64, evidence string) {
	p.full, p.reach, p.workerBound = utilization, utilization, evidence
}

// ceiling names what stops the pod's CPU at its reach; empty if nothing does.
func (p *simulatedPod) ceiling() string {
	switch {
	case p.workerBound != "":
		return "out of workers"
	case p.limit > 0:
		return "at their CPU limit"
	}
	return ""
}

// fullness places a utilization between an idle pod, 0, and a full one, 1.
func (p *simulatedPod) fullness(utilization float64) float64 {
	return max(0, utilization-p.idle) / (p.full - p.idle)
}

// service simulates these pods, of which one is full at fullRate requests a second.
func (p *simulatedPod) service(fullRate float64, response curve) sim.Service {
	headroom := p.fullness(p.reach)
	return sim.Service{
		PodRate: fullRate * headroom, Startup: p.startup, Patience: patience,
		CPURequest: p.request, IdleCPU: p.idle, FullCPU: p.reach, CPUNoise: cpuNoise,
		Curve: func(busy float64) float64 { return response.badShare(busy * headroom) },
	}
}

func percentOf(share float64) int { return int(math.Round(100 * share)) }
