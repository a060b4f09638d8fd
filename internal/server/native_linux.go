package server

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/bucket"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/native"
	"github.com/sandlot/sandlot/internal/process"
	"github.com/sandlot/sandlot/internal/sandbox"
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
	opts := native.Options{Dir: dir, Installation: installation, Toolchains: c.HostImage.Folders, Path: c.HostImage.Path, Volumes: volume.Options{Kind: volume.Kind(c.Volumes.Kind), Dir: c.Volumes.Dir}}
	for _, secret := range []string{c.File, c.TLS.KeyFile, c.Secrets.KeyFile, c.Volumes.Dir} {
		if secret != "" {
			opts.Secrets = append(opts.Secrets, secret)
		}
	}
	return opts
}

// checkBuckets is the doctor's finding on whether buckets can be mounted.
func checkBuckets(c config.Mounts) api.Check {
	rclone, err := bucket.Find(c.Rclone)
	check := sandbox.Finding("buckets", "they are mounted with "+rclone, cmp.Or(err, native.FUSE().Require("mounting a bucket")), "")
	check.Required = false
	return check
}

// checkNoOthersInstances keeps a server from taking instances that its driver can't see for ended.
func checkNoOthersInstances(chosen, dir string) error {
	for name, instances := range map[string]string{native.Name: filepath.Join(dir, "instances"), process.Name: process.InstancesDir(dir)} {
		if left, _ := os.ReadDir(instances); name != chosen && len(left) > 0 {
			return fmt.Errorf("the %s driver still has instances in %s; serve with --driver %[1]s and stop its sandboxes first, or use another data folder", name, dir)
		}
	}
	return nil
}
