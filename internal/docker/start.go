package docker

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
)

// greetingTimeout is how long a guest may take to set itself up.
const greetingTimeout = 2 * time.Minute

// Start implements driver.Driver.
func (d *Driver) Start(ctx context.Context, spec driver.Spec) error {
	if err := d.Check(spec); err != nil {
		return err
	}
	image, err := d.imageOf(ctx, spec)
	if err != nil {
		return err
	}
	volume, err := d.volumeState(ctx, spec.Sandbox)
	if err != nil {
		return err
	}
	box := d.instanceBox(spec, image, volume)
	if err := d.run(ctx, box); err != nil || volume != volumePending {
		return err
	}
	return d.through(ctx, box.Name, func(conn net.Conn) error { return d.Fill(ctx, spec.Sandbox, conn) })
}

// run starts a container, and waits until its guest serves.
func (d *Driver) run(ctx context.Context, box client.ContainerCreateOptions) error {
	if err := d.installGuest(ctx); err != nil {
		return err
	}
	if err := d.create(ctx, box); err != nil {
		return err
	}
	// Listening for the guest's first word costs far less than an exec to ask it.
	stdout, err := d.engine.ContainerAttach(ctx, box.Name, client.ContainerAttachOptions{Stream: true, Stdout: true})
	if err != nil {
		return d.explain("attaching to its container", err)
	}
	defer stdout.Close()
	if _, err = d.engine.ContainerStart(ctx, box.Name, client.ContainerStartOptions{}); err != nil {
		d.guest.installed.Store(false) // in case that is why
		return d.explain("starting its container", err)
	}
	waiting, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	context.AfterFunc(waiting, stdout.Close)
	if _, err := stdout.Reader.ReadByte(); err != nil {
		return d.blameEnd(ctx, box.Name, fmt.Errorf("its guest didn't come up: %w", cmp.Or(waiting.Err(), err)))
	}
	return nil
}

// create makes a container, in place of any other of its name. Its files can be read and written
// before it starts. It outlasts ctx, as the engine's work would: or else the container could appear
// after a Destroy had found none.
func (d *Driver) create(ctx context.Context, box client.ContainerCreateOptions) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), greetingTimeout)
	defer cancel()
	_, err := d.engine.ContainerCreate(ctx, box)
	if errdefs.IsConflict(err) {
		if err = d.remove(ctx, box.Name); err == nil {
			_, err = d.engine.ContainerCreate(ctx, box)
		}
	}
	return d.explain("making a container", err)
}

// blameEnd replaces a failure to talk to a guest by the cause of its end, if it has ended.
func (d *Driver) blameEnd(ctx context.Context, name string, err error) error {
	if err != nil {
		if why := d.whyEnded(ctx, name); why != "" {
			return api.Errorf(api.CodeUnavailable, "%s", why)
		}
	}
	return err
}
