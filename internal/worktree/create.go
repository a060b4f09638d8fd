package worktree

import (
	"cmp"
	"context"
	"path"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/checkout"
	"github.com/sandlot/sandlot/internal/repo"
	"github.com/sandlot/sandlot/internal/store"
)

// Create records a worktree under the given id, unless an earlier attempt did, and waits a while
// for its checkout to be made. It wakes the sandbox.
func (s *Service) Create(ctx context.Context, id string, req api.WorktreeRequest, wait time.Duration) (_ api.Worktree, err error) {
	defer s.noteMismatch(ctx, &err)
	actor, err := auth.From(ctx)
	err = cmp.Or(err, check.Required("work_item", req.WorkItem), check.Required("sandbox", req.Sandbox))
	if err == nil && req.Branch != "" {
		err = repo.CheckBranch("branch", req.Branch)
	}
	if err != nil {
		return api.Worktree{}, err
	}
	if earlier, err := s.Get(ctx, id, wait); api.CodeOf(err) != api.CodeNotFound {
		return earlier, err
	}
	sb, err := s.sandboxes.Find(ctx, req.Sandbox)
	if err != nil {
		return api.Worktree{}, err
	}
	w, rp, err := s.plan(ctx, s.db.Reader, id, sb, req) // before a sandbox is woken for nothing
	if err == nil {
		err = s.checkBase(ctx, rp, sb.Owner, req.Base)
	}
	if err != nil {
		return api.Worktree{}, err
	}
	session, endStep, err := s.sandboxes.UseForStep(ctx, sb.ID)
	if err != nil {
		return api.Worktree{}, err
	}
	defer endStep()
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		if w, _, err = s.plan(ctx, tx.Reader, id, sb, req); err != nil {
			return err
		}
		return s.add(ctx, tx, session.Sandbox, &w, actor.ID)
	})
	if err != nil {
		return api.Worktree{}, err
	}
	return s.awaitMaking(ctx, w, wait)
}

// plan returns the record that a request would add.
func (s *Service) plan(ctx context.Context, r store.Reader, id string, sb store.Sandbox, req api.WorktreeRequest) (w store.Worktree, rp api.Repo, _ error) {
	item, m, err := findItem(ctx, r, req.WorkItem)
	if err == nil {
		rp, err = s.repos.FindFor(ctx, r, sb, m.Repo)
	}
	if err != nil {
		return w, rp, err
	}
	now := store.Now()
	w = store.Worktree{RepoID: rp.ID, Worktree: api.Worktree{
		ID: id, Mission: m.ID, WorkItem: item.ID, Sandbox: sb.ID, State: api.WorktreeCreating, Workspace: m.Workspace, Owner: m.Owner,
		Repo: rp.Name, Branch: cmp.Or(req.Branch, s.repos.BranchName(id)), Base: upstreamName(cmp.Or(req.Base, m.Base)), CreatedAt: now, UpdatedAt: now,
	}}
	switch last, err := r.LastWorktree(ctx, item.ID); {
	case store.IsNotFound(err):
	case err != nil:
		return w, rp, err
	case last.State != api.WorktreePruned:
		return w, rp, refuse(last, "work item %s has the worktree %s, whose state is %s; archive and prune that first", item.ID, last.ID, last.State).on(sb.ID)
	case req.Branch == "" || req.Branch == last.Branch:
		w.Continues, w.Branch = last.ID, last.Branch
		if req.Base == "" {
			w.Base, w.BaseCommit = last.Base, last.BaseCommit
		}
	}
	switch other, err := r.WorktreeOnBranch(ctx, rp.ID, w.Branch); {
	case err == nil:
		return w, rp, refuse(unrecorded(w), "the branch %s belongs to the worktree %s until that is pruned", w.Branch, other.ID)
	case !store.IsNotFound(err):
		return w, rp, err
	}
	neighbours, err := r.LiveWorktrees(ctx, sb.ID)
	if len(neighbours) >= api.MaxSandboxWorktrees {
		err = api.Errorf(api.CodeExhausted, "sandbox %s has %d worktrees, which is its limit; prune some", sb.ID, len(neighbours))
	}
	return w, rp, err
}

// unrecorded is what a decision says of a worktree that was refused.
func unrecorded(w store.Worktree) store.Worktree {
	w.ID = ""
	return w
}

// add records a worktree with its checkout, which claims the branch.
func (s *Service) add(ctx context.Context, tx *store.Tx, sb store.Sandbox, w *store.Worktree, user string) error {
	c, err := s.checkouts.Add(ctx, tx, sb, checkout.Plan{
		ID: w.ID, Repo: w.Repo, Ref: w.Base, Branch: w.Branch, Path: path.Join(api.WorktreesFolder, w.ID), User: user,
	})
	if api.CodeOf(err) == api.CodeConflict {
		return refuse(unrecorded(*w), "%v", err)
	}
	if err != nil {
		return err
	}
	w.Path = s.checkouts.Abs(c.Path)
	reason := "the request named it for a new worktree"
	if w.Continues != "" {
		reason += ", which continues " + w.Continues
	}
	return cmp.Or(tx.PutWorktree(ctx, *w), tx.AddEvent(ctx, w.Event(api.EventWorktreeCreated)), decide(ctx, tx, *w, placementOf(reason)))
}

// checkBase refuses a base that would only leave a worktree in error.
func (s *Service) checkBase(ctx context.Context, rp api.Repo, owner, base string) error {
	if err := repo.CheckRef("base", base); err != nil || base == "" {
		return err
	}
	if kept, err := s.db.Branch(ctx, rp.ID, base); err == nil && kept.Owner == owner && kept.Head != "" {
		return nil
	}
	if _, err := s.repos.Resolve(ctx, rp, base); err == nil {
		return nil
	}
	_, err := s.resolveFresh(ctx, rp, "base", base)
	return err
}

// resolveFresh returns the commit that a ref stands for upstream.
func (s *Service) resolveFresh(ctx context.Context, rp api.Repo, field, ref string) (string, error) {
	if err := s.repos.Fetch(ctx, rp); err != nil {
		return "", err
	}
	commit, err := s.repos.Resolve(ctx, rp, ref)
	if ref != "" && api.CodeOf(err) == api.CodeInvalid {
		err = check.That(false, field, "%s has no branch, tag or commit %q", rp.Name, ref)
	}
	return commit, err
}

// upstreamName takes a branch by the name that it has in a checkout too, such as origin/main.
func upstreamName(ref string) string { return strings.TrimPrefix(ref, "origin/") }
