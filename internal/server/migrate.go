package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/internal/backup"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/store"
)

// retiredFile, in the data folder, lists the stores that a migration has left behind.
const retiredFile = "migrated"

// Migration is what Migrate has copied. A store that stayed as it was has -1.
type Migration struct{ Records, Blobs int64 }

// Migrate copies an installation's records and blobs to the stores that other settings name. The
// data folder stays, and sandboxes run on. It changes nothing in the old stores, and can be repeated
// after a failure.
func Migrate(ctx context.Context, from, to config.Config) (m Migration, err error) {
	dir, err := openInstalled(from)
	if err != nil {
		return m, err
	}
	old, next := storesOf(from, dir), storesOf(to, dir)
	if old == next {
		return m, errors.New("the new settings name the same database and blob store as the present ones")
	}
	lock, err := dir.Lock(ctx, false)
	if errors.Is(err, datadir.ErrLocked) {
		return m, errors.New("a server is running, whose later work the copy would lack; stop it first, which ends no sandbox")
	} else if err != nil {
		return m, err
	}
	defer lock.Release() //nolint:errcheck // the process's end releases it too
	if err := cmp.Or(requireDatabase(from, dir), refuseRetired(from, dir)); err != nil {
		return m, err
	}
	db, err := openStore(ctx, from, dir)
	if err != nil {
		return m, err
	}
	defer db.Close()
	moment, err := db.Moment(ctx)
	if id, _ := readLine(dir.Path(installationFile)); store.IsNotFound(err) || err == nil && id != moment.Installation {
		err = fmt.Errorf("the present database isn't the one that goes with %s", dir.Path())
	}
	if err != nil {
		return m, err
	}
	defer moment.Close()
	if err := requireNoReplicas(ctx, moment.Reader, dir); err != nil {
		return m, err
	}

	m = Migration{Records: -1, Blobs: -1}
	var records *store.Loader
	var retired []string
	if old.database != next.database { // begun first, so that a refusal comes before the long part
		if records, err = beginLoading(ctx, to, dir, store.SchemaVersion()); err != nil {
			return m, err
		}
		defer records.Close()
		if m.Records, err = backup.CopyRecords(ctx, moment, records); err != nil {
			return m, err
		}
		retired = append(retired, old.database)
	}
	if old.blobs != next.blobs {
		if m.Blobs, err = migrateBlobs(ctx, from, to, dir, moment.Installation); err != nil {
			return m, err
		}
		retired = append(retired, old.blobs)
	}
	if records != nil {
		if err := records.Commit(ctx, moment.Installation); err != nil {
			return m, err
		}
	}
	return m, errors.Join(writeLine(dir.Path(retiredFile), strings.Join(retired, "\n")), os.RemoveAll(dir.Path(blobPlaceFile)))
}

func requireNoReplicas(ctx context.Context, r store.Reader, dir datadir.Dir) error {
	own, _ := readLine(dir.Path(replicaFile))
	replicas, err := r.Replicas(ctx)
	if slices.ContainsFunc(replicas, func(r store.Replica) bool { return r.Name != own }) {
		return errors.New("other replicas are running, whose later work the copy would lack; stop them first, or if they were killed, run this one until it has noticed")
	}
	return err
}

func migrateBlobs(ctx context.Context, from, to config.Config, dir datadir.Dir, installation string) (n int64, err error) {
	source, err := openBlobs(from.Blobs, dir)
	if err != nil {
		return 0, err
	}
	target, err := openBlobs(to.Blobs, dir)
	if err != nil {
		return 0, err
	}
	switch arriving, err := target.Get(ctx, blobArrivalKey, nil); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return 0, fmt.Errorf("[blobs]: %w", err)
	case string(arriving) != installation: // or else an earlier attempt left what is there
		if err := requireEmpty(ctx, to, dir, target); err != nil {
			return 0, err
		}
	}
	if err := target.Write(ctx, blobArrivalKey, strings.NewReader(installation)); err != nil {
		return 0, err
	}
	if n, err = backup.CopyBlobs(ctx, source.Store, target.Store); err != nil {
		return 0, fmt.Errorf("copying blobs: %w", err)
	}
	return n, markBlobs(ctx, to, target, installation)
}

// stores tells an installation's stores from others, without giving away a password.
type stores struct{ database, blobs string }

func storesOf(c config.Config, dir datadir.Dir) stores {
	s := stores{database: "SQLite", blobs: blobLocation(c, dir)}
	if c.Database != "" {
		s.database = fmt.Sprintf("PostgreSQL %.8x", sha256.Sum256([]byte(c.Database)))
	}
	return s
}

// refuseRetired refuses a store that has been copied to another. Its records would be out of date,
// and a server would take newer sandboxes for strays.
func refuseRetired(c config.Config, dir datadir.Dir) error {
	text, err := readLine(dir.Path(retiredFile))
	s := storesOf(c, dir)
	for _, name := range []string{s.database, s.blobs} {
		if slices.Contains(strings.Split(text, "\n"), name) {
			return fmt.Errorf("this installation has been migrated away from %s; use the new settings, or to go back and lose all since then, remove %s", name, dir.Path(retiredFile))
		}
	}
	return err
}
