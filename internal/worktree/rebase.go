package worktree

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/repo"
	"github.com/sandlot/sandlot/internal/store"
)

// Rebase moves a worktree's commits, and its uncommitted changes, onto a freshly fetched base.
func (s *Service) Rebase(ctx context.Context, id string, req api.RebaseRequest) (api.Rebase, error) {
	if err := repo.CheckRef("onto", req.Onto); err != nil {
		return api.Rebase{}, err
	}
	return s.rebase(ctx, id, "rebase", func(ctx context.Context, in *inside) ([]string, error) {
		if err := in.requireSettled("rebase"); err != nil {
			return nil, err
		}
		onto, commit, err := in.target(ctx, req.Onto)
		if err == nil {
			in.w, err = s.edit(ctx, id, func(_ *store.Tx, w *store.Worktree) error {
				w.Onto, w.OntoCommit = onto, commit
				return nil
			})
		}
		return append([]string{"start", commit}, in.bases()...), err
	})
}

// ContinueRebase takes the files as they are for the resolution of a conflict, and goes on.
func (s *Service) ContinueRebase(ctx context.Context, id string) (api.Rebase, error) {
	return s.resolve(ctx, id, "continue")
}

// AbortRebase puts the branch and the uncommitted changes back as they were before a rebase.
func (s *Service) AbortRebase(ctx context.Context, id string) (api.Rebase, error) {
	return s.resolve(ctx, id, "abort")
}

func (s *Service) resolve(ctx context.Context, id, step string) (api.Rebase, error) {
	return s.rebase(ctx, id, step+" a rebase", func(_ context.Context, in *inside) ([]string, error) {
		if !in.w.Rebasing {
			return nil, refuse(in.w, "worktree %s has no rebase to %s", id, step)
		}
		return []string{step}, nil
	})
}

// target returns what a rebase goes onto, and its commit.
func (in *inside) target(ctx context.Context, onto string) (ref, commit string, _ error) {
	rp, err := in.db.Repo(ctx, in.w.RepoID)
	if err != nil {
		return "", "", err
	}
	ref = cmp.Or(upstreamName(onto), in.w.Base)
	commit, err = in.resolveFresh(ctx, rp, "onto", ref)
	if err == nil && commit == "" {
		err = api.Errorf(api.CodeConflict, "the repository %s has no commit to rebase onto", rp.Name)
	}
	return ref, commit, err
}

// rebase runs the step whose arguments plan returns. The mirror gets the work before and after, so
// nothing depends on how the step ends.
func (s *Service) rebase(ctx context.Context, id, name string, plan func(context.Context, *inside) ([]string, error)) (result api.Rebase, err error) {
	defer s.noteMismatch(ctx, &err)
	err = s.within(ctx, id, action{name: name, changes: true}, func(ctx context.Context, in *inside) error {
		args, err := plan(ctx, in)
		if err != nil {
			return err
		}
		if _, err := s.checkouts.Save(ctx, in.session, id); err != nil && args[0] != "abort" { // which only goes back to what was saved
			return fmt.Errorf("saving the work before the rebase: %w", err)
		}
		r, err := in.run(ctx, rebaseScript, 0, args...)
		if err == nil {
			err = in.look(ctx)
		}
		if err != nil {
			return err
		}
		if r.Err() != nil {
			return refuse(in.w, "can't %s: %v", name, r.Err())
		}
		switch said := api.RebaseOutcome(strings.TrimSpace(string(r.Stdout))); {
		case in.w.Rebasing:
			result.Outcome = api.RebaseConflict
		case said == api.RebaseUpToDate, said == api.RebaseAborted:
			result.Outcome = said
		default:
			result.Outcome = api.RebaseDone
			if _, err := s.checkouts.Save(ctx, in.session, id); err != nil {
				s.opts.Log.Warn("a rebased branch waits for the next save", "worktree", id, "error", err)
			}
		}
		result.Worktree, err = s.show(ctx, in.w, nil)
		return err
	})
	return result, err
}
