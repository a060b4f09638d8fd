package server

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/docker"
	"github.com/sandlot/sandlot/internal/docker/engine"
	"github.com/sandlot/sandlot/internal/image/oci"
)

func openDockerDriver(ctx context.Context, env driverEnv) (driver.Driver, error) {
	opts := dockerOptions(env.config, env.dir)
	opts.Installation, opts.Blobs = env.installation, env.blobs
	return docker.New(ctx, opts)
}

func examineDockerDriver(ctx context.Context, c config.Config, dir string) []api.Check {
	return docker.Doctor(ctx, dockerOptions(c, dir))
}

func dockerOptions(c config.Config, dir string) docker.Options {
	d := c.Docker
	opts := docker.Options{
		Engine: engine.Settings{Host: d.Host, Context: d.Context, CertPath: d.CertPath},
		Record: filepath.Join(dir, "docker-engine"), Scratch: dir,
		Image: d.Image, Guest: d.Guest, Runtime: d.Runtime, HardenedRuntime: d.HardenedRuntime,
	}
	// The server pulls from those for which it has credentials, or a mirror, that the engine lacks.
	servers := slices.Clone(c.Images.SharedRegistries)
	if c.Images.HubMirror != "" {
		servers = append(servers, oci.DockerHub)
	}
	among := func(hosts []string, registry string) bool {
		return slices.ContainsFunc(hosts, func(host string) bool { return host == "*" || oci.CanonicalRegistry(host) == registry })
	}
	opts.MayPull = func(registry string) bool {
		return c.Images.AutoPull && among(d.Registries, registry) && !among(servers, registry)
	}
	return opts
}
