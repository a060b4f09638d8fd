// Package storetest gives tests real databases of both kinds.
package storetest

import (
	"context"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/testenv"
)

// migrated is an empty SQLite database. Migrating takes a second under the race detector, so it is done once.
var migrated = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "sandlot-db-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "empty.db")
	db, err := store.OpenSQLite(context.Background(), path)
	if err == nil {
		err = db.Close()
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

// SQLiteFile writes an empty database to path, and returns that.
func SQLiteFile(t testing.TB, path string) string {
	t.Helper()
	content, err := migrated()
	must(t, err)
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// SQLite returns an empty database in a temporary file.
func SQLite(t testing.TB) *store.DB {
	t.Helper()
	db, err := store.OpenSQLite(t.Context(), SQLiteFile(t, filepath.Join(t.TempDir(), "test.db")))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// Postgres returns an empty database, in a schema of its own on the server at serverURL.
func Postgres(t testing.TB, serverURL string) *store.DB {
	t.Helper()
	db, err := store.OpenPostgres(t.Context(), NewSchema(t, serverURL))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// PostgresURL returns the URL of an empty schema: on the server in $SANDLOT_TEST_POSTGRES, or else
// on one that it starts for this test.
func PostgresURL(t testing.TB) string {
	t.Helper()
	serverURL := os.Getenv("SANDLOT_TEST_POSTGRES")
	if serverURL == "" {
		serverURL = StartPostgres(t).URL
	}
	return NewSchema(t, serverURL)
}

// NewSchema returns a URL like serverURL whose tables are in a new schema.
func NewSchema(t testing.TB, serverURL string) string {
	t.Helper()
	admin, err := sql.Open("pgx", serverURL)
	must(t, err)
	testenv.Eventually(t, "PostgreSQL answers", func() bool { return admin.Ping() == nil })
	schema := "test_" + ident.New()
	_, err = admin.Exec("CREATE SCHEMA " + schema)
	must(t, err)
	t.Cleanup(func() {
		_, _ = admin.Exec("DROP SCHEMA " + schema + " CASCADE")
		admin.Close()
	})
	u, err := url.Parse(serverURL)
	must(t, err)
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	return u.String()
}

// AddUser adds a workspace with one admin.
func AddUser(t testing.TB, db *store.DB) api.User {
	t.Helper()
	user := api.User{ID: ident.New(), Name: "user", Role: api.RoleAdmin, Workspace: ident.New(), CreatedAt: store.Now()}
	must(t, db.Write(t.Context(), func(tx *store.Tx) error {
		if err := tx.AddWorkspace(t.Context(), store.Workspace{ID: user.Workspace, Name: user.Workspace}); err != nil {
			return err
		}
		return tx.AddUser(t.Context(), user)
	}))
	return user
}

// AddSandbox adds a running sandbox.
func AddSandbox(t testing.TB, db *store.DB, owner api.User, settings api.SandboxSettings) store.Sandbox {
	t.Helper()
	sb := store.Sandbox{
		ID: ident.New(), Workspace: owner.Workspace, Owner: owner.ID,
		State: api.StateRunning, Instance: ident.New(), CreatedAt: store.Now(), Settings: settings,
	}
	must(t, db.Write(t.Context(), func(tx *store.Tx) error { return tx.AddSandbox(t.Context(), sb) }))
	return sb
}

// AddCommand adds a running command.
func AddCommand(t testing.TB, db *store.DB, sb store.Sandbox) store.Command {
	t.Helper()
	c := store.Command{
		ID: ident.New(), Workspace: sb.Workspace, Owner: sb.Owner, Sandbox: sb.ID, Instance: sb.Instance,
		State: api.CommandRunning, Result: api.ResultPending, StartedAt: store.Now(), Request: api.CommandRequest{Command: "a\x00b"},
	}
	must(t, db.Write(t.Context(), func(tx *store.Tx) error { return tx.AddCommand(t.Context(), c) }))
	return c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
