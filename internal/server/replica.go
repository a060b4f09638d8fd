package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/cluster"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/store"
)

// replicaFile names the replica that last ran in a data folder. Whoever has the folder's lock knows that it has ended.
const replicaFile = "replica"

// join makes a server on PostgreSQL one of its replicas, or the only one. On SQLite it returns nil.
func join(ctx context.Context, o Options, db *store.DB, d driver.Driver, env driverEnv) (*cluster.Node, error) {
	c, file := o.Config, filepath.Join(env.dir, replicaFile)
	if c.Database == "" {
		return nil, nil
	}
	options := cluster.Options{
		DB: db, Blobs: env.blobs, Key: env.key, Log: o.Log, Driver: d.Name(), Alone: whyAlone(o, d),
		Listen: c.Cluster.Listen, Advertise: c.Cluster.Advertise, Term: time.Duration(c.Cluster.LeaseMS) * time.Millisecond,
	}
	place, hasSite := d.(sited)
	if hasSite {
		options.Site = place.Site()
		if err := checkSite(ctx, env, place); err != nil {
			return nil, err
		}
	}
	options.Predecessor, _ = readLine(file) // without it, that one is only found out later
	node, err := cluster.Join(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := writeLine(file, node.Self().Name); err != nil {
		node.Leave()
		return nil, err
	}
	if hasSite {
		recordSite(ctx, env, place)
	}
	if db.Replicated() {
		o.Log.Info("joined as a replica", "replica", node.Self().ID, "address", node.Self().Address)
	}
	return node, nil
}

// whyAlone returns what keeps a server from having replicas, if anything does.
func whyAlone(o Options, d driver.Driver) string {
	switch caps := d.Capabilities(); {
	case !caps.Replicas.OK:
		return cmp.Or(caps.Replicas.Why, "the "+d.Name()+" driver doesn't allow for it")
	case o.Config.Browser.Enabled:
		return "a browser belongs to one server; leave out enabled under [browser]"
	case o.Shared:
		return "it was started by the command line for its own use; start replicas with `sandlot serve`"
	default:
		return ""
	}
}

// checkCluster refuses settings for replicas where there can be none.
func checkCluster(c config.Config) error {
	if c.Database == "" && (c.Cluster.Listen != "" || c.Cluster.Advertise != "") {
		return errors.New("[cluster]: replicas share a PostgreSQL database; set database, or leave the section out")
	}
	return nil
}

// shareFolder lets replicas on one machine work together without settings. The first one's data
// folder is recorded, and a new one takes its key and its blobs from there.
func shareFolder(ctx context.Context, o Options, db *store.DB, dir datadir.Dir, installation string) error {
	if c := o.Config; c.Database == "" || c.Driver == "native" || c.Driver == "process" {
		return nil
	}
	return db.Write(ctx, func(tx *store.Tx) error { // so that of two that start at once, one is first
		common, err := tx.CommonFolder(ctx)
		if err != nil {
			return err
		}
		if id, _ := readLine(filepath.Join(common, installationFile)); common != "" && common != dir.Path() && id == installation {
			return takeUp(o, common, dir)
		}
		if _, err := sealingKey(o.Config, dir); err != nil {
			return err
		}
		if !o.Config.Blobs.Shared() {
			if err := os.MkdirAll(dir.Path(blobsFolder), 0o700); err != nil {
				return err
			}
		}
		return tx.SetCommonFolder(ctx, dir.Path())
	})
}

// takeUp gives a data folder whichever of the key and the blobs it lacks, and no setting supplies.
func takeUp(o Options, common string, dir datadir.Dir) error {
	lacks := func(name string) bool {
		_, ours := os.Lstat(dir.Path(name))
		_, theirs := os.Stat(filepath.Join(common, name))
		return errors.Is(ours, fs.ErrNotExist) && theirs == nil
	}
	if o.Config.Secrets.KeyFile == "" && lacks(keyFile) {
		key, err := readLine(filepath.Join(common, keyFile))
		if err == nil {
			err = writeLine(dir.Path(keyFile), key)
		}
		if err != nil {
			return fmt.Errorf("copying the first replica's key for secrets: %w", err)
		}
		o.Log.Info("copied the key for secrets of the first replica on this machine", "from", common)
	}
	if !o.Config.Blobs.Shared() && lacks(blobsFolder) {
		o.Log.Info("keeping blobs with the first replica on this machine", "in", filepath.Join(common, blobsFolder))
		return os.Symlink(filepath.Join(common, blobsFolder), dir.Path(blobsFolder))
	}
	return nil
}
