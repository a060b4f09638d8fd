package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
)

func multitudeRows(s scale) []row {
	return []row{
		{name: fmt.Sprintf("One command beside %d idle sandboxes", s.multitude), unit: milliseconds, samples: 200, ceiling: 2,
			paired: func(ctx context.Context, empty *sandlot, ours, floor *contestant) error {
				full, err := holding(ctx, empty, s.multitude, s.idle)
				if err != nil {
					return err
				}
				floor.name = "an empty server"
				if floor.sample, err = warmCommands(1)(ctx, empty); err == nil {
					ours.sample, err = warmCommands(1)(ctx, full)
				}
				return err
			}},
		{name: fmt.Sprintf("The server, holding %d idle sandboxes", s.multitude), unit: percentOfACore, samples: 1, limit: 1,
			ownWork: func(ctx context.Context, empty *sandlot) (sampler, error) {
				full, err := holding(ctx, empty, s.multitude, s.idle)
				return func(ctx context.Context) (float64, error) { return full.idleLoad(ctx, s.watch, s.multitude) }, err
			}},
	}
}

// holding returns another server, whose n running sandboxes have each run a command and then rested.
func holding(ctx context.Context, s *sandlot, n int, rest time.Duration) (*sandlot, error) {
	full, err := s.another(ctx, fmt.Sprintf("[limits]\nmax_running = %d\n", n+1))
	if err != nil {
		return nil, err
	}
	var creates errgroup.Group
	creates.SetLimit(4)
	for range n {
		creates.Go(func() error {
			_, err := usedBox(ctx, full)
			return err
		})
	}
	err = creates.Wait()
	time.Sleep(rest)
	return full, err
}

// idleLoad returns the percentage of a core that the server uses over a time, in which its n sandboxes must stay running.
func (s *sandlot) idleLoad(ctx context.Context, over time.Duration, n int) (float64, error) {
	const cpu = "process_cpu_seconds_total"
	before, err := s.metric(ctx, cpu)
	if err != nil {
		return 0, err
	}
	select {
	case <-time.After(over):
	case <-ctx.Done():
	}
	after, err := s.metric(ctx, cpu)
	if err != nil {
		return 0, err
	}
	held, err := client.Collect(s.Sandboxes(ctx, client.SandboxFilter{State: api.StateRunning}))
	if err == nil && len(held) != n {
		err = fmt.Errorf("%d sandboxes are running, not %d", len(held), n)
	}
	return 100 * (after - before) / over.Seconds(), err
}
