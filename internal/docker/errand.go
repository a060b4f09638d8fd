package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"net"

	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/wire"
)

// emptyImage has no files. It is the root of the errands that need only volumes, so they need no pull.
const emptyImage = ownRegistry + "/empty:1"

// errandBox describes a container that lasts for one call. more are labels.
func (d *Driver) errandBox(image string, orders tenant.Orders, more ...string) client.ContainerCreateOptions {
	orders.Instance = ident.New()
	return d.box(d.name(string(roleErrand), orders.Instance), image, d.labels(roleErrand, more...), orders)
}

// errand calls use between the making of a container by begin, and its removal. Sweep takes what a crash leaves.
func (d *Driver) errand(ctx context.Context, box client.ContainerCreateOptions,
	begin func(context.Context, client.ContainerCreateOptions) error, use func() error) (err error) {
	if box.Config.Image == emptyImage {
		if err := d.makeEmptyImage(ctx); err != nil {
			return err
		}
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		_ = d.remove(ctx, box.Name) // or else Sweep does
	}()
	if err := begin(ctx, box); err != nil {
		return err
	}
	return use()
}

// ask puts a question to a guest that is started for it.
func (d *Driver) ask(ctx context.Context, op wire.Op, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	box := d.errandBox(emptyImage, tenant.Orders{Own: ownFolders})
	return d.errand(ctx, box, d.run, func() error {
		return d.through(ctx, box.Name, func(conn net.Conn) error {
			l, err := link.New(ctx, conn, 0)
			if err != nil {
				return err
			}
			defer l.Close()
			return l.Call(ctx, op, wire.None{}, answer)
		})
	})
}

func (d *Driver) makeEmptyImage(ctx context.Context) error {
	if _, found, err := d.inspectImage(ctx, emptyImage); found || err != nil {
		return err
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	if err := errors.Join(archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}), archive.Close()); err != nil {
		return err
	}
	return d.load(ctx, blueprint{name: emptyImage, layers: []layerFile{layerOfBytes(layer.Bytes())}})
}
