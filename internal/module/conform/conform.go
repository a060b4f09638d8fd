// Package conform runs the conformance suite against a driver module, on real machines of its provider.
package conform

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/driver/drivertest"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/keylock"
	"github.com/sandlot/sandlot/internal/module"
	"github.com/sandlot/sandlot/internal/module/host"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/tenant/channel"
)

const (
	lastCase       = "NothingIsLeft"
	cleanUpTimeout = 5 * time.Minute
)

// Check reports each case whose name matches only, which may be nil. It is an installation of its
// own, so it touches no server's machines, and it removes its own even if ctx ends.
func Check(ctx context.Context, opts host.Options, only *regexp.Regexp, report func(drivertest.Result)) (ok bool, err error) {
	dir, err := os.MkdirTemp("", "sandlot-check-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(dir)
	db, err := store.OpenSQLite(ctx, filepath.Join(dir, "sandlot.db"))
	if err != nil {
		return false, err
	}
	defer db.Close()
	opts.Installation, opts.StateDir = ident.New(), filepath.Join(dir, "state")
	shared := module.Options{Options: opts, DB: db, Blobs: blob.Folder(filepath.Join(dir, "blobs")),
		Keys: channel.Keyring{[]byte(rand.Text())}, Locks: &keylock.Locks{}}
	d, err := module.Open(ctx, shared)
	if err != nil {
		return false, err
	}
	defer d.Close()
	if _, err := list(ctx, d); err != nil { // every case would fail the same way
		return false, err
	}

	ok, cases := true, 0
	note := func(result drivertest.Result) {
		if ctx.Err() != nil && result.Name != lastCase {
			result.Outcome, result.Detail = drivertest.Skipped, "interrupted"
		}
		ok, cases = ok && result.Outcome != drivertest.Failed, cases+1
		report(result)
	}
	for _, c := range protocolCases {
		if ctx.Err() == nil && (only == nil || only.MatchString(c.name)) {
			note(try(c.name, func() error { return c.run(ctx, d) }))
		}
	}
	drivertest.Check(ctx, func() (driver.Driver, error) { return module.Open(ctx, shared) }, only, note)
	if cases == 0 {
		return false, cmp.Or(ctx.Err(), fmt.Errorf("no case's name matches %q", only))
	}
	note(try(lastCase, func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		defer cancel()
		if err := cleanUp(ctx, d); err != nil {
			return fmt.Errorf("%w\nlook at the provider for machines of the installation %s", err, opts.Installation)
		}
		return nil
	}))
	return ok, ctx.Err()
}

// skip is the reason for which a case doesn't apply.
type skip string

func (s skip) Error() string { return string(s) }

func try(name string, run func() error) drivertest.Result {
	began := time.Now()
	err := run()
	result := drivertest.Result{Name: name, Outcome: drivertest.Passed, Took: time.Since(began)}
	if err != nil {
		result.Outcome, result.Detail = drivertest.Failed, err.Error()
	}
	if _, skipped := errors.AsType[skip](err); skipped {
		result.Outcome = drivertest.Skipped
	}
	return result
}

func cleanUp(ctx context.Context, d *module.Driver) error {
	holdings, err := d.Holdings(ctx)
	for _, h := range holdings {
		if h.Checkpoint {
			err = errors.Join(err, d.RemoveCheckpoint(ctx, h.ID))
		} else {
			err = errors.Join(err, d.RemoveVolume(ctx, h.ID))
		}
	}
	if err := errors.Join(err, d.Tidy(ctx)); err != nil {
		return err
	}
	left, err := list(ctx, d)
	if len(left) > 0 {
		return fmt.Errorf("the module still lists %v", left)
	}
	return err
}
