package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/checkout"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// making is the work of giving a worktree that is creating its files. It outlives the call that
// asked for it, and can be repeated.
type making struct {
	sandbox string
	cancel  context.CancelCauseFunc
	done    chan struct{}
}

// errAbandoned ends a making whose outcome is no longer wanted.
var errAbandoned = errors.New("the worktree was archived")

// awaitMaking begins a worktree's making or joins it, and shows the worktree at its end or the wait's.
func (s *Service) awaitMaking(ctx context.Context, w store.Worktree, wait time.Duration) (api.Worktree, error) {
	select {
	case <-s.beginMaking(w):
	case <-time.After(wait):
	case <-ctx.Done():
		return api.Worktree{}, ctx.Err()
	}
	w, err := s.db.Worktree(ctx, w.ID)
	return s.show(ctx, w, err)
}

func (s *Service) resumeMakings(ctx context.Context) error {
	unfinished, err := s.db.CreatingWorktrees(ctx)
	for _, w := range unfinished {
		if !s.busy.HeldElsewhere(ctx, w.ID) && s.sandboxes.Holds(ctx, w.Sandbox) {
			s.beginMaking(w)
		}
	}
	return err
}

func (s *Service) beginMaking(w store.Worktree) (done <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.makings[w.ID]; m != nil {
		return m.done
	}
	if s.life.Err() != nil {
		return s.life.Done()
	}
	ctx, cancel := context.WithCancelCause(s.life)
	m := &making{sandbox: w.Sandbox, cancel: cancel, done: make(chan struct{})}
	s.makings[w.ID] = m
	s.work.Go(func() {
		defer close(m.done)
		defer cancel(nil)
		if err := s.make(ctx, w.ID, m); err != nil && s.life.Err() == nil {
			s.opts.Log.Warn("a worktree's creation needs another attempt", "worktree", w.ID, "error", err)
		}
		s.forgetMaking(w.ID, m)
	})
	return m.done
}

func (s *Service) forgetMaking(id string, m *making) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.makings[id] == m {
		delete(s.makings, id)
	}
}

func (s *Service) abandonMaking(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.makings[id]; m != nil {
		m.cancel(errAbandoned)
		delete(s.makings, id)
	}
}

// interruptMakings keeps a slow clone from holding up its sandbox's stop.
func (s *Service) interruptMakings(sb store.Sandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.makings {
		if m.sandbox == sb.ID {
			m.cancel(errEnded(sb))
		}
	}
}

const newsInterrupt store.News = "interrupt" // by the id of a sandbox with checkouts, which has begun to stop

func (s *Service) followInterrupt(ctx context.Context, id string) {
	if sb, err := s.db.Sandbox(ctx, id); err == nil && sb.State == api.StateStopping {
		s.interruptMakings(sb)
	}
}

func errEnded(sb store.Sandbox) error {
	if isGone(sb) {
		return fmt.Errorf("sandbox %s was deleted before the checkout was made", sb.ID)
	}
	return fmt.Errorf("sandbox %s stopped before the checkout was made", sb.ID)
}

// make takes a worktree from creating to active or error. An error means that it is still creating.
func (s *Service) make(ctx context.Context, id string, m *making) error {
	w, err := s.db.Worktree(s.life, id)
	if err != nil || w.State != api.WorktreeCreating {
		return err
	}
	note, failure := s.makeFiles(ctx, &w)
	_, err = s.edit(s.life, id, func(tx *store.Tx, now *store.Worktree) error {
		cause := context.Cause(ctx)
		if now.State != api.WorktreeCreating || errors.Is(cause, errAbandoned) {
			return nil
		}
		tx.Finally(func(bool) { s.forgetMaking(id, m) }) // before a reactivation can join it
		if failure != nil {
			now.State, now.Reason = api.WorktreeError, cmp.Or(cause, failure).Error()
			note = now.Reason
		} else {
			now.State, now.Made, now.Base, now.BaseCommit = api.WorktreeActive, true, w.Base, w.BaseCommit
		}
		if note == "" {
			return nil
		}
		return decide(s.life, tx, *now, mismatchOf(note))
	})
	return err
}

// makeFiles makes a worktree's checkout and completes its base. A note says what the checkout lacks.
func (s *Service) makeFiles(ctx context.Context, w *store.Worktree) (note string, _ error) {
	unlock, err := s.busy.Lock(ctx, w.ID)
	if err != nil {
		return "", err
	}
	defer unlock()
	if sb, err := s.db.Sandbox(ctx, w.Sandbox); err != nil || sb.Instance == "" || sb.State == api.StateStopping {
		return "", cmp.Or(err, errEnded(sb))
	}
	session, err := s.sandboxes.Visit(ctx, w.Sandbox)
	if err != nil {
		return "", err
	}
	c, err := s.checkouts.Make(ctx, session, w.ID)
	if err != nil {
		return "", err
	}
	rp, err := s.db.Repo(ctx, c.Repo)
	if err != nil {
		return "", err
	}
	if w.BaseCommit == "" {
		w.Base, w.BaseCommit = cmp.Or(w.Base, rp.DefaultBranch), s.baseCommit(ctx, rp, w.Base, c)
	}
	note, err = s.carryOver(ctx, session, c, *w)
	return cmp.Or(note, c.Warning), err
}

// baseCommit returns what a new checkout's base stands for. That is where it started, unless its branch existed.
func (s *Service) baseCommit(ctx context.Context, rp api.Repo, base string, c store.Checkout) string {
	if kept, err := s.db.Branch(ctx, rp.ID, base); err == nil && kept.Head == c.Base {
		return c.Base
	}
	commit, _ := s.repos.Resolve(ctx, rp, base) // which fails for a branch that is only in the mirror
	return cmp.Or(commit, c.Base)
}

// carryOver puts back the uncommitted work that was last saved from a worktree, or from the one that it continues.
func (s *Service) carryOver(ctx context.Context, session sandbox.Session, c store.Checkout, w store.Worktree) (note string, err error) {
	saved := c
	for saved.SavedAt.IsZero() && w.Continues != "" {
		if w, err = s.db.Worktree(ctx, w.Continues); err == nil {
			saved, err = s.db.Checkout(ctx, w.ID)
		}
		if err != nil {
			return "", err
		}
	}
	if saved.Work == "" {
		return "", nil
	}
	r, err := s.checkouts.Run(ctx, session, c, checkout.Script{Text: carryScript, Args: []string{saved.Work}, Timeout: s.opts.GitTimeout})
	if err == nil && r.Err() != nil {
		note = fmt.Sprintf("the uncommitted work of worktree %s wasn't put back, and stays in the mirror as commit %s: %v", w.ID, saved.Work, r.Err())
	}
	return note, err
}
