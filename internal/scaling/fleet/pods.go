// Package fleet replays a set of pods on recorded load, for baselines, Shadow and planning.
// Its fields are exported so that it can be saved.
package fleet

import (
	"slices"
	"time"
)

// Pods are identical pods that take a while to start. The youngest stops first, as in a ReplicaSet.
type Pods struct {
	Ready int
	// Starting are the batches on their way, oldest first.
	Starting []Batch
}

// Batch is pods that were created together.
type Batch struct {
	// ReadyAt is in Unix milliseconds.
	ReadyAt int64
	Count   int
}

// Replicas counts the pods, ready or not.
func (p *Pods) Replicas() int {
	count := p.Ready
	for _, batch := range p.Starting {
		count += batch.Count
	}
	return count
}

// Scale sets the count, and returns how many pods that starts.
func (p *Pods) Scale(replicas int, readyAt time.Time) int {
	excess := p.Replicas() - replicas
	if excess < 0 {
		p.Starting = append(p.Starting, Batch{readyAt.UnixMilli(), -excess})
		return -excess
	}
	for excess > 0 && len(p.Starting) > 0 {
		youngest := &p.Starting[len(p.Starting)-1]
		stopped := min(excess, youngest.Count)
		excess -= stopped
		if youngest.Count -= stopped; youngest.Count == 0 {
			p.Starting = p.Starting[:len(p.Starting)-1]
		}
	}
	p.Ready -= excess
	return 0
}

// Advance makes ready the pods whose time has come.
func (p *Pods) Advance(now time.Time) {
	at := now.UnixMilli()
	p.Starting = slices.DeleteFunc(p.Starting, func(batch Batch) bool {
		if batch.ReadyAt > at {
			return false
		}
		p.Ready += batch.Count
		return true
	})
}
