package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/wire"
)

// Doctor reports what a driver with these options could enforce. It pulls nothing, and tries a
// container that belongs to no installation.
func Doctor(ctx context.Context, opts Options) []api.Check {
	opts.Installation = "doctor-" + ident.New()
	d, err := reach(ctx, opts)
	if err != nil {
		return []api.Check{required("engine", "", err)}
	}
	defer d.Close()
	checks := []api.Check{
		required("engine", fmt.Sprintf("Docker %s on linux/%s, API %s, at %v", d.info.ServerVersion, d.arch(), d.engine.ClientVersion(), d.endpoint), nil),
		required("runtime", d.runtimeOf(driver.Spec{}), d.checkRuntime(opts.Runtime)),
	}
	if err := d.findGuest(); err != nil {
		return append(checks, required("guest", "", err))
	}
	checks = append(checks, required("guest", d.guest.program.Name(), nil))
	if checks[1].OK {
		checks = append(checks, d.trial(ctx)...)
	}
	return append(checks, d.checkImage(ctx), d.checkConnection(),
		optional("cpu limit", "enforced by the engine", d.caps.CPULimit),
		optional("memory limit", "enforced by the engine", d.caps.MemoryLimit),
		optional("pids limit", "enforced by the engine", d.caps.PIDLimit),
		optional("disk limit", "", d.caps.DiskLimit),
		optional("hardened mode", "under "+d.runtimeOf(driver.Spec{Hardened: true}), d.caps.Hardening),
	)
}

func required(name, detail string, fault error) api.Check {
	support := driver.Supported()
	if fault != nil {
		support = driver.Support{Why: fault.Error()}
	}
	check := optional(name, detail, support)
	check.Required = true
	return check
}

// optional takes what follows the last semicolon of a reason for its cure.
func optional(name, detail string, support driver.Support) api.Check {
	if support.OK {
		return api.Check{Name: name, OK: true, Detail: detail}
	}
	check := api.Check{Name: name, Detail: support.Why}
	if i := strings.LastIndex(support.Why, "; "); i >= 0 && i+2 < len(support.Why) {
		check.Detail, check.Fix = support.Why[:i], strings.ToUpper(support.Why[i+2:i+3])+support.Why[i+3:]+"."
	}
	return check
}

// trial starts a guest, and asks it how it gets hold of outgoing connections.
func (d *Driver) trial(ctx context.Context) []api.Check {
	defer d.engine.VolumeRemove(context.WithoutCancel(ctx), d.guest.name, client.VolumeRemoveOptions{}) //nolint:errcheck // it may never have been made

	var mode wire.EgressMode
	err := d.ask(ctx, wire.OpEgressMode, &mode)
	trial := required("sandbox", "a trial container started, and its guest answered", err)
	if err != nil {
		return []api.Check{trial}
	}
	return []api.Check{trial, optional("egress", "every program's TCP and DNS are redirected to the server",
		driver.Support{OK: mode.Proxy == "", Why: "only for programs that honour HTTPS_PROXY: " + strings.ReplaceAll(mode.Why, ";", ",")})}
}

func (d *Driver) checkImage(ctx context.Context) api.Check {
	name := d.opts.Image
	presence, err := d.FindImage(ctx, name)
	if presence == driver.ImagePullable {
		name += ", which the engine will pull at the first start"
	}
	absent := cmp.Or(err, errors.New("the engine doesn't have "+name+", and may not pull it; pull it, or set docker.image"))
	return optional("default image", name, driver.Support{OK: presence != driver.ImageAbsent, Why: absent.Error()})
}

func (d *Driver) checkConnection() api.Check {
	if d.endpoint.TLS != nil {
		return optional("connection", "TLS", driver.Support{OK: !d.endpoint.TLS.InsecureSkipVerify,
			Why: "the engine's certificate isn't verified; make the context again, without skip-tls-verify"})
	}
	address, err := url.Parse(d.endpoint.Host)
	local := err != nil || address.Scheme != "tcp" || address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	return optional("connection", "within this machine", driver.Support{OK: local,
		Why: "commands and files cross the network in the clear; serve the engine's API over TLS, and set docker.cert_path"})
}
