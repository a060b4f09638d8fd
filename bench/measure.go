package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"
)

const (
	rowTimeout     = 10 * time.Minute
	cleanUpTimeout = 2 * time.Minute
)

// sampler does a piece of work once, checks the result, and returns the measurement.
type sampler func(context.Context) (float64, error)

// work prepares an engine for a row's samples. Boxes that it leaves are purged after the row.
type work[E engine] func(context.Context, E) (sampler, error)

// pairing is work that prepares both Sandlot's samples and those of a floor that runs in Sandlot too.
type pairing func(ctx context.Context, s *sandlot, ours, floor *contestant) error

// contestant is one column of a row.
type contestant struct {
	name    string
	sample  sampler
	samples []float64
}

// measure takes a row's samples. rival may be nil.
func (r row) measure(ctx context.Context, ours *sandlot, rival *docker) (res result, err error) {
	ctx, cancel := context.WithTimeout(ctx, rowTimeout)
	defer cancel()
	defer func() {
		for _, other := range ours.others {
			err = errors.Join(err, cleanUp(other), other.stop())
		}
		ours.others = nil
		err = errors.Join(err, cleanUp(ours))
		if rival != nil {
			err = errors.Join(err, cleanUp(rival))
		}
	}()

	us, them, base := &contestant{name: "Sandlot"}, &contestant{name: "Docker"}, &contestant{}
	field := []*contestant{us}
	switch {
	case r.paired != nil:
		field, err = append(field, base), r.paired(ctx, ours, us, base)
	case r.ownWork != nil:
		us.sample, err = r.ownWork(ctx, ours)
	default:
		us.sample, err = r.work(ctx, ours)
	}
	if err != nil {
		return res, fmt.Errorf("preparing Sandlot: %w", err)
	}
	if r.work != nil && rival != nil {
		if them.sample, err = r.work(ctx, rival); err != nil {
			return res, fmt.Errorf("preparing Docker: %w", err)
		}
		field = append(field, them)
	}
	if r.floor != nil {
		if err := r.floor.check(); err != nil {
			log.Printf("leaving out the floor: %v", err)
		} else {
			base.name, base.sample = r.floor.name, r.floor.sample
			field = append(field, base)
		}
	}

	if err := interleave(ctx, r.samples, field); err != nil {
		return res, err
	}
	return newResult(r, us, them, base), nil
}

// interleave takes n samples of each contestant in rounds, so that noise hits them all, and with
// another one first in each round. A round to warm up comes before them, and isn't recorded.
func interleave(ctx context.Context, n int, field []*contestant) error {
	for round := range 1 + n {
		for i := range field {
			c := field[(round+i)%len(field)]
			value, err := c.sample(ctx)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			if round > 0 {
				c.samples = append(c.samples, value)
			}
		}
	}
	return nil
}

// cleanUp has a context of its own, since it must also work after an interrupt.
func cleanUp(e engine) error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpTimeout)
	defer cancel()
	return e.clear(ctx)
}

// timed returns how many milliseconds f takes.
func timed(ctx context.Context, f func(context.Context) error) (float64, error) {
	start := time.Now()
	err := f(ctx)
	return float64(time.Since(start)) / float64(time.Millisecond), err
}
