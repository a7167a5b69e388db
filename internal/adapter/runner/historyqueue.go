package runner

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

const (
	// ParallelHistories lets others past a policy whose queries are slow, and holds about 15 MiB each.
	ParallelHistories = 4
	// shortQueue is how many may wait while each reads its whole span at once. That costs the last of them about a minute.
	shortQueue = 10
)

// historyQueue gives policies their turns to read history. Those that have none come first.
type historyQueue struct {
	running *semaphore.Weighted
	// older lets few of the policies that have their recent history into the line for running, so a newcomer waits behind few.
	older *semaphore.Weighted
	// waiting counts the policies in line that have no history.
	waiting atomic.Int64
}

func newHistoryQueue() *historyQueue {
	return &historyQueue{running: semaphore.NewWeighted(ParallelHistories), older: semaphore.NewWeighted(ParallelHistories - 1)}
}

// take calls read at the policy's turn. recentOnly asks it to leave older history for another turn.
func (q *historyQueue) take(ctx context.Context, hasRecent bool, read func(recentOnly bool)) error {
	if hasRecent {
		if err := q.older.Acquire(ctx, 1); err != nil {
			return err
		}
		defer q.older.Release(1)
	} else {
		q.waiting.Add(1)
	}
	err := q.running.Acquire(ctx, 1)
	if !hasRecent {
		q.waiting.Add(-1)
	}
	if err != nil {
		return err
	}
	defer q.running.Release(1)
	read(!hasRecent && q.waiting.Load() > shortQueue)
	return nil
}
