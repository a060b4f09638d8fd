package store

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Checkout is a clone of a repository in a sandbox. Its record outlives both.
type Checkout struct {
	ID, Workspace, Owner string
	User                 string // whose name is on the commits that Sandlot makes in it
	Sandbox              string
	Own                  bool   // it is one of the sandbox's repos
	Conversation         string // the key of the one that it is for, if any
	Repo, RepoName       string
	Branch, Ref          string
	Path                 string // relative to the working folder
	CreatedAt            time.Time

	Made    bool // it has had files, and so is saved
	Removed bool
	Base    string // the commit that it started from
	// Shelf names its hidden refs. Files that replace earlier ones get a new shelf, so that saving
	// them overwrites nothing of those.
	Shelf   string
	Commit  string   // its branch's, as last saved
	Work    string   // the commit of what that save found outside the branch, if anything
	Aside   []string // the other branches, and the stash, in which that save found work
	Nested  []string // the repositories within it in which that save found work
	SavedAt time.Time
	Warning string
}

const (
	checkoutColumns = "id, workspace_id, owner_id, user_id, sandbox_id, own, conversation_id, repo_id, repo_name, branch, ref, path, created_at, " +
		"made, removed, base, shelf, saved_commit, saved_work, saved_aside, saved_nested, saved_at, warning"
	selectCheckouts = "SELECT " + checkoutColumns + " FROM checkouts"
)

func checkoutFields(c *Checkout) []any {
	return []any{&c.ID, &c.Workspace, &c.Owner, &c.User, &c.Sandbox, &c.Own, &c.Conversation, &c.Repo, &c.RepoName, &c.Branch, &c.Ref, &c.Path,
		micros{&c.CreatedAt}, &c.Made, &c.Removed, &c.Base, &c.Shelf, &c.Commit, &c.Work, document{&c.Aside}, document{&c.Nested}, micros{&c.SavedAt}, &c.Warning}
}

// Checkout returns a record, even of one that was removed.
func (r Reader) Checkout(ctx context.Context, id string) (Checkout, error) {
	return one(ctx, r, checkoutFields, selectCheckouts+` WHERE id = $1`, id)
}

// CheckoutsIn returns a sandbox's checkouts, oldest first.
func (r Reader) CheckoutsIn(ctx context.Context, sandbox string) ([]Checkout, error) {
	return all(ctx, r, checkoutFields, selectCheckouts+` WHERE sandbox_id = $1 AND NOT removed ORDER BY created_at, id`, sandbox)
}

// ConversationCheckout returns a conversation's checkout of a repository in a sandbox, or failing
// that its latest anywhere, which may have been removed.
func (r Reader) ConversationCheckout(ctx context.Context, conversation, repo, sandbox string) (Checkout, error) {
	return one(ctx, r, checkoutFields, selectCheckouts+` WHERE conversation_id = $1 AND conversation_id <> '' AND repo_name = $2
		ORDER BY (sandbox_id = $3 AND NOT removed) DESC, saved_at DESC, created_at DESC LIMIT 1`, conversation, repo, sandbox)
}

// CheckoutFilter narrows a list of checkouts. Its zero value matches everything.
type CheckoutFilter struct {
	Sandbox      string
	Conversation string // its key
}

// Checkouts lists the checkouts of a scope, those of deleted sandboxes too.
func (r Reader) Checkouts(ctx context.Context, scope Scope, f CheckoutFilter, p api.Paging) (api.Page[Checkout], error) {
	w := scope.where("owner_id")
	w.add("NOT removed")
	w.narrow("sandbox_id", f.Sandbox)
	w.narrow("conversation_id", f.Conversation)
	return listing[Checkout]{selectCheckouts, [2]string{"created_at", "id"}, checkoutFields,
		func(c Checkout) (time.Time, string) { return c.CreatedAt, c.ID }}.page(ctx, r, w, p)
}

// AddCheckout adds a record, and notes that its sandbox has one.
func (tx *Tx) AddCheckout(ctx context.Context, c Checkout) error {
	if err := tx.insert(ctx, "checkouts", checkoutColumns, checkoutFields(&c)); err != nil {
		return err
	}
	return tx.exec(ctx, `UPDATE sandboxes SET save_state = 'done' WHERE id = $1 AND save_state = ''`, c.Sandbox)
}

// EditCheckout changes a record, and returns it.
func (tx *Tx) EditCheckout(ctx context.Context, id string, edit func(*Checkout)) (Checkout, error) {
	c, err := tx.Checkout(ctx, id)
	if err != nil {
		return c, err
	}
	edit(&c)
	return c, tx.upsert(ctx, "checkouts", checkoutColumns, checkoutFields(&c))
}

// Reshelve gives all of a sandbox's checkouts a new shelf.
func (tx *Tx) Reshelve(ctx context.Context, sandbox, shelf string) error {
	return tx.exec(ctx, `UPDATE checkouts SET shelf = $1 WHERE sandbox_id = $2`, shelf, sandbox)
}
