package persist

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/clock"
)

// ParallelRequests loads 1,000 policies in seconds without flooding the API server.
const ParallelRequests = 16

// Pool limits how many requests its slots make at once, and how long each may take.
type Pool struct {
	client    client.Client
	leads     func(context.Context) error
	semaphore chan struct{}
}

// NewPool takes what NewSlot does.
func NewPool(api client.Client, leads func(context.Context) error) *Pool {
	return &Pool{client: api, leads: leads, semaphore: make(chan struct{}, ParallelRequests)}
}

// Slot finds a policy's slot.
func (p *Pool) Slot(policy *v1alpha1.ScalingPolicy) *Slot {
	slot := NewSlot(p.client, policy, p.leads)
	slot.semaphore = p.semaphore
	return slot
}

// acquire waits until few requests are running. The time limit of the context that it returns starts then.
func (s *Slot) acquire(ctx context.Context) (limited context.Context, release func(), err error) {
	waiting, stop := context.WithTimeout(ctx, clock.ValueLife)
	defer stop()
	select {
	case s.semaphore <- struct{}{}:
	case <-waiting.Done():
		return nil, nil, waiting.Err()
	}
	limited, cancel := context.WithTimeout(ctx, clock.RequestTimeout)
	return limited, func() {
		cancel()
		<-s.semaphore
	}, nil
}
