package worktree

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/store"
)

// Get returns a worktree, after waiting a while if it is being created.
func (s *Service) Get(ctx context.Context, id string, wait time.Duration) (api.Worktree, error) {
	w, err := s.find(ctx, id)
	if err == nil && w.State == api.WorktreeCreating && wait > 0 {
		return s.awaitMaking(ctx, w, wait)
	}
	return s.show(ctx, w, err)
}

// List lists the actor's worktrees, or all of the workspace's, newest first.
func (s *Service) List(ctx context.Context, f api.WorktreeFilter, p api.Paging) (views api.Page[api.Worktree], _ error) {
	scope, err := scopeOf(ctx, f.All, "list everyone's worktrees")
	if err := cmp.Or(err, check.OneOf("state", f.State, api.WorktreeStates()...)); err != nil {
		return views, err
	}
	if f.Sandbox != "" {
		switch sb, err := s.sandboxes.Find(ctx, f.Sandbox); {
		case err == nil:
			f.Sandbox = sb.ID
		case api.CodeOf(err) != api.CodeNotFound: // which a deleted one is
			return views, err
		}
	}
	page, err := s.db.Worktrees(ctx, scope, f, p)
	views.NextCursor = page.NextCursor
	for _, w := range page.Items {
		var view api.Worktree
		view, err = s.show(ctx, w, err)
		views.Items = append(views.Items, view)
	}
	return views, err
}

// find is the one place that decides who may act on a worktree: its mission's owner, and admins.
func (s *Service) find(ctx context.Context, id string) (store.Worktree, error) {
	w, err := s.db.Worktree(ctx, id)
	return w, owned(ctx, err, w.Workspace, w.Owner, "worktree", id)
}

// owned turns the outcome of a look-up into not_found, unless the record is within the actor's reach.
func owned(ctx context.Context, lookUp error, workspace, owner, noun, id string) error {
	actor, err := auth.From(ctx)
	if err == nil && (store.IsNotFound(lookUp) || lookUp == nil && !actor.Reach().Covers(workspace, owner)) {
		return api.Errorf(api.CodeNotFound, "there is no %s %.80q", noun, id)
	}
	return cmp.Or(err, lookUp)
}

func scopeOf(ctx context.Context, all bool, what string) (store.Scope, error) {
	actor, err := auth.From(ctx)
	if err == nil && all {
		return actor.Reach(), actor.RequireAdmin(what)
	}
	return actor.Own(), err
}

// show completes a record from its sandbox's and its branch's, unless there was a failure to get it.
func (s *Service) show(ctx context.Context, w store.Worktree, failure error) (api.Worktree, error) {
	if failure != nil {
		return api.Worktree{}, failure
	}
	sb, err := s.db.Sandbox(ctx, w.Sandbox)
	if err != nil {
		return api.Worktree{}, err
	}
	branch, err := s.db.Branch(ctx, w.RepoID, w.Branch)
	if err != nil && !store.IsNotFound(err) {
		return api.Worktree{}, err
	}
	view := w.Worktree
	view.Head, view.Pushed, view.PushError = branch.Head, branch.Pushed, branch.PushError
	switch why := whyUnavailable(w, sb); {
	case w.State == api.WorktreePruned:
		view.Checkout = api.CheckoutRemoved
	case why != "":
		view.Checkout, view.CheckoutReason = api.CheckoutUnavailable, why
	default:
		view.Checkout = api.CheckoutAvailable
	}
	if w.State == api.WorktreeCreating {
		view.StuckAt = s.stuckAt(w)
	}
	return view, nil
}

func (s *Service) stuckAt(w store.Worktree) time.Time { return w.UpdatedAt.Add(s.opts.StuckAfter) }

// whyUnavailable says why a live worktree's files can't be reached, or nothing if they can.
func whyUnavailable(w store.Worktree, sb store.Sandbox) string {
	switch {
	case isGone(sb):
		return fmt.Sprintf("sandbox %s was deleted; archive and prune the worktree, and go on from its branch in a new one", sb.ID)
	case sb.State == api.StateOff:
		return fmt.Sprintf("sandbox %s is stopped; start it", sb.ID)
	case !sb.IsUp():
		return fmt.Sprintf("the state of sandbox %s is %s", sb.ID, sb.State)
	case !w.Made:
		return "its files aren't there"
	default:
		return ""
	}
}

func isGone(sb store.Sandbox) bool { return sb.Deleted() || sb.Intent.Deletes() }
