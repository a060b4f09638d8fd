package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
	"github.com/sandlot/sandlot/internal/datadir"
)

// createE2BKey makes a token, and prints the variables with which E2B's clients use it.
func (a *app) createE2BKey(ctx context.Context, c *client.Client, req api.TokenRequest, asJSON bool) error {
	server, err := a.serverURL()
	if err != nil {
		return err
	}
	token, err := c.CreateToken(ctx, req)
	if err != nil {
		return err
	}
	base := strings.TrimSuffix(server.String(), "/")
	env := map[string]string{
		"E2B_API_KEY": api.E2BKey(token.Token), "E2B_API_URL": base, "E2B_SANDBOX_URL": base, "E2B_VOLUME_API_URL": base,
		"E2B_DOMAIN": "localhost", // so that a client which misses the others sends the key nowhere else
	}
	if asJSON {
		return common.PrintJSON(a.stdout, env)
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		value := env[name]
		if strings.Trim(strings.ToLower(value), "abcdefghijklmnopqrstuvwxyz0123456789_-.:/") != "" {
			value = shellQuote(value)
		}
		if _, err := fmt.Fprintf(a.stdout, "export %s=%s\n", name, value); err != nil {
			return err
		}
	}
	return nil
}

// serverURL returns where a client reaches the server over HTTP.
func (a *app) serverURL() (*url.URL, error) {
	address := os.Getenv("SANDLOT_URL")
	if !a.remote() {
		path, err := a.dataPath()
		if err != nil {
			return nil, err
		}
		dir, err := datadir.Open(path)
		if err != nil {
			return nil, err
		}
		text, _ := os.ReadFile(dir.URLFile())
		address = strings.TrimSpace(string(text))
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("E2B's clients need a server with a port: start `sandlot serve`, or set SANDLOT_URL")
	}
	if net.ParseIP(u.Hostname()).IsUnspecified() {
		u.Host = net.JoinHostPort("127.0.0.1", u.Port())
	}
	return u, nil
}
