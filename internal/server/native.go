package server

import (
	"context"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/native"
	"github.com/sandlot/sandlot/internal/volume"
)

func openNativeDriver(_ context.Context, env driverEnv) (driver.Driver, error) {
	return native.New(nativeOptions(env.config, env.dir, env.installation))
}

func examineNativeDriver(ctx context.Context, c config.Config, dir string) []api.Check {
	opts := nativeOptions(c, dir, "")
	if chosen, bound := volume.Chosen(c.Data); bound {
		opts.Volumes.Kind = chosen.Kind
	}
	return append(native.Doctor(ctx, opts), checkBuckets(c.Mounts), checkBrowser(c.Browser))
}

func nativeOptions(c config.Config, dir, installation string) native.Options {
	opts := native.Options{Dir: dir, Installation: installation, Toolchains: c.HostImage.Folders, Path: c.HostImage.Path, Volumes: c.Volumes.Options()}
	for _, secret := range []string{c.File, c.TLS.KeyFile, c.Secrets.KeyFile, c.Volumes.Dir} {
		if secret != "" {
			opts.Secrets = append(opts.Secrets, secret)
		}
	}
	return opts
}
