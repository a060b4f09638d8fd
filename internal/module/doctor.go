package module

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/module/host"
)

// Doctor reports whether a module can run sandboxes. It makes no machine.
func Doctor(ctx context.Context, opts host.Options) []api.Check {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	m, err := host.Start(ctx, opts)
	if err != nil {
		return []api.Check{required("module", "", err)}
	}
	defer m.Close()
	described := m.Description()
	guests, err := findGuests(opts)
	checks := []api.Check{
		required("module", fmt.Sprintf("%s, with the workspace at %s", strings.Join(m.Command(), " "), described.Folder), checkNetwork(described, opts.Module)),
		required("guest", "for "+strings.Join(slices.Sorted(maps.Keys(guests)), " and "), err),
		required("provider", "it answers, and takes the credentials", m.Call(ctx, module.MethodList, struct{}{}, &module.Listing{})),
	}
	caps := Capabilities(described, opts.Module)
	lifetime := driver.Supported()
	if caps.MaxLifetime > 0 {
		lifetime = driver.Support{Why: fmt.Sprintf("a sandbox is stopped %.0f minutes after each start, with its files kept; "+
			"if your plan allows more, set lifetime_ms under [modules.%s]", caps.MaxLifetime.Minutes(), described.ID)}
	}
	return append(checks,
		optional("isolation", "each sandbox has a machine of its own", caps.Isolation),
		optional("network policy", "the provider lets nothing out but through the server", caps.NetworkPolicy),
		optional("pause", "the provider suspends the machine", caps.Pause),
		optional("unlimited lifetime", "the provider sets no timeout", lifetime),
	)
}

func required(name, detail string, err error) api.Check {
	if err != nil {
		detail = err.Error()
	}
	return api.Check{Name: name, Required: true, OK: err == nil, Detail: detail}
}

func optional(name, detail string, s driver.Support) api.Check {
	if !s.OK {
		detail = s.Why
	}
	return api.Check{Name: name, OK: s.OK, Detail: detail}
}
