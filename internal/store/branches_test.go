package store_test

import (
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
)

func init() { suite["BranchesAreHeldAndSwept"] = branchesAreHeldAndSwept }

func branchesAreHeldAndSwept(t *testing.T, open func() *store.DB) {
	db, ctx := open(), t.Context()
	user := storetest.AddUser(t, db)
	sb := storetest.AddSandbox(t, db, user, api.SandboxSettings{})
	repo := api.Repo{ID: "r1", Name: "app", Shared: true, Workspace: user.Workspace, Owner: user.ID, CreatedAt: store.Now()}
	write(t, db, func(tx *store.Tx) error { return tx.AddRepo(ctx, repo) })
	equal(t, value(db.FindRepo(ctx, user.Workspace, "app"))(t), repo)
	equal(t, value(db.Repos(ctx, store.Scope{Workspace: user.Workspace, Owner: "another"}, api.Paging{}))(t).Items, []api.Repo{repo})

	for _, b := range []api.Branch{{Name: "é/held", Sandbox: sb.ID}, {Name: "empty"}, {Name: "saved", Saved: map[string]string{"work": "c1"}}} {
		b.PushState = api.PushNone
		write(t, db, func(tx *store.Tx) error { return tx.PutBranch(ctx, store.Branch{ID: b.Name, Repo: repo.ID, Branch: b}) })
		equal(t, value(db.Branch(ctx, repo.ID, b.Name))(t).Branch, b)
		equal(t, value(db.BranchInUse(ctx, b.Name))(t), b.Sandbox != "")
	}
	for name, want := range map[string]string{"é": "é/held", "é/held/more": "é/held", "é/hel": "", "saved2": ""} {
		got, err := db.BranchInTheWay(ctx, repo.ID, name)
		equal(t, []any{got, store.IsNotFound(err)}, []any{want, want == ""})
	}
	write(t, db, func(tx *store.Tx) error { return tx.DeleteEmptyBranches(ctx) })
	equal(t, len(value(db.AllBranches(ctx, repo.ID))(t)), 2)
	_, err := db.BranchByID(ctx, "empty")
	equal(t, store.IsNotFound(err), true)
}
