package store

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Branch is a branch that the server keeps.
type Branch struct {
	ID, Repo string
	api.Branch
	Offered string // the commit that the last push is to leave upstream
	Sent    string // the last commit that upstream was asked to take, whatever came of that
	Theirs  string // upstream's last tip that the server didn't put there, which a push must keep
}

const branchColumns = "id, repo_id, name, owner_id, sandbox_id, head, saved, replaced, offered, sent, pushed, theirs, push_state, push_error, created_at, updated_at"

func branchFields(b *Branch) []any {
	return []any{&b.ID, &b.Repo, &b.Name, &b.Owner, &b.Sandbox, &b.Head, document{&b.Saved}, document{&b.Replaced},
		&b.Offered, &b.Sent, &b.Pushed, &b.Theirs, &b.PushState, &b.PushError, micros{&b.CreatedAt}, micros{&b.UpdatedAt}}
}

const (
	selectBranches = `SELECT ` + branchColumns + ` FROM branches`
	// holder is the sandbox of a branch, to go in EXISTS.
	holder = `SELECT 1 FROM sandboxes s WHERE s.id = branches.sandbox_id AND `
)

// PutBranch adds or replaces a branch.
func (tx *Tx) PutBranch(ctx context.Context, b Branch) error {
	return tx.upsert(ctx, "branches", branchColumns, branchFields(&b))
}

// Branch returns a repository's branch by name.
func (r Reader) Branch(ctx context.Context, repo, name string) (Branch, error) {
	return one(ctx, r, branchFields, selectBranches+` WHERE repo_id = $1 AND name = $2`, repo, name)
}

// BranchByID returns a branch.
func (r Reader) BranchByID(ctx context.Context, id string) (Branch, error) {
	return one(ctx, r, branchFields, selectBranches+` WHERE id = $1`, id)
}

// BranchInTheWay returns a branch whose name is a folder of the given one, or the reverse.
func (r Reader) BranchInTheWay(ctx context.Context, repo, name string) (string, error) {
	return one(ctx, r, scalar[string], `SELECT name FROM branches WHERE repo_id = $1 AND
		(substr(name, 1, length(CAST($2 AS TEXT))) = $2 OR substr($2, 1, length(name) + 1) = name || '/') LIMIT 1`, repo, name+"/")
}

// HeldBranches returns the branches of a repository that a sandbox holds.
func (r Reader) HeldBranches(ctx context.Context, repo, sandbox string) ([]Branch, error) {
	return all(ctx, r, branchFields, selectBranches+` WHERE sandbox_id = $1 AND repo_id = $2`, sandbox, repo)
}

// AllBranches returns every branch of a repository.
func (r Reader) AllBranches(ctx context.Context, repo string) ([]Branch, error) {
	return all(ctx, r, branchFields, selectBranches+` WHERE repo_id = $1 ORDER BY name`, repo)
}

// PendingBranches returns the branches whose push upstream has no outcome yet.
func (r Reader) PendingBranches(ctx context.Context) ([]Branch, error) {
	return all(ctx, r, branchFields, selectBranches+` WHERE push_state = $1`, api.PushPending)
}

// Branches lists a repository's branches: one owner's, or with "" everyone's.
func (r Reader) Branches(ctx context.Context, repo, owner string, p api.Paging) (api.Page[Branch], error) {
	var w where
	w.add("repo_id = ?", repo)
	w.equal("owner_id", owner)
	return listing[Branch]{selectBranches, [2]string{"created_at", "id"}, branchFields,
		func(b Branch) (time.Time, string) { return b.CreatedAt, b.ID }}.page(ctx, r, w, p)
}

// BranchInUse reports whether a branch's sandbox exists, or is deleted and still has an instance.
func (r Reader) BranchInUse(ctx context.Context, id string) (bool, error) {
	return one(ctx, r, scalar[bool], `SELECT EXISTS (`+holder+`(s.deleted_at = 0 OR s.instance_id <> '')) FROM branches WHERE id = $1`, id)
}

// DeleteBranch deletes a branch's record.
func (tx *Tx) DeleteBranch(ctx context.Context, id string) error {
	return tx.exec(ctx, `DELETE FROM branches WHERE id = $1`, id)
}

// DeleteEmptyBranches deletes the branches that never got a commit, and whose sandbox has nothing left to save.
func (tx *Tx) DeleteEmptyBranches(ctx context.Context) error {
	return tx.exec(ctx, `DELETE FROM branches WHERE push_state = $1 AND head = '' AND saved IN ('null', '{}')
		AND NOT EXISTS (`+holder+`(s.deleted_at = 0 OR s.instance_id <> '' OR s.in_trash))`, api.PushNone)
}
