package worktree

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// repauseWait is how long a prune waits for the sandbox that it resumed to be paused again.
const repauseWait = 10 * time.Second

// Prune saves an archived worktree's work, frees its work item and removes its files. It starts no
// sandbox: the stop of one that is off has saved the work, and its next start removes the files.
func (s *Service) Prune(ctx context.Context, id string, req api.PruneRequest) (_ api.Worktree, err error) {
	defer s.noteMismatch(ctx, &err)
	if req.Force {
		if _, err := auth.Principal(ctx, "prune by force"); err != nil {
			return api.Worktree{}, err
		}
	}
	w, unlock, err := s.lock(ctx, id, "prune", api.WorktreeArchived, api.WorktreePruned)
	if err != nil {
		return api.Worktree{}, err
	}
	defer unlock()
	sb, err := s.db.Sandbox(ctx, w.Sandbox)
	switch {
	case err != nil, w.State == api.WorktreePruned:
	case sb.IsUp():
		w, err = s.pruneInside(ctx, w, sb, req.Force)
	default:
		w, err = s.edit(ctx, id, func(tx *store.Tx, w *store.Worktree) error { return s.pruneOutside(ctx, tx, w, req.Force) })
	}
	return s.show(ctx, w, err)
}

func (s *Service) pruneInside(ctx context.Context, w store.Worktree, sb store.Sandbox, force bool) (store.Worktree, error) {
	ctx, cancel := detach(ctx)
	defer cancel()
	session, endStep, err := s.sandboxes.UseForStep(ctx, sb.ID)
	if err != nil {
		return w, err
	}
	if sb.State == api.StatePaused && sb.Reason == "" { // on request
		defer func() { _, _ = s.sandboxes.Pause(ctx, sb.ID, repauseWait) }()
	}
	defer endStep()
	var note string
	if _, err := s.checkouts.Save(ctx, session, w.ID); err != nil {
		if !force {
			return w, refuse(w, "can't prune: the work wasn't saved, and only force gives it up: %v", err)
		}
		note = fmt.Sprintf("it was pruned by force, with work that wasn't saved: %v", err)
	}
	w, err = s.edit(ctx, w.ID, func(tx *store.Tx, w *store.Worktree) error {
		if worker, err := tx.Command(ctx, w.Worker); err == nil && worker.State == api.CommandRunning {
			note = cmp.Or(note, fmt.Sprintf("it was pruned while its worker %s was running", w.Worker))
		}
		return s.markPruned(ctx, tx, w, note)
	})
	if err != nil {
		return w, err
	}
	return w, s.removeFiles(ctx, session, w)
}

func (s *Service) pruneOutside(ctx context.Context, tx *store.Tx, w *store.Worktree, force bool) error {
	sb, err := tx.Sandbox(ctx, w.Sandbox)
	var note string
	switch {
	case err != nil:
		return err
	case sb.Instance != "":
		return refuse(*w, "can't prune yet: sandbox %s is %s; try again once that has ended", sb.ID, sb.State)
	case sb.Unsaved() && !force:
		return refuse(*w, "can't prune: sandbox %s has work that wasn't saved, and only force gives it up: %s", sb.ID, sb.Saving.Error)
	case sb.Unsaved():
		note = "it was pruned by force, with work that wasn't saved: " + sb.Saving.Error
	case sb.Deleted():
		note = fmt.Sprintf("it was pruned with no files to remove, since sandbox %s was deleted", sb.ID)
	}
	return s.markPruned(ctx, tx, w, note)
}

// markPruned frees a worktree's item and its branch, and records the intent to remove its files.
func (s *Service) markPruned(ctx context.Context, tx *store.Tx, w *store.Worktree, note string) error {
	if err := requireState(*w, "prune", api.WorktreeArchived); err != nil {
		return err
	}
	w.State, w.Leftover, w.Rebasing, w.Conflicts = api.WorktreePruned, true, false, nil
	if err := s.checkouts.Forget(ctx, tx, w.ID); err != nil && !store.IsNotFound(err) {
		return err
	}
	if note == "" {
		return nil
	}
	return decide(ctx, tx, *w, mismatchOf(note))
}

func (s *Service) removeFiles(ctx context.Context, session sandbox.Session, w store.Worktree) error {
	if err := s.checkouts.Remove(ctx, session, w.ID); err != nil && !store.IsNotFound(err) {
		return fmt.Errorf("worktree %s is pruned, but its files are still to be removed: %w", w.ID, err)
	}
	return s.clearLeftover(ctx, w)
}

func (s *Service) clearLeftover(ctx context.Context, w store.Worktree) error {
	_, err := s.edit(ctx, w.ID, func(_ *store.Tx, w *store.Worktree) error {
		w.Leftover = false
		return nil
	})
	return err
}

// prepare removes the files of the worktrees that were pruned while a sandbox was off. It fails no start.
func (s *Service) prepare(ctx context.Context, session sandbox.Session) error {
	if !session.Sandbox.HasCheckouts() {
		return nil
	}
	leftovers, err := s.db.LeftoverWorktrees(ctx)
	for _, w := range leftovers {
		if w.Sandbox == session.Sandbox.ID {
			err = cmp.Or(err, s.removeFiles(ctx, session, w))
		}
	}
	if err != nil {
		s.opts.Log.Warn("the files of a pruned worktree remain", "sandbox", session.Sandbox.ID, "error", err)
	}
	return nil
}

// sweepLeftovers finishes the prunes that were interrupted in running sandboxes, in the background.
func (s *Service) sweepLeftovers(ctx context.Context) error {
	leftovers, err := s.db.LeftoverWorktrees(ctx)
	for _, w := range leftovers {
		sb, failure := s.db.Sandbox(ctx, w.Sandbox)
		switch {
		case failure != nil:
		case sb.Deleted(): // they go with its volume
			failure = s.clearLeftover(ctx, w)
		case sb.State == api.StateRunning && !s.busy.Held(ctx, w.ID) && s.sandboxes.Holds(ctx, sb.ID):
			s.work.Go(func() { s.finishPrune(w, sb) })
		}
		err = cmp.Or(err, failure)
	}
	return err
}

func (s *Service) finishPrune(w store.Worktree, sb store.Sandbox) {
	ctx, cancel := context.WithTimeout(s.life, s.opts.GitTimeout)
	defer cancel()
	unlock, err := s.busy.Lock(ctx, w.ID)
	if err != nil {
		return
	}
	defer unlock()
	session, err := s.sandboxes.Reach(ctx, sb.ID, sb.Instance)
	if err == nil {
		err = s.removeFiles(ctx, session, w)
	}
	if err != nil && s.life.Err() == nil {
		s.opts.Log.Warn("the files of a pruned worktree remain", "sandbox", sb.ID, "error", err)
	}
}
