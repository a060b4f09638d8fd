package module

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/module/host"
	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/tenant/dial"
	"github.com/sandlot/sandlot/internal/tenant/program"
)

// runFolder is the same for each guest of a machine, which is how one finds the last and ends it.
const runFolder = "run"

// outward reaches a provider as its module does, through any proxy that the environment names.
var outward = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}}

// findGuests returns each that there is. Only a machine can tell which it needs.
func findGuests(opts host.Options) (map[string]module.Program, error) {
	guests := map[string]module.Program{}
	var missing error
	for _, architecture := range []string{"x86_64", "aarch64"} {
		path, err := program.Find(opts.Guest, architecture)
		if err != nil {
			missing = cmp.Or(missing, err)
			continue
		}
		if caveat := program.Caveat(path); caveat != "" {
			opts.Log.Warn(caveat)
		}
		sum, err := checksum(path)
		if err != nil {
			return nil, err
		}
		guests[architecture] = module.Program{Path: path, SHA256: sum}
	}
	if len(guests) == 0 {
		return nil, missing
	}
	return guests, nil
}

func checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// gate leads to an instance's guest.
type gate func(context.Context) (net.Conn, error)

// open returns the gate of the instance on a machine.
func (d *Driver) open(ctx context.Context, instance string, o module.Open) (gate, error) {
	timeout := askTimeout
	if o.Wake {
		timeout = changeTimeout
	}
	o.Terms = d.terms
	var at module.Endpoint
	if err := d.call(ctx, timeout, module.MethodOpen, o, &at); err != nil {
		return nil, err
	}
	endpoint := dial.Endpoint{URL: at.URL, Header: http.Header{}, Client: outward}
	for name, value := range at.Headers {
		endpoint.Header.Set(name, value)
	}
	return func(ctx context.Context) (net.Conn, error) {
		return dial.WebSocket(ctx, endpoint, d.opts.Keys, instance)
	}, nil
}

// wake has a machine run, and returns once its guest answers. A new guest is started if there is one to start.
func (d *Driver) wake(ctx context.Context, binding, instance string, guest *module.Guest) (gate, error) {
	g, err := d.open(ctx, instance, module.Open{Binding: binding, Wake: true, Guest: guest})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := dial.Await(ctx, g); err != nil {
		return nil, fmt.Errorf("the guest can't be reached where the module %s says that it is: %w", d.name, err)
	}
	return g, nil
}

// guest returns how to start an instance's.
func (d *Driver) guest(instance string, awaitVolume bool) *module.Guest {
	orders := d.orders(instance)
	orders.AwaitVolume = awaitVolume
	return d.under(orders)
}

// orders give a guest its own key, and nothing else of the server's.
func (d *Driver) orders(instance string) tenant.Orders {
	described := d.module.Description()
	orders := tenant.Orders{
		Instance: instance, Hosted: true, Proxy: true, Workspace: described.Folder, Home: "home", Run: runFolder,
		Listen: cmp.Or(described.Listen, ":"+strconv.Itoa(d.terms.Port)), Key: d.opts.Keys.GuestKey(instance),
	}
	if d.can.Isolation.OK { // or else the account's home is somebody's real one, which a restore would empty
		orders.Home = tenant.OwnHome
	}
	return orders
}

func (d *Driver) under(orders tenant.Orders) *module.Guest {
	return &module.Guest{Programs: d.guests, Args: tenant.Args(tenant.Start), Orders: orders.Encode()}
}

// use calls fn with a connection, which fn closes.
func (g gate) use(ctx context.Context, fn func(net.Conn) error) error {
	dialling, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	conn, err := g(dialling)
	if err != nil {
		return err
	}
	return fn(conn)
}
