package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/store"
)

// driverKind is how the server gets one kind of driver. Each has a file of its own.
type driverKind struct {
	open func(ctx context.Context, env driverEnv) (driver.Driver, error)
	// examine returns the checks of `doctor`. It may run beside a server, and dir is a folder to try things in.
	examine func(ctx context.Context, c config.Config, dir string) []api.Check
}

// driverEnv is what a driver may use of the server.
type driverEnv struct {
	config       config.Config
	dir          string // the data folder
	installation string
	db           *store.DB
	blobs        blob.Store
	key          *seal.Key
	log          *slog.Logger
}

// driverKinds returns the drivers that are built in.
func driverKinds() map[string]driverKind {
	kinds := map[string]driverKind{
		"docker":     {openDockerDriver, examineDockerDriver},
		"native":     {openNativeDriver, examineNativeDriver},
		"process":    {openProcessDriver, examineProcessDriver},
		"kubernetes": {openKubernetesDriver, examineKubernetesDriver},
	}
	return kinds
}

// chosenKind returns the one that the settings name. No driver ever stands in for another.
func chosenKind(c config.Config) (driverKind, error) {
	if kind, ok := driverKinds()[c.Driver]; ok {
		return kind, nil
	}
	builtIn, modules := Drivers(c)
	if !slices.Contains(modules, c.Driver) {
		return driverKind{}, fmt.Errorf("there is no driver %q; choose from %s, or put its module, sandlot-driver-NAME, on the PATH",
			c.Driver, strings.Join(slices.Concat(builtIn, modules), ", "))
	}
	return driverKind{openModuleDriver, examineModuleDriver}, nil
}

func openDriver(ctx context.Context, env driverEnv) (driver.Driver, error) {
	kind, err := chosenKind(env.config)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkNoOthersInstances(env.config.Driver, env.dir), checkNoOtherModulesInstances(ctx, env), checkNoOthersRecords(ctx, env)); err != nil {
		return nil, err
	}
	d, err := kind.open(ctx, env)
	if err != nil {
		return nil, err
	}
	if err := checkSettings(env.config, d.Capabilities()); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// checkSettings refuses those that turn on what the driver lacks.
func checkSettings(c config.Config, caps driver.Capabilities) (err error) {
	if c.Sandbox.AllowRoot {
		err = caps.Root.Require("allow_root")
	}
	if c.Browser.Enabled && !caps.HostMounts.OK {
		err = cmp.Or(err, fmt.Errorf("browser.enabled: the browser is this machine's Chromium, which the %s driver can't run; turn it off, or use the native driver", c.Driver))
	}
	return err
}

// checkNoOthersRecords is checkNoOthersInstances for the drivers that keep none in the data folder.
func checkNoOthersRecords(ctx context.Context, env driverEnv) error {
	tended, err := env.db.TendedSandboxes(ctx)
	for _, sb := range tended {
		if other := sb.Settings.Driver; sb.Instance != "" && other != env.config.Driver {
			return fmt.Errorf("the %s driver still has an instance of sandbox %s; serve with --driver %[1]s and stop its sandboxes first", other, sb.ID)
		}
	}
	return err
}

// Doctor reports what a server with these settings could enforce on this host.
func Doctor(ctx context.Context, c config.Config) api.Report {
	kind, err := chosenKind(c)
	if err != nil {
		return api.Report{Checks: []api.Check{{Name: "driver", Required: true, Detail: err.Error()}}}
	}
	folder := api.Check{Name: "data folder", Required: true, OK: true, Detail: c.Data}
	trial := os.TempDir()
	if dir, err := datadir.Open(c.Data); err == nil {
		trial = dir.Path() // its file system decides what volumes can do
	} else {
		folder.OK, folder.Detail, folder.Fix = false, err.Error(), "Choose another with SANDLOT_DATA or --data."
	}
	checks := append(kind.examine(ctx, c, trial), folder)
	return api.Report{Checks: checks, OK: !slices.ContainsFunc(checks, func(check api.Check) bool { return check.Required && !check.OK })}
}
