package fleet

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/hpa"
)

// Replay is a fleet that the model of the stock HPA scales.
type Replay struct {
	Pods
	HPA    hpa.Controller
	Roster Roster
}

// NewReplay starts with this many ready pods.
func NewReplay(replicas int) Replay { return Replay{Pods: Pods{Ready: max(1, replicas)}} }

// Arrive moves to the next moment. Call it before Sync.
func (r *Replay) Arrive(now time.Time) {
	// A pod that becomes ready at this very moment has not served yet.
	r.Advance(now.Add(-time.Second))
	r.Roster.Record(now, r.Ready)
}

// Sync lets the HPA act on its largest proposal, and returns how many pods that starts.
func (r *Replay) Sync(rules *hpa.Rules, now time.Time, proposal int, startup time.Duration) int {
	return r.Scale(r.HPA.Sync(rules, now, r.Replicas(), proposal), now.Add(startup))
}
