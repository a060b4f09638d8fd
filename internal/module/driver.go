// Package module is the driver whose boxes a driver module makes.
//
// A module keeps machines. A sandbox's volume is its machine, or else the snapshot or the tar file
// that its next machine starts from, and an instance is one run of a guest on that machine. All of
// this is in the store and the blobs, so that a module needs no memory and replicas can share it.
package module

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/module/host"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/tenant/channel"
	"github.com/sandlot/sandlot/internal/tenant/stow"
)

const (
	// askTimeout bounds a call that changes nothing, and changeTimeout any other.
	askTimeout    = time.Minute
	changeTimeout = 5 * time.Minute
	// workTimeout bounds all the steps of one operation, which may copy a volume.
	workTimeout = 30 * time.Minute
)

// Options configures the driver.
type Options struct {
	host.Options
	DB    *store.DB
	Blobs blob.Store
	Keys  channel.Keyring
	Locks Locks
}

// Locks has a lock for each sandbox, which every Driver of the installation shares. It is held for
// as long as a machine of that sandbox is being made or changed.
type Locks interface {
	Lock(ctx context.Context, sandbox string) (unlock func(), err error)
}

// Driver implements driver.Driver.
type Driver struct {
	opts   Options
	module *host.Module
	name   string
	can    module.Capabilities
	caps   driver.Capabilities
	terms  module.Terms
	guests map[string]module.Program
	tars   *stow.Store

	starting sync.Map // the sandbox of each instance whose start is under way, and may have no machine yet

	life    context.Context
	end     context.CancelFunc
	untidy  chan struct{} // asks for a look at what the provider has
	mu      sync.Mutex    // orders working.Go and end
	working sync.WaitGroup
}

var _ interface {
	driver.Driver
	driver.Checkpointer
	driver.Suspender
	driver.Explainer
} = (*Driver)(nil)

// Open starts the module. It doesn't need the provider to answer.
func Open(ctx context.Context, opts Options) (*Driver, error) {
	m, err := host.Start(ctx, opts.Options)
	if err != nil {
		return nil, err
	}
	described := m.Description()
	d := &Driver{
		opts: opts, module: m, name: described.ID, can: described.Capabilities, untidy: make(chan struct{}, 1),
		caps: Capabilities(described, opts.Module), terms: termsOf(described, opts.Module),
	}
	d.tars = stow.New(stow.Options{Blobs: opts.Blobs, Volumes: volumes{d}})
	_, noCredentials := m.Credentials()
	var noGuest error
	d.guests, noGuest = findGuests(opts.Options)
	if err := errors.Join(noCredentials, noGuest, checkNetwork(described, opts.Module), d.checkNoOpenNetworks(ctx)); err != nil {
		m.Close()
		return nil, err
	}
	d.life, d.end = context.WithCancel(context.Background())
	d.working.Go(d.keepTidy)
	return d, nil
}

// checkNoOpenNetworks keeps a server from taking on policies that some instance would escape.
func (d *Driver) checkNoOpenNetworks(ctx context.Context) error {
	machines, err := d.opts.DB.Machines(ctx, d.name)
	for _, m := range machines {
		if d.terms.CloseNetwork && m.OpenNetwork && hasInstance(m) {
			return fmt.Errorf("sandbox %s was started with an open network; serve with network = \"open\" under [modules.%s], and stop every sandbox first", m.Sandbox, d.name)
		}
	}
	return err
}

// Name implements driver.Driver.
func (d *Driver) Name() string { return d.name }

// Capabilities implements driver.Driver.
func (d *Driver) Capabilities() driver.Capabilities { return d.caps }

// Module returns the module itself.
func (d *Driver) Module() *host.Module { return d.module }

// Terms are those of each machine.
func (d *Driver) Terms() module.Terms { return d.terms }

// Check implements driver.Driver.
func (d *Driver) Check(spec driver.Spec) error {
	if cmp.Or(spec.Image, defaultImage) != defaultImage || spec.RootOnly {
		return d.caps.Images.Require("image")
	}
	return d.caps.Admit(spec)
}

// Close implements driver.Driver.
func (d *Driver) Close() error {
	d.mu.Lock()
	d.end()
	d.mu.Unlock()
	d.working.Wait()
	d.tryRemovingUnclaimed(context.Background())
	d.module.Close()
	return nil
}

// exclusive does work under a sandbox's lock. If ctx ends first it returns, and the work goes on:
// a module can't be called back, so the next operation must not begin before this one has ended.
func (d *Driver) exclusive(ctx context.Context, sandbox string, work func(context.Context) error) error {
	done := make(chan error, 1)
	d.mu.Lock()
	if d.life.Err() != nil {
		done <- api.Errorf(api.CodeUnavailable, "the server is stopping")
	} else {
		d.working.Go(func() { done <- d.locked(ctx, sandbox, work) })
	}
	d.mu.Unlock()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return api.Errorf(api.CodeUnavailable, "the module %s is still at work on sandbox %s", d.name, sandbox)
	}
}

// locked is exclusive that waits for the work's end. ctx bounds only the wait for the lock.
func (d *Driver) locked(ctx context.Context, sandbox string, work func(context.Context) error) error {
	unlock, err := d.opts.Locks.Lock(ctx, sandbox)
	if err != nil {
		return err
	}
	defer unlock()
	ctx, cancel := context.WithTimeout(d.life, workTimeout)
	defer cancel()
	return explain(work(ctx))
}

func (d *Driver) call(ctx context.Context, timeout time.Duration, method module.Method, params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return d.module.Call(ctx, method, params, result)
}

// explain gives a module's error the code that tells Sandlot's callers what to do. That a provider
// refuses the server's credentials, or lacks something, says nothing about theirs.
func explain(err error) error {
	e, ok := errors.AsType[*module.Error](err)
	if !ok {
		return err
	}
	code := map[module.Code]api.Code{
		module.CodeCheckpointUnavailable: api.CodeCheckpointUnavailable,
		module.CodeRateLimited:           api.CodeExhausted,
		module.CodeUnsupported:           api.CodeUnsupported,
	}[e.Code]
	return api.Errorf(cmp.Or(code, api.CodeUnavailable), "%v", err)
}

func isGone(err error) bool { return module.CodeOf(err) == module.CodeNotFound }
