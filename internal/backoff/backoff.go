// Package backoff spaces out the attempts at something that keeps failing.
package backoff

import (
	"context"
	"time"
)

const (
	first   = 10 * time.Millisecond
	longest = 5 * time.Second
)

// Backoff doubles its delay from 10 ms to 5 s. The zero value starts afresh.
type Backoff struct {
	delay time.Duration
}

// Wait sleeps for the next delay, and reports whether ctx is still live.
func (b *Backoff) Wait(ctx context.Context) bool {
	b.delay = min(max(2*b.delay, first), longest)
	timer := time.NewTimer(b.delay)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// Persist repeats try until it succeeds or ctx ends, and tells failed of each error until then.
func Persist(ctx context.Context, try func() error, failed func(error)) {
	for retry := (Backoff{}); ctx.Err() == nil; retry.Wait(ctx) {
		err := try()
		if err == nil || ctx.Err() != nil {
			return
		}
		failed(err)
	}
}
