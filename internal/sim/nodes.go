package sim

import (
	"slices"
	"time"
)

const (
	// unneededTime is how long the cluster autoscaler keeps an empty node, by default.
	unneededTime = 10 * time.Minute
	// waitsKept and waitsPassedOver give the adapter's measure: the 90th percentile of the last 20 pods.
	waitsKept, waitsPassedOver = 20, 2
)

// Nodes are added when a pod has no room, and removed ten minutes after they empty. The zero value always has room.
type Nodes struct {
	// Pods is how many of the service's pods a node holds.
	Pods int
	// Wait is the time to add a node.
	Wait time.Duration
}

// node's times are from the run's start.
type node struct{ upAt, neededAt time.Duration }

// nodePool packs pods on to the first nodes.
type nodePool struct {
	Nodes

	nodes []node
	// waits are those of the last pods to become ready, and usual a high percentile of them.
	waits []time.Duration
	usual time.Duration
}

func (p *nodePool) limited() bool { return p.Pods > 0 }

func (p *nodePool) needed(pods int) int { return (pods + p.Pods - 1) / p.Pods }

func (p *nodePool) begin(pods int) {
	if p.limited() {
		p.nodes = make([]node, p.needed(pods))
	}
}

// place finds a node for as many as it holds of count pods, beside those that exist, and says when they can run.
func (p *nodePool) place(existing, count int, now time.Duration) (placed int, runningAt time.Duration) {
	if !p.limited() {
		return count, now
	}
	index := existing / p.Pods
	if index == len(p.nodes) {
		p.nodes = append(p.nodes, node{upAt: now + p.Wait})
	}
	return min(count, p.Pods-existing%p.Pods), max(now, p.nodes[index].upAt)
}

// keep loses the nodes that these pods do not need.
func (p *nodePool) keep(pods int) {
	if p.limited() {
		p.nodes = p.nodes[:p.needed(pods)]
	}
}

// release removes the nodes that have been empty for long enough.
func (p *nodePool) release(pods int, now time.Duration) {
	if !p.limited() {
		return
	}
	for i := range p.needed(pods) {
		p.nodes[i].neededAt = now
	}
	for len(p.nodes) > 0 && now-p.nodes[len(p.nodes)-1].neededAt > unneededTime {
		p.nodes = p.nodes[:len(p.nodes)-1]
	}
}

func (p *nodePool) noteWait(pods batch) {
	if !p.limited() {
		return
	}
	for range min(pods.count, waitsKept) {
		p.waits = append(p.waits, pods.runningAt-pods.createdAt)
	}
	p.waits = slices.Delete(p.waits, 0, max(0, len(p.waits)-waitsKept))
	sorted := slices.Sorted(slices.Values(p.waits))
	p.usual = sorted[len(sorted)-1-len(sorted)*waitsPassedOver/waitsKept]
}

func (p *nodePool) usualWait() time.Duration { return p.usual }
