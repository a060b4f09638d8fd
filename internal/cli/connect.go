package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/autostart"
	"github.com/sandlot/sandlot/internal/cli/common"
	"github.com/sandlot/sandlot/internal/datadir"
)

// withClient adapts a job that needs a server, and no preparation, to cobra.
func (a *app) withClient(job func(context.Context, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		return job(cmd.Context(), c, args)
	}
}

// onEach is withClient for a command that makes one call for each of its arguments.
func (a *app) onEach(call func(*client.Client, context.Context, string) error) func(*cobra.Command, []string) error {
	return a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
		return common.ForEach(args, func(arg string) error { return call(c, ctx, arg) })
	})
}

// connect returns a client of the server at $SANDLOT_URL, or else of the data folder's, which it
// starts if need be.
func (a *app) connect(ctx context.Context) (*client.Client, error) {
	if a.remote() {
		return a.remoteClient()
	}
	path, err := a.dataPath()
	if err != nil {
		return nil, err
	}
	dir, err := datadir.Open(path)
	if err != nil {
		return nil, err
	}
	if err := autostart.Ensure(ctx, dir); err != nil {
		return nil, err
	}
	return a.localClient(dir, func(ctx context.Context) (net.Conn, error) { return autostart.Dial(ctx, dir) })
}

func (a *app) remote() bool { return a.data == "" && os.Getenv("SANDLOT_URL") != "" }

func (a *app) workspaceName() string { return cmp.Or(a.workspace, os.Getenv("SANDLOT_WORKSPACE")) }

func (a *app) dataPath() (string, error) {
	if a.data != "" {
		return filepath.Abs(a.data)
	}
	return datadir.Default()
}

// remoteClient never falls back on admin.token, which is for the data folder's own server alone.
func (a *app) remoteClient() (*client.Client, error) {
	token := os.Getenv("SANDLOT_TOKEN")
	if token == "" {
		return nil, errors.New("SANDLOT_URL is set, so SANDLOT_TOKEN must be too; a server's first token is in admin.token in its data folder")
	}
	return client.New(client.Config{URL: os.Getenv("SANDLOT_URL"), Token: token, Workspace: a.workspaceName(), ConfirmWithin: time.Duration(a.wait)})
}

func (a *app) localClient(dir datadir.Dir, dial func(context.Context) (net.Conn, error)) (*client.Client, error) {
	token := os.Getenv("SANDLOT_TOKEN")
	if token == "" {
		secret, err := os.ReadFile(dir.TokenFile())
		if err != nil {
			return nil, fmt.Errorf("%w; set SANDLOT_TOKEN", err)
		}
		token = string(secret)
	}
	transport := &http.Transport{
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		DisableCompression: true,
	}
	return client.New(client.Config{
		URL:           "http://localhost",
		Token:         token,
		Workspace:     a.workspaceName(),
		HTTPClient:    &http.Client{Transport: transport},
		ConfirmWithin: time.Duration(a.wait),
	})
}
