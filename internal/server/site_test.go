package server

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
)

// fakeEngine is as much of a driver as joining asks about.
type fakeEngine struct {
	driver.Driver
	id      string
	volumes []string
}

func (fakeEngine) Name() string                                { return "docker" }
func (fakeEngine) Capabilities() driver.Capabilities           { return driver.Capabilities{} }
func (e fakeEngine) Site() string                              { return "engine " + e.id }
func (e fakeEngine) Volumes(context.Context) ([]string, error) { return e.volumes, nil }

func TestAReplicaWithANewDataFolderKeepsToTheEngineWithTheVolumes(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, blobs := t.Context(), blob.Folder(t.TempDir())
	o := Options{Config: config.Default(), Log: slog.New(slog.DiscardHandler)}
	o.Config.Driver, o.Config.Database = "docker", storetest.PostgresURL(t)
	open := func() *store.DB {
		db, err := store.OpenPostgres(ctx, o.Config.Database)
		must(err)
		t.Cleanup(func() { db.Close() })
		return db
	}
	joinAlone := func(e fakeEngine) error {
		dir, err := datadir.Open(t.TempDir() + "/data")
		must(err)
		key, err := sealingKey(o.Config, dir)
		must(err)
		env := driverEnv{config: o.Config, dir: dir.Path(), db: open(), blobs: blobs, key: key, log: o.Log}
		node, err := join(ctx, o, env.db, e, env)
		if err == nil {
			node.Leave()
		}
		return err
	}

	must(joinAlone(fakeEngine{id: "mistaken"}))
	must(joinAlone(fakeEngine{id: "first"})) // there is nothing to lose yet
	db := open()
	owner := storetest.AddUser(t, db)
	sb := store.Sandbox{
		ID: ident.New(), Workspace: owner.Workspace, Owner: owner.ID, State: api.StateOff, Provisioned: true,
		CreatedAt: store.Now(), Settings: api.SandboxSettings{Driver: "docker"},
	}
	must(db.Write(ctx, func(tx *store.Tx) error { return tx.AddSandbox(ctx, sb) }))

	if err := joinAlone(fakeEngine{id: "other"}); err == nil || !strings.Contains(err.Error(), "are in engine first") {
		t.Errorf("another engine gave %v", err)
	}
	must(joinAlone(fakeEngine{id: "first"}))
	must(joinAlone(fakeEngine{id: "renamed", volumes: []string{sb.ID}}))
	must(blobs.Delete(ctx, blobSiteKey))
	must(joinAlone(fakeEngine{id: "other"}))
}
