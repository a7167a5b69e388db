package sim

import (
	"math"
	"slices"
	"time"
)

// These times, from a run's start, are far enough to mean what they say and near enough not to overflow.
const (
	never   = time.Duration(math.MaxInt64 / 2)
	longAgo = -never
)

// batch is pods that were created together. Its times are from the run's start.
type batch struct {
	count                         int
	createdAt, runningAt, readyAt time.Duration
}

// replicaSet is the pods of one revision.
type replicaSet struct {
	revision int
	// pods counts them all, and ready those that are settled or young.
	pods, ready int
	// settled pods have been ready for so long that their age no longer matters.
	settled int
	// young pods are ready, and starting ones are not. Both are oldest first.
	young, starting []batch
}

func (s *replicaSet) add(pods batch) {
	s.starting = append(s.starting, pods)
	s.pods += pods.count
}

// shrink stops pods until want are left: the unready first, then the youngest.
func (s *replicaSet) shrink(want int) {
	excess := s.pods - want
	if excess <= 0 {
		return
	}
	s.starting, excess = dropNewest(s.starting, excess)
	s.pods, s.ready = want, s.ready-excess
	s.young, excess = dropNewest(s.young, excess)
	s.settled -= excess
}

// evict loses this many ready pods, the settled ones first.
func (s *replicaSet) evict(count int) {
	s.pods -= count
	s.ready -= count
	settled := min(count, s.settled)
	s.settled -= settled
	s.young, _ = dropNewest(s.young, count-settled)
}

// dropNewest removes up to count pods, and returns how many more are to go.
func dropNewest(batches []batch, count int) ([]batch, int) {
	for count > 0 && len(batches) > 0 {
		newest := &batches[len(batches)-1]
		stopped := min(count, newest.count)
		count -= stopped
		newest.count -= stopped
		if newest.count == 0 {
			batches = batches[:len(batches)-1]
		}
	}
	return batches, count
}

// admit makes ready the pods whose time has come, and tells became of each batch.
func (s *replicaSet) admit(now time.Duration, became func(batch)) {
	waiting := s.starting[:0]
	for _, pods := range s.starting {
		if pods.readyAt > now {
			waiting = append(waiting, pods)
			continue
		}
		became(pods)
		pods.readyAt = now
		s.young = append(s.young, pods)
		s.ready += pods.count
	}
	s.starting = waiting
}

// settle forgets the age of the pods that were ready by this time.
func (s *replicaSet) settle(readyBy time.Duration) {
	old := 0
	for old < len(s.young) && s.young[old].readyAt <= readyBy {
		s.settled += s.young[old].count
		old++
	}
	if old > 0 {
		s.young = slices.Delete(s.young, 0, old)
	}
}

// absorb takes over the pods of a later revision.
func (s *replicaSet) absorb(later *replicaSet) {
	s.pods += later.pods
	s.ready += later.ready
	s.settled += later.settled
	s.young, s.starting = append(s.young, later.young...), append(s.starting, later.starting...)
}
