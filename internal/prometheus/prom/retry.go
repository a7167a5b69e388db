package prom

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	// Five tries, with pauses that double from a second, outlast a restart of a query frontend.
	mostTries  = 5
	firstPause = time.Second
	// longestPause bounds a store's Retry-After.
	longestPause = time.Minute
)

// Retrying returns a client that asks again after a 429 or a 5xx. It suits history, where a late answer is as good as a prompt one.
func (c *Client) Retrying() *Client {
	retrying := *c
	retrying.retries = true
	return &retrying
}

// call makes a request, and repeats it if the client retries and the failure may pass.
func (c *Client) call(ctx context.Context, limit time.Duration, send request) error {
	for try := 1; ; try++ {
		err := c.callOnce(ctx, limit, send)
		var status *statusError
		if !c.retries || try == mostTries || !errors.As(err, &status) || !status.mayPass() {
			return err
		}
		// The random part keeps requests that were refused together from coming back together.
		pause := firstPause << (try - 1)
		pause = min(max(pause+rand.N(pause/2), status.retryAfter), longestPause)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", err, ctx.Err())
		}
	}
}

func (e *statusError) mayPass() bool {
	return e.code == http.StatusTooManyRequests || e.code >= http.StatusInternalServerError
}
