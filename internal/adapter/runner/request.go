package runner

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"
)

// request is a call to the API server that runs beside a policy's steps, so that a slow one holds up no decision.
type request[T any] struct {
	cancel context.CancelFunc
	done   chan struct{}
	// The rest are set when done is closed.
	value    T
	err      error
	panicked string
}

func startRequest[T any](ctx context.Context, call func(context.Context) (T, error)) *request[T] {
	ctx, cancel := context.WithCancel(ctx)
	r := &request[T]{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		defer cancel()
		defer func() {
			if cause := recover(); cause != nil {
				r.panicked = fmt.Sprintf("%v\n%s", cause, debug.Stack())
			}
		}()
		r.value, r.err = call(ctx)
	}()
	return r
}

// finished is false for a nil request.
func (r *request[T]) finished() bool {
	if r == nil {
		return false
	}
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// await returns when the request ends, or after limit.
func (r *request[T]) await(limit time.Duration) {
	select {
	case <-r.done:
	case <-time.After(limit):
	}
}

// result waits for the request. It passes a panic on to the step, which contains it.
func (r *request[T]) result() (T, error) {
	<-r.done
	if r.panicked != "" {
		panic(r.panicked)
	}
	return r.value, r.err
}

// abandon does nothing to a nil request.
func (r *request[T]) abandon() {
	if r != nil {
		r.cancel()
	}
}
