package clock

import (
	"context"
	"time"
)

// Every calls do at once, then at each period and each signal from wake, until ctx ends.
func Every(ctx context.Context, period time.Duration, wake <-chan struct{}, do func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for ctx.Err() == nil {
		do()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-wake:
		}
	}
}

// Sleep is false if ctx ended first.
func Sleep(ctx context.Context, span time.Duration) bool {
	if span > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(span):
		}
	}
	return ctx.Err() == nil
}
