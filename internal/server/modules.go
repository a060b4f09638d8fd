package server

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/module"
	"github.com/sandlot/sandlot/internal/module/host"
	"github.com/sandlot/sandlot/internal/tenant/channel"
)

// Drivers lists those that these settings can name: the ones that are built in, and the modules.
func Drivers(c config.Config) (builtIn, modules []string) {
	own := driverKinds()
	modules = slices.Concat(host.Installed(), slices.Collect(maps.Keys(c.Modules)))
	modules = slices.DeleteFunc(modules, func(name string) bool { return own[name].open != nil })
	slices.Sort(modules)
	return slices.Sorted(maps.Keys(own)), slices.Compact(modules)
}

// ModuleOptions says how to run a module. Like every path in the settings, its arguments start at their folder.
func ModuleOptions(c config.Config, name string, log *slog.Logger) host.Options {
	opts := host.Options{Module: c.Modules.Of(name), Name: name, Installation: "nobody", StateDir: filepath.Join(c.Data, "modules", name), Log: log}
	opts.StateDir, _ = filepath.Abs(opts.StateDir) // the data folder couldn't be opened either
	if c.File != "" {
		opts.Dir = filepath.Dir(c.File)
	}
	return opts
}

func openModuleDriver(ctx context.Context, env driverEnv) (driver.Driver, error) {
	opts := ModuleOptions(env.config, env.config.Driver, env.log)
	opts.Installation = env.installation
	d, err := module.Open(ctx, module.Options{
		Options: opts, DB: env.db, Blobs: env.blobs, Keys: channel.Keyring(env.key.DeriveAll(channel.Purpose)), Locks: env.db.Locks("machine"),
	})
	if err != nil {
		return nil, err
	}
	if isolation := d.Capabilities().Isolation; !isolation.OK {
		env.log.Warn("sandboxes aren't isolated: " + isolation.Why)
	}
	return d, nil
}

// checkNoOtherModulesInstances keeps a server from leaving machines to run at a provider.
func checkNoOtherModulesInstances(ctx context.Context, env driverEnv) error {
	busy, err := env.db.BusyDrivers(ctx)
	for _, name := range busy {
		if name != env.config.Driver {
			return fmt.Errorf("the module %s still has instances; serve with --driver %[1]s and stop its sandboxes first", name)
		}
	}
	return err
}

func examineModuleDriver(ctx context.Context, c config.Config, _ string) []api.Check {
	return module.Doctor(ctx, ModuleOptions(c, c.Driver, slog.New(slog.DiscardHandler)))
}
