package module

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	firstDelay   = 25 * time.Millisecond
	longestPoll  = time.Second
	longestRetry = 8 * time.Second
	// maxOutage is how often a call is made while the provider is unavailable. Under a rate limit it
	// is made until its deadline.
	maxOutage = 6
)

// Await calls done at growing intervals, until it reports true or fails, or ctx ends. It outlasts
// rate limits and short outages.
func Await(ctx context.Context, what string, done func() (bool, error)) error {
	for delay := firstDelay; ; delay = min(2*delay, longestPoll) {
		if ok, err := retry(ctx, done); ok || err != nil {
			return err
		}
		if !sleep(ctx, delay) {
			return Errorf(CodeUnavailable, "ran out of time waiting for %s", what)
		}
	}
}

// retry makes a call that can be repeated.
func retry[T any](ctx context.Context, call func() (T, error)) (T, error) {
	return retryOn(ctx, call, CodeRateLimited, CodeUnavailable)
}

func retryDo(ctx context.Context, call func() error) error {
	_, err := retry(ctx, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// retryOn makes a call until it ends with none of the codes. It never comes back sooner than the
// provider asked, and adds a random part so that callers who were refused together spread out.
func retryOn[T any](ctx context.Context, call func() (T, error), codes ...Code) (T, error) {
	outage := 0
	for delay := 4 * firstDelay; ; delay = min(2*delay, longestRetry) {
		result, err := call()
		e, _ := errors.AsType[*Error](err)
		if e == nil || !slices.Contains(codes, e.Code) {
			return result, err
		}
		if e.Code != CodeRateLimited {
			if outage++; outage == maxOutage {
				return result, err
			}
		}
		wait := max(e.RetryAfter, delay/2) + rand.N(delay/2)
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < wait {
			if e.RetryAfter > 0 {
				err = fmt.Errorf("%w; try again in %v", err, e.RetryAfter.Round(time.Second))
			}
			return result, err
		}
		if !sleep(ctx, wait) {
			return result, err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
