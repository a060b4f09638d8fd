// Package sandbox is the service that owns the life of sandboxes.
//
// A call only writes what should happen, as a state that ends in -ing, and waits. One goroutine
// for each sandbox, its machine, does the work and writes what it saw. Concurrent calls therefore
// share one attempt, and a new server finishes whatever the last one left.
package sandbox

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/cluster"
	"github.com/sandlot/sandlot/internal/notify"
	"github.com/sandlot/sandlot/internal/outlog"
	"github.com/sandlot/sandlot/internal/policy"
	"github.com/sandlot/sandlot/internal/store"
)

// Options is what the service is made of.
type Options struct {
	DB     *store.DB
	Logs   *outlog.Logs
	Driver driver.Driver
	Policy *policy.Service
	Log    *slog.Logger
	Epoch  int64 // this server's, with which it takes guests over
	// Peers is needed if the store is replicated.
	Peers *cluster.Node

	// Started, if set, is told how long each start took, and why it failed.
	Started func(time.Duration, error)

	MaxRunning              int
	MinFreeMB               int64         // the disk space that preflight asks for
	Defaults                api.Resources // each applies where the driver can enforce it
	IdlePauseMS, IdleStopMS int64         // defaults; 0 for never
	MaxLifetimeMS           int64         // the most that can be asked for, and what an ephemeral sandbox gets by default
	AllowRoot               bool
	Trash                   time.Duration // how long a deleted sandbox's volume is kept
}

// Work is the commands that a sandbox's life brings with it. It lies above this service, which
// therefore gets it at Adopt.
type Work interface {
	// Relaunch records the services that come back, in the transaction that makes a sandbox running.
	Relaunch(context.Context, *store.Tx, Session) error
	// Inherit collects the commands of the sandboxes whose leases a transaction has taken.
	Inherit(context.Context, *store.Tx) error
	// RunHook runs a script to its end. The same hook and attempt run only once in an instance.
	RunHook(ctx context.Context, session Session, hook api.Hook, attempt int, req api.CommandRequest) (api.Command, error)
}

// Keeper is the part that checkpoints have in a sandbox's life, beyond that of an Extension.
type Keeper interface {
	// AfterStep takes the automatic checkpoint of a step that has ended, and reports its own failure.
	AfterStep(ctx context.Context, sb store.Sandbox, step int64)
	// Erase frees the files of a sandbox's discarded checkpoints.
	Erase(ctx context.Context, sandbox string) error
}

// Keep sets the keeper of checkpoints. It comes before Adopt.
func (s *Service) Keep(k Keeper) { s.keeper = k }

// Service manages sandboxes.
type Service struct {
	opts       Options
	db         *store.DB
	work       Work
	keeper     Keeper
	extensions extensions
	warmth     Warmth
	began      time.Time
	caps       driver.Capabilities
	changed    notify.Keyed // by id, after a change of its record or its link
	copying    *store.Locks // by id, while its volume is copied or erased from the trash
	restoring  sync.Map     // by id, the chan error on which a caller hears that its restore failed
	borrowed   sync.Map     // by instanceOf, a *link.Link through another replica

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	working sync.WaitGroup

	mu       sync.Mutex
	machines map[string]*machine
	leases   map[string]*lease
	uses     map[string]*uses
}

// New returns the service. Adopt makes it take over what is stored.
func New(opts Options) *Service {
	s := &Service{opts: opts, db: opts.DB, caps: opts.Driver.Capabilities(), began: time.Now(), copying: opts.DB.Locks("volume"),
		machines: map[string]*machine{}, leases: map[string]*lease{}, uses: map[string]*uses{}}
	if limit := s.caps.MaxLifetime.Milliseconds(); limit != 0 {
		s.opts.MaxLifetimeMS = min(opts.MaxLifetimeMS, limit)
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Close stops the service's work, and leaves every instance as it is.
func (s *Service) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.working.Wait()
}

// Busy reports whether any sandbox has an instance, a lease or a change under way.
func (s *Service) Busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.machines)+len(s.leases) > 0
}

// An edit changes a record, inside a transaction.
type edit func(context.Context, *store.Tx, *store.Sandbox) error

// change applies an edit in a transaction of its own, and returns the record before and after.
func (s *Service) change(ctx context.Context, id string, e edit) (old, sb store.Sandbox, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		old, sb, err = s.apply(ctx, tx, id, e)
		return err
	})
	return old, sb, err
}

// apply is how every record changes. It wakes those who wait on it, once the transaction is over.
func (s *Service) apply(ctx context.Context, tx *store.Tx, id string, e edit) (old, sb store.Sandbox, err error) {
	if old, err = tx.Sandbox(ctx, id); err != nil {
		return old, old, err
	}
	sb = old
	if err := e(ctx, tx, &sb); err != nil {
		return old, old, err
	}
	tx.Announce(newsSandbox, id)
	tx.Finally(func(committed bool) {
		if committed && sb.State != old.State {
			s.opts.Log.Info("sandbox changed state", "sandbox", id, "instance", cmp.Or(sb.Instance, old.Instance), "state", sb.State, "reason", sb.Reason)
		}
		s.changed.For(id).Broadcast()
	})
	if err = tx.UpdateSandbox(ctx, old, sb); err == nil {
		err = s.extensions.changed(ctx, tx, old, sb)
	}
	if err == nil && old.State == api.StateStarting && sb.State == api.StateRunning {
		err = s.work.Relaunch(ctx, tx, Session{Sandbox: sb, Link: s.ownLink(id, sb.Instance)})
	}
	return old, sb, err
}

// request is apply for anybody but the sandbox's machine, which it sets to the new state.
func (s *Service) request(ctx context.Context, tx *store.Tx, id string, e edit) (store.Sandbox, error) {
	old, sb, err := s.apply(ctx, tx, id, func(ctx context.Context, tx *store.Tx, sb *store.Sandbox) error {
		if sb.Deleted() {
			return notFound(id)
		}
		return e(ctx, tx, sb)
	})
	if sb.State != old.State {
		tx.Finally(func(bool) { s.kick(id) })
	}
	return sb, err
}
