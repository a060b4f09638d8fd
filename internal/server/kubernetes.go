package server

import (
	"context"
	"crypto/rand"
	"log/slog"
	"path/filepath"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/kube"
	"github.com/sandlot/sandlot/internal/tenant/channel"
)

func openKubernetesDriver(ctx context.Context, env driverEnv) (driver.Driver, error) {
	return kube.New(ctx, kube.Options{
		Kubernetes: env.config.Kubernetes, Installation: env.installation, AllowRoot: env.config.Sandbox.AllowRoot, AutoPull: env.config.Images.AutoPull,
		SiteFile: filepath.Join(env.dir, "kubernetes-namespace"), Keys: channel.Keyring(env.key.DeriveAll(channel.Purpose)), Blobs: env.blobs, Log: env.log,
	})
}

func examineKubernetesDriver(ctx context.Context, c config.Config, _ string) []api.Check {
	return kube.Doctor(ctx, kube.Options{
		Kubernetes: c.Kubernetes, AllowRoot: c.Sandbox.AllowRoot, Keys: channel.Keyring{[]byte(rand.Text())}, Log: slog.Default(),
	})
}
