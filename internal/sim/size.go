package sim

import (
	"cmp"
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// ContainerName is that of a simulated pod's one container.
const ContainerName = "app"

// Memory is one pod's, in bytes. The zero value leaves memory out of the simulation.
type Memory struct {
	// Request is all that a pod can count on: one that uses more is killed, as on a node with none to spare.
	Request float64
	// Idle and Full are its use with no load and when saturated.
	Idle, Full float64
}

// withRequest is the same program in a pod that requests these cores.
func (s Service) withRequest(cores float64) Service {
	if cores != s.CPURequest {
		s.IdleCPU, s.FullCPU = s.IdleCPU*s.CPURequest/cores, s.FullCPU*s.CPURequest/cores
		s.CPURequest = cores
	}
	reach := min(cmp.Or(s.CPULimit/cores, math.Inf(1)), cmp.Or(s.NodeShare, math.Inf(1)))
	if reach < s.FullCPU {
		// A pod that cannot even idle still serves a trickle, which keeps the arithmetic finite.
		const trickle = 0.99
		s.IdleCPU = min(s.IdleCPU, trickle*reach)
		s.PodRate *= (reach - s.IdleCPU) / (s.FullCPU - s.IdleCPU)
		s.FullCPU = reach
	}
	return s
}

// Resize changes every pod's requests in place. Its limit stays.
func (r *Run) Resize(cores, bytes float64) {
	r.service = r.built.withRequest(cores)
	r.service.Memory.Request = bytes
}

// useMemory records the busiest pod's. A release that makes requests dearer adds half as much to it.
func (r *Run) useMemory(moment *Moment, disturbance *Disturbance) float64 {
	memory := &r.service.Memory
	if memory.Request == 0 || moment.Ready == 0 {
		return 0
	}
	busy := min(1, moment.Busy*(1+r.service.Balance.Skew)) * r.service.PodRate / r.built.PodRate
	r.memory = (memory.Idle + (memory.Full-memory.Idle)*busy) * (1 + disturbance.ExtraWork/2)
	return r.memory
}

// killIfOutOfMemory loses the busier half of the pods.
func (r *Run) killIfOutOfMemory(now time.Time, disturbance *Disturbance) {
	if r.memory > r.service.Memory.Request {
		r.Kills++
		r.memory, r.killedAt, disturbance.Evicted = 0, now, 0.5
	}
}

func (r *Run) containers(cpu *cpuReading) []policy.Container {
	if r.memory == 0 {
		return nil
	}
	return []policy.Container{{
		Name: ContainerName, CPURequest: r.service.CPURequest, CPULimit: r.service.CPULimit, MemoryRequest: r.service.Memory.Request,
		CPU: cpu.cores / float64(cpu.pods), Memory: r.memory, KilledAt: r.killedAt,
	}}
}
