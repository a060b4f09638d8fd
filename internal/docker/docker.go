// Package docker is the driver that runs each instance as a container of a Docker engine.
//
// It needs nothing of the engine but its API, so that may be on another machine. The guest is a
// container's process 1, from a volume that all of them share, and is reached through an exec's
// standard streams. A container has no network: the guest's tunnel carries all that comes and goes.
// Everything that the driver makes carries the installation's label, and it touches nothing else.
package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/docker/engine"
	"github.com/sandlot/sandlot/internal/keylock"
	"github.com/sandlot/sandlot/internal/tenant/program"
	"github.com/sandlot/sandlot/internal/tenant/stow"
)

// Name is how settings refer to the driver.
const Name = "docker"

// callTimeout bounds a call that the engine should answer at once.
const callTimeout = 20 * time.Second

// Options configures the driver.
type Options struct {
	Engine       engine.Settings
	Installation string
	Blobs        blob.Store // keeps checkpoints
	Scratch      string     // a folder for images on their way; empty for the system's
	// Record, if set, is the file that ties the installation to one engine.
	Record string

	Image   string                     // for a spec that names none
	MayPull func(registry string) bool // whether the engine may; nil for never
	Guest   string                     // the program or its folder, or empty to look for it

	Runtime         string // empty for the engine's default
	HardenedRuntime string // what hardened instances must run under; empty for Runtime
}

// Driver implements driver.Driver. Several may share an engine and an installation.
type Driver struct {
	*stow.Store

	opts     Options
	endpoint engine.Endpoint
	engine   *client.Client
	info     system.Info
	caps     driver.Capabilities
	guest    guestVolume
	free     freeSpace
	loading  keylock.Locks // by the name of an image
	programs sync.Map      // the imagePrograms that have been found
}

var _ interface {
	driver.Driver
	driver.Checkpointer
	driver.Explainer
	driver.Layerer
	driver.Surveyor
	driver.ImageFinder
} = (*Driver)(nil)

// New connects to the engine, and changes nothing in it.
func New(ctx context.Context, opts Options) (*Driver, error) {
	d, err := reach(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(d.checkRuntime(opts.Runtime), d.findGuest()); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	if err := d.bindEngine(ctx); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// reach returns a driver whose engine has answered.
func reach(ctx context.Context, opts Options) (d *Driver, err error) {
	d = &Driver{opts: opts}
	if d.endpoint, err = engine.Find(opts.Engine); err != nil {
		return nil, err
	}
	if d.engine, err = d.endpoint.Client(); err != nil {
		return nil, err
	}
	if d.info, err = d.greet(ctx); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.caps = d.capabilities()
	d.Store = stow.New(stow.Options{Blobs: opts.Blobs, Volumes: d})
	return d, nil
}

func (d *Driver) greet(ctx context.Context) (system.Info, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var reply client.SystemInfoResult
	_, err := d.engine.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true})
	if err == nil {
		reply, err = d.engine.Info(ctx, client.InfoOptions{})
	}
	if err != nil {
		return reply.Info, d.unreachable(err)
	}
	if reply.Info.OSType != "linux" {
		err = fmt.Errorf("the engine at %v runs %s containers; switch it to Linux containers", d.endpoint, reply.Info.OSType)
	}
	return reply.Info, err
}

// Name implements driver.Driver.
func (d *Driver) Name() string { return Name }

// Close implements driver.Driver.
func (d *Driver) Close() error {
	if d.guest.program != nil {
		d.guest.program.Close()
	}
	return d.engine.Close()
}

// arch is the engine's, in Go's words.
func (d *Driver) arch() string { return program.GoArch(d.info.Architecture) }
