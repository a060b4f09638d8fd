// Package worktree is the service of missions, their work items, and the worktree that gives an
// item a checkout and a branch of its own.
//
// A worktree's record and its sandbox have separate lives. Only a call here changes a worktree's
// state, and whether its files can be reached is read from the sandbox's record each time.
package worktree

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/checkout"
	"github.com/sandlot/sandlot/internal/command"
	"github.com/sandlot/sandlot/internal/repo"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// Options is what the service is made of.
type Options struct {
	DB        *store.DB
	Sandboxes *sandbox.Service
	Commands  *command.Service
	Repos     *repo.Service
	Checkouts *checkout.Service
	Log       *slog.Logger

	StuckAfter time.Duration // from when one that is creating can be archived
	GitTimeout time.Duration // for a diff, a rebase or a commit
}

// Service manages missions and worktrees.
type Service struct {
	opts      Options
	db        *store.DB
	sandboxes *sandbox.Service
	repos     *repo.Service
	checkouts *checkout.Service
	busy      *store.Locks // by id, while git works in its checkout

	life context.Context // of the work that no call waits for
	end  context.CancelFunc
	work sync.WaitGroup

	mu      sync.Mutex
	makings map[string]*making // by id
}

// New returns the service, which has joined in the life of sandboxes.
func New(opts Options) *Service {
	s := &Service{opts: opts, db: opts.DB, sandboxes: opts.Sandboxes, repos: opts.Repos, checkouts: opts.Checkouts, busy: opts.DB.Locks("worktree"), makings: map[string]*making{}}
	s.life, s.end = context.WithCancel(context.Background())
	s.sandboxes.Extend(sandbox.Extension{Changed: s.sandboxChanged, Prepare: s.prepare})
	s.db.Hear(newsInterrupt, s.followInterrupt)
	s.db.Hear(store.NewsReplicas, func(ctx context.Context, _ string) { _ = s.resumeMakings(ctx) }) // or else the sweep does
	return s
}

// Sweep takes up what an earlier server left unfinished.
func (s *Service) Sweep(ctx context.Context, _ time.Time) error {
	return cmp.Or(s.resumeMakings(ctx), s.sweepLeftovers(ctx))
}

// Close ends the work under way, which the next server takes up.
func (s *Service) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.work.Wait()
}

func (s *Service) sandboxChanged(ctx context.Context, tx *store.Tx, old, sb store.Sandbox) error {
	switch {
	case !sb.HasCheckouts():
	case sb.State == api.StateStopping && old.State != api.StateStopping:
		tx.Announce(newsInterrupt, sb.ID)
		tx.Finally(func(committed bool) {
			if committed {
				s.interruptMakings(sb)
			}
		})
	case sb.Deleted() && !old.Deleted():
		orphans, err := tx.LiveWorktrees(ctx, sb.ID)
		for _, w := range orphans {
			err = cmp.Or(err, decide(ctx, tx, w, mismatchOf(whyUnavailable(w, sb))))
		}
		return err
	}
	return nil
}

// edit changes a record in a transaction of its own. A new state gets its time and its event.
func (s *Service) edit(ctx context.Context, id string, change func(*store.Tx, *store.Worktree) error) (w store.Worktree, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		if w, err = tx.Worktree(ctx, id); err != nil {
			return err
		}
		was := w.State
		if err := change(tx, &w); err != nil {
			return err
		}
		if w.State == was {
			return tx.PutWorktree(ctx, w)
		}
		w.UpdatedAt = store.Now()
		return cmp.Or(tx.PutWorktree(ctx, w), tx.AddEvent(ctx, w.Event(api.WorktreeEvent(w.State))))
	})
	return w, err
}
