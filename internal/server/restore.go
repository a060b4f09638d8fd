package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"

	"github.com/sandlot/sandlot/internal/backup"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/image/layer"
	"github.com/sandlot/sandlot/internal/platform"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/store"
)

// sqliteFile, in the data folder, has the records unless the settings name another database.
const sqliteFile = "sandlot.db"

// Restore makes a new installation of a backup, in the data folder, database and blob store that
// the settings name, which must be unused. With newKey it accepts the loss of what was sealed.
func Restore(ctx context.Context, o Options, in io.Reader, newKey bool) (report backup.Report, err error) {
	c := o.Config
	archive, err := backup.Open(in)
	if err != nil {
		return report, err
	}
	if archive.Driver != c.Driver {
		return report, fmt.Errorf("the backup is of the driver %.40q, and the settings name %q; restore it with that driver", archive.Driver, c.Driver)
	}
	dir, lock, err := lockFolder(ctx, c)
	if err != nil {
		return report, err
	}
	defer lock.Release() //nolint:errcheck // the process's end releases it too

	// With its own volumes it needs nothing of the original's, and under another id it can harm nothing there.
	t := backup.Target{Installation: archive.Installation}
	if archive.HasVolumes {
		t.Installation = ident.New()
	}
	if t.Blobs, err = openUnused(ctx, c, dir); err != nil {
		return report, err
	}
	if t.Records, err = beginLoading(ctx, c, dir, archive.Schema); err != nil {
		return report, err
	}
	defer t.Records.Close()
	key, forget, err := restoreKey(archive, c, dir, newKey)
	defer func() {
		if err != nil {
			forget()
		}
	}()
	if err != nil {
		return report, err
	}
	if t.Layers, err = layer.Open(dir.Path("images"), layer.Limits{MaxBytes: math.MaxInt64 / 4}); err != nil {
		return report, err
	}
	if kind, builtIn := driverKinds()[c.Driver]; builtIn { // not openDriver, whose checks need the records
		if t.Driver, err = kind.open(ctx, driverEnv{config: c, dir: dir.Path(), installation: t.Installation, blobs: t.Blobs, key: key, log: o.Log}); err != nil {
			return report, err
		}
		defer t.Driver.Close()
	}
	if report, err = archive.Restore(ctx, t); err != nil {
		return report, err
	}
	forget = func() {}
	return report, errors.Join(markBlobs(ctx, c, t.Blobs, t.Installation), writeLine(dir.Path(installationFile), t.Installation))
}

// lockFolder takes a data folder, from a server that the command line started if need be.
func lockFolder(ctx context.Context, c config.Config) (datadir.Dir, *datadir.Lock, error) {
	dir, err := datadir.Open(c.Data)
	if err != nil {
		return dir, nil, err
	}
	lock, err := dir.Lock(ctx, false)
	return dir, lock, err
}

// openUnused returns the blob store, if neither it nor the data folder holds anything of an installation's.
func openUnused(ctx context.Context, c config.Config, dir datadir.Dir) (blob.Store, error) {
	for _, pattern := range []string{installationFile, sqliteFile, "volumes.kind", "images/layers/*"} {
		if found, _ := fs.Glob(os.DirFS(dir.Path()), pattern); len(found) > 0 {
			return nil, fmt.Errorf("%s already has %s, and a restore overwrites nothing; choose a new folder with --data", dir.Path(), found[0])
		}
	}
	blobs, err := openBlobs(c.Blobs, dir)
	if err != nil {
		return nil, err
	}
	return blobs.Store, requireEmpty(ctx, c, dir, blobs)
}

func requireEmpty(ctx context.Context, c config.Config, dir datadir.Dir, blobs blob.Store) error {
	for o, err := range blobs.List(ctx, "") {
		if err != nil {
			return fmt.Errorf("[blobs]: %w", err)
		}
		return fmt.Errorf("the blob store in %s already has %.100s, and nothing is overwritten; choose another prefix or folder under [blobs]", blobLocation(c, dir), o.Key)
	}
	return nil
}

func blobLocation(c config.Config, dir datadir.Dir) string {
	return cmp.Or(blobPlace(c.Blobs), dir.Path("blobs"))
}

func markBlobs(ctx context.Context, c config.Config, blobs blob.Store, installation string) error {
	if !c.Blobs.Shared() {
		return nil
	}
	return blobs.Write(ctx, blobOwnerKey, strings.NewReader(installation))
}

func beginLoading(ctx context.Context, c config.Config, dir datadir.Dir, schema int64) (l *store.Loader, err error) {
	if c.Database == "" {
		l, err = store.LoadSQLite(ctx, dir.Path(sqliteFile), schema)
	} else {
		l, err = store.LoadPostgres(ctx, c.Database, schema)
	}
	if errors.Is(err, store.ErrOccupied) {
		err = fmt.Errorf("%w, and nothing is overwritten; name an empty one", err)
	}
	if err != nil {
		return nil, fmt.Errorf("the new database: %w", err)
	}
	return l, nil
}

// restoreKey returns the new installation's key, and how to remove the file that it made for that.
func restoreKey(archive *backup.Archive, c config.Config, dir datadir.Dir, newKey bool) (_ *seal.Key, forget func(), err error) {
	path := cmp.Or(c.Secrets.KeyFile, dir.Path(keyFile))
	forget = func() {}
	if _, missing := os.Lstat(path); missing != nil && c.Secrets.KeyFile == "" {
		if !archive.HasKey && !newKey {
			return nil, forget, fmt.Errorf("the backup was taken without its key for secrets; put that in %s, or name it in secrets.key_file, or give up the stored secrets with --new-key", path)
		}
		if forget = func() { _ = os.Remove(path) }; archive.HasKey {
			if err := cmp.Or(os.WriteFile(path, archive.Key, 0o600), platform.Sync(path), platform.SyncFolder(dir.Path())); err != nil {
				return nil, forget, err
			}
		}
	}
	key, err := sealingKey(c, dir)
	if err == nil && !archive.Fits(key) && !newKey {
		err = fmt.Errorf("the key in %s isn't the one that sealed the backup's secrets; put that there, or give up the stored secrets with --new-key", path)
	}
	return key, forget, err
}
