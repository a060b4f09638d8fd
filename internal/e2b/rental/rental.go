// Package rental is the service behind E2B's API. A rental is an ordinary sandbox with what E2B's
// clients expect on top: a template, a deadline in place of idle times, and access tokens.
//
// It reaches sandboxes through the other services, which decide who may do what.
package rental

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/checkpoint"
	"github.com/sandlot/sandlot/internal/command"
	"github.com/sandlot/sandlot/internal/image"
	"github.com/sandlot/sandlot/internal/notify"
	"github.com/sandlot/sandlot/internal/preview"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/store"
)

// patience is how long a call waits for a sandbox to start, pause or go.
const patience = 5 * time.Minute

// Options is what the service is made of.
type Options struct {
	DB          *store.DB
	Sandboxes   *sandbox.Service
	Commands    *command.Service
	Checkpoints *checkpoint.Service
	Images      *image.Service
	Previews    *preview.Service
	Key         *seal.Key
	Log         *slog.Logger

	Capabilities driver.Capabilities
	MaxTimeout   time.Duration
	Host         api.Resources // what a sandbox has where it has no limit
}

// Service manages rentals.
type Service struct {
	opts      Options
	db        *store.DB
	sandboxes *sandbox.Service
	sources   []Source

	busy  *store.Locks  // by sandbox, while its state or its deadline is being changed
	moved notify.Signal // a deadline has been set

	mu    sync.Mutex
	calls map[string]map[*context.CancelCauseFunc]struct{} // those into each sandbox

	supplied sync.Map // the set of sandboxes that have headers added to their requests
	samples  samples
}

// New returns the service, which takes its part in the life of sandboxes.
func New(ctx context.Context, opts Options) (*Service, error) {
	s := &Service{opts: opts, db: opts.DB, sandboxes: opts.Sandboxes, busy: opts.DB.Locks("rental"), calls: map[string]map[*context.CancelCauseFunc]struct{}{}}
	s.sandboxes.Extend(sandbox.Extension{Admit: renumber, Changed: s.changed})
	s.AddSource(snapshots{s})
	s.db.Hear(newsTerms, func(ctx context.Context, _ string) {
		s.moved.Broadcast()
		_ = s.loadSupplied(ctx) // or else the database's return does
	})
	s.db.Hear(newsHalted, s.followHalt)
	return s, s.loadSupplied(ctx)
}

const (
	newsTerms  store.News = "rental" // a deadline or the rules of one have been set
	newsHalted store.News = "halted" // by id, a sandbox has stopped running
)

func (s *Service) loadSupplied(ctx context.Context) error {
	ids, err := s.db.SealedRentals(ctx)
	for _, id := range ids {
		s.supplied.Store(id, nil)
	}
	return err
}

// followHalt cuts the calls into a sandbox, or with no id into any, that another replica has halted.
func (s *Service) followHalt(ctx context.Context, halted string) {
	s.mu.Lock()
	entered := slices.Collect(maps.Keys(s.calls))
	s.mu.Unlock()
	for _, id := range entered {
		if halted != "" && halted != id {
			continue
		}
		if sb, err := s.db.Sandbox(ctx, id); err == nil && sb.State != api.StateRunning {
			s.cutCalls(id)
		}
	}
}

// Run keeps the deadlines and samples the usage of running sandboxes, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var sampling sync.WaitGroup
	sampling.Go(func() { s.keepSampling(ctx) })
	s.keepDeadlines(ctx)
	sampling.Wait()
}

// changed follows what any door does to a sandbox. A first start costs it nothing.
func (s *Service) changed(ctx context.Context, tx *store.Tx, old, sb store.Sandbox) error {
	switch {
	case sb.Deleted() && !old.Deleted():
		s.supplied.Delete(sb.ID)
		s.samples.forget(sb.ID)
		return tx.EndRental(ctx, sb.ID)
	case old.State == sb.State:
	case old.State == api.StateRunning:
		tx.Announce(newsHalted, sb.ID)
		tx.Finally(func(committed bool) {
			if committed {
				s.cutCalls(sb.ID)
			}
		})
	case sb.State == api.StateRunning && old.Provisioned:
		tx.Announce(newsTerms, "")
		tx.Finally(func(bool) { s.moved.Broadcast() })
		if old.State != api.StatePausing { // which is a pause that failed
			return tx.RenewRental(ctx, sb.ID, store.Now())
		}
	}
	return nil
}
