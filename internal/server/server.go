// Package server wires the store, the driver, the services and the front doors into one process.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/store"
)

const stopOnExitTimeout = time.Minute

// Options configures a server.
type Options struct {
	Config config.Config
	Log    *slog.Logger
	// Shared marks the server that the command line starts. It listens only on the data folder's
	// socket, and exits once it has no client and no instance.
	Shared bool
	// StopOnExit stops every sandbox before the server exits.
	StopOnExit bool
	// Ready, if set, is called with the server's address once it takes requests, and with the
	// admin's sign-in link if it has a console. That is a secret.
	Ready func(url, signIn string)

	// These are for measurements. Driver takes the place of the one in the settings, and Housekeeper is
	// given the sweep, which the server then never runs by itself.
	Driver      driver.Driver
	Housekeeper func(sweep func(ctx context.Context, now time.Time) error)
}

// Run serves until ctx ends. Sandboxes and their commands carry on without it.
func Run(ctx context.Context, o Options) error {
	dir, err := datadir.Open(o.Config.Data)
	if err != nil {
		return err
	}
	lock, err := dir.Lock(ctx, o.Shared)
	if err != nil {
		return err
	}
	defer lock.Release() //nolint:errcheck // the process's end releases it too

	if err := checkCluster(o.Config); err != nil {
		return err
	}
	ready := o.Ready
	o.Ready = func(url, signIn string) {
		if _, address, _ := strings.Cut(url, "://"); !o.Shared {
			o.Config.Listen = address // so that a new term has the same port
		}
		if ready != nil {
			ready(url, signIn)
			ready = nil
		}
	}
	for {
		if err := runTerm(ctx, o, dir); !errors.Is(err, store.ErrExpelled) || ctx.Err() != nil {
			return err
		}
		o.Log.Warn("this server was silent for too long, and has lost its sandboxes to other replicas; it joins them anew")
	}
}

// runTerm serves until ctx ends, or other replicas expel this one. Nothing in memory outlasts it.
func runTerm(ctx context.Context, o Options, dir datadir.Dir) error {
	db, err := openStore(ctx, o.Config, dir)
	if err != nil {
		return err
	}
	defer db.Close()
	installation, err := claimFolder(ctx, db, dir)
	if err != nil {
		return err
	}
	if err := shareFolder(ctx, o, db, dir, installation.ID); err != nil {
		return err
	}
	key, err := sealingKey(o.Config, dir)
	if err != nil {
		return err
	}
	blobs, err := claimBlobs(ctx, o, dir, installation.ID)
	if err != nil {
		return err
	}
	env := driverEnv{config: o.Config, dir: dir.Path(), installation: installation.ID, db: db, blobs: blobs, key: key, log: o.Log}
	d := o.Driver
	if d == nil {
		if d, err = openDriver(ctx, env); err != nil {
			return err
		}
	}
	defer d.Close()
	node, err := join(ctx, o, db, d, env)
	if err != nil {
		return err
	}
	if node != nil {
		defer node.Leave()
		installation.Epoch = node.Self().ID
	}

	services := newServices(o, dir, db, blobs, d, installation.Epoch, node)
	defer services.close()
	if err := services.extend(); err != nil {
		return err
	}
	services.warnOfProcessDriver()
	services.describeWorkDir()
	if err := ensureAdminToken(ctx, services.Auth, dir); err != nil {
		return err
	}
	if err := errors.Join(services.Commands.Adopt(ctx), services.Sandboxes.Adopt(ctx, services.Commands)); err != nil {
		return fmt.Errorf("adopting sandboxes: %w", err)
	}
	db.BeginHearing()
	err = serve(ctx, o, dir, services)
	if o.StopOnExit && ctx.Err() != nil {
		err = errors.Join(err, services.Sandboxes.StopInstances(context.WithoutCancel(ctx), stopOnExitTimeout))
	}
	return err
}

func openStore(ctx context.Context, c config.Config, dir datadir.Dir) (*store.DB, error) {
	if strings.HasPrefix(c.Database, "postgres") {
		return store.OpenPostgres(ctx, c.Database)
	}
	return store.OpenSQLite(ctx, dir.Path("sandlot.db"))
}
