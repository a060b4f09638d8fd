package cli

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
	"github.com/sandlot/sandlot/internal/platform"
	"github.com/sandlot/sandlot/internal/relay"
)

func (a *app) previewForwardCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "forward [flags] SANDBOX [LOCAL:]PORT...",
		Short: "Forward local TCP ports to a sandbox's, until interrupted",
		Long: `Forward local TCP ports to a sandbox's, until interrupted. They need no preview.

LOCAL is the same as PORT by default, and 0 picks a free one. Whoever can reach
the local port reaches the sandbox's, with no token.`,
		Args:              common.Arguments(2, common.Unlimited),
		ValidArgsFunction: a.completeSandbox,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			sandbox, err := c.Sandbox(ctx, args[0])
			if err != nil {
				return err
			}
			var forwards []forward
			for _, spec := range args[1:] {
				f, err := listenFor(address, spec)
				if err != nil {
					return err
				}
				defer f.listener.Close()
				forwards = append(forwards, f)
			}
			group, ctx := errgroup.WithContext(ctx)
			for _, f := range forwards {
				fmt.Fprintf(a.stdout, "Forwarding %s to port %d\n", f.listener.Addr(), f.port)
				context.AfterFunc(ctx, func() { f.listener.Close() })
				group.Go(func() error { return a.accept(ctx, group, c, sandbox.ID, f) })
			}
			return group.Wait()
		}),
	}
	cmd.Flags().StringVar(&address, "address", "127.0.0.1", "the local `address` to listen on")
	return cmd
}

// forward is a local listener, and the sandbox's port that it stands for.
type forward struct {
	listener net.Listener
	port     int
}

func listenFor(address, spec string) (f forward, err error) {
	local, remote, mapped := strings.Cut(spec, ":")
	if !mapped {
		remote = local
	}
	if f.port, err = parsePort(remote); err == nil && local != "0" {
		_, err = parsePort(local)
	}
	if err != nil {
		return f, err
	}
	f.listener, err = net.Listen("tcp", net.JoinHostPort(address, local))
	if platform.IsPortTaken(err) {
		err = fmt.Errorf("%w; name another local port, or give 0:%d for any", err, f.port)
	}
	return f, err
}

// accept forwards connections until ctx ends. One that finds the sandbox or the right to it gone fails the group.
func (a *app) accept(ctx context.Context, group *errgroup.Group, c *client.Client, sandbox string, f forward) error {
	for {
		local, err := f.listener.Accept()
		if err != nil {
			return err
		}
		group.Go(func() error {
			defer local.Close()
			remote, err := c.DialPort(ctx, sandbox, f.port)
			switch code := api.CodeOf(err); {
			case err == nil:
				relay.Join(ctx, relay.Socket(local.(*net.TCPConn)), relay.Plain(remote))
			case code == api.CodeNotFound || code == api.CodeUnauthenticated:
				return err
			case ctx.Err() == nil:
				common.Report(a.stderr, err)
			}
			return nil
		})
	}
}
