package docker

import (
	"context"
	"io"
	"net"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/tenant/dial"
)

// Connect implements driver.Driver.
func (d *Driver) Connect(ctx context.Context, instance string) (net.Conn, error) {
	return d.connect(ctx, d.name(instance))
}

// connect runs the relay in a container, which joins its standard streams to the guest.
func (d *Driver) connect(ctx context.Context, name string) (net.Conn, error) {
	const doing = "connecting to its container"
	exec, err := d.engine.ExecCreate(ctx, name, client.ExecCreateOptions{
		Cmd: append([]string{guestPath}, tenant.Args(tenant.Relay)...), User: "0:0",
		AttachStdin: true, AttachStdout: true,
	})
	if err != nil {
		return nil, d.explain(doing, err)
	}
	relay, err := d.engine.ExecAttach(ctx, exec.ID, client.ExecAttachOptions{})
	if err != nil {
		return nil, d.explain(doing, err)
	}
	stdout, demultiplexed := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(demultiplexed, io.Discard, relay.Reader)
		demultiplexed.CloseWithError(err)
	}()
	return dial.Stdio(stdout, relay.Conn, func() error {
		stdout.Close()
		return relay.Conn.Close()
	}), nil
}

// through calls use with a connection of its own to a container's guest.
func (d *Driver) through(ctx context.Context, name string, use func(net.Conn) error) error {
	conn, err := d.connect(ctx, name)
	if err == nil {
		defer conn.Close()
		err = use(conn)
	}
	return d.blameEnd(ctx, name, err)
}
