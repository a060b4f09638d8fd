package store

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Worktree is a worktree's record, whose checkout has the same id. What the API shows of its
// sandbox and its branch isn't stored here.
type Worktree struct {
	api.Worktree
	RepoID           string
	Made             bool   // its checkout was made, and hasn't been found missing
	Leftover         bool   // it is pruned, and its files are yet to be removed
	Onto, OntoCommit string // the target of a rebase that isn't known to have ended
}

const (
	worktreeColumns = "id, workspace_id, owner_id, mission_id, work_item_id, sandbox_id, state, reason, repo_id, repo_name, branch, base, base_commit, " +
		"path, worker_id, continues, made, leftover, onto, onto_commit, rebasing, conflicts, created_at, updated_at"
	selectWorktrees = "SELECT " + worktreeColumns + " FROM worktrees"
)

func worktreeFields(w *Worktree) []any {
	return []any{&w.ID, &w.Workspace, &w.Owner, &w.Mission, &w.WorkItem, &w.Sandbox, &w.State, &w.Reason, &w.RepoID, &w.Repo, &w.Branch, &w.Base, &w.BaseCommit,
		&w.Path, &w.Worker, &w.Continues, &w.Made, &w.Leftover, &w.Onto, &w.OntoCommit, &w.Rebasing, document{&w.Conflicts},
		micros{&w.CreatedAt}, micros{&w.UpdatedAt}}
}

// Worktree returns a worktree.
func (r Reader) Worktree(ctx context.Context, id string) (Worktree, error) {
	return one(ctx, r, worktreeFields, selectWorktrees+` WHERE id = $1`, id)
}

// Worktrees lists the worktrees of a scope. The filter's sandbox is an id.
func (r Reader) Worktrees(ctx context.Context, scope Scope, f api.WorktreeFilter, p api.Paging) (api.Page[Worktree], error) {
	w := scope.where("owner_id")
	w.narrow("mission_id", f.Mission)
	w.narrow("work_item_id", f.WorkItem)
	w.narrow("sandbox_id", f.Sandbox)
	w.equal("state", string(f.State))
	return listing[Worktree]{selectWorktrees, [2]string{"created_at", "id"}, worktreeFields,
		func(w Worktree) (time.Time, string) { return w.CreatedAt, w.ID }}.page(ctx, r, w, p)
}

// LastWorktree returns a work item's live worktree, or else its newest.
func (r Reader) LastWorktree(ctx context.Context, item string) (Worktree, error) {
	return one(ctx, r, worktreeFields, selectWorktrees+` WHERE work_item_id = $1 ORDER BY state = 'pruned', created_at DESC LIMIT 1`, item)
}

// WorktreeOnBranch returns a branch's live worktree.
func (r Reader) WorktreeOnBranch(ctx context.Context, repo, branch string) (Worktree, error) {
	return one(ctx, r, worktreeFields, selectWorktrees+` WHERE repo_id = $1 AND branch = $2 AND state <> 'pruned'`, repo, branch)
}

// LiveWorktrees returns a sandbox's worktrees that aren't pruned.
func (r Reader) LiveWorktrees(ctx context.Context, sandbox string) ([]Worktree, error) {
	return all(ctx, r, worktreeFields, selectWorktrees+` WHERE sandbox_id = $1 AND state <> 'pruned'`, sandbox)
}

// LeftoverWorktrees returns the pruned worktrees whose files are yet to be removed.
func (r Reader) LeftoverWorktrees(ctx context.Context) ([]Worktree, error) {
	return all(ctx, r, worktreeFields, selectWorktrees+` WHERE leftover`)
}

// CreatingWorktrees returns all that are being created.
func (r Reader) CreatingWorktrees(ctx context.Context) ([]Worktree, error) {
	return all(ctx, r, worktreeFields, selectWorktrees+` WHERE state = 'creating'`)
}

// PutWorktree adds or replaces a record.
func (tx *Tx) PutWorktree(ctx context.Context, w Worktree) error {
	return tx.upsert(ctx, "worktrees", worktreeColumns, worktreeFields(&w))
}

// Event returns an event about the worktree as it is.
func (w Worktree) Event(kind api.EventType) api.Event {
	return api.Event{Type: kind, Workspace: w.Workspace, Owner: w.Owner, SandboxID: w.Sandbox, EventDetails: api.EventDetails{
		State: string(w.State), Reason: w.Reason, Mission: w.Mission, WorkItem: w.WorkItem, Worktree: w.ID, Repo: w.Repo, Branch: w.Branch, Path: w.Path,
	}}
}
