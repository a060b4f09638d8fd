package server

import (
	"context"
	"runtime"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/e2b"
	"github.com/sandlot/sandlot/internal/e2b/control"
	"github.com/sandlot/sandlot/internal/e2b/envd"
	"github.com/sandlot/sandlot/internal/e2b/interpreter"
	"github.com/sandlot/sandlot/internal/e2b/rental"
	"github.com/sandlot/sandlot/internal/e2b/volumes"
	"github.com/sandlot/sandlot/internal/platform"
	"github.com/sandlot/sandlot/internal/preview"
)

func (s *services) addE2B() error {
	key, err := sealingKey(s.config, s.dir)
	if err != nil {
		return err
	}
	rentals, err := rental.New(context.Background(), rental.Options{
		DB: s.db, Sandboxes: s.Sandboxes, Commands: s.Commands, Checkpoints: s.Checkpoints, Images: s.Images, Previews: s.Previews, Key: key, Log: s.Log,
		Capabilities: s.driver.Capabilities(), MaxTimeout: time.Duration(s.config.Limits.MaxLifetimeMS) * time.Millisecond, Host: hostResources(s.dir.Path()),
	})
	if err != nil {
		return err
	}
	s.Secrets.Supply(rentals)
	s.sweeps = append(s.sweeps, rentals.Sweep)
	s.e2b = &e2b.Door{Auth: s.Auth, Rentals: rentals, Metrics: s.Metrics, Log: s.Log}
	control.Add(s.e2b, control.Services{Keys: s.Keys, Volumes: &volumes.Service{
		DB: s.db, Mounts: s.Mounts, Scopes: s.Scopes, Sandboxes: s.Sandboxes, Files: s.Files, Key: key, Image: s.driver.Capabilities().DefaultImage,
	}})
	envd.Add(s.e2b, envd.Services{Sandboxes: s.Sandboxes, Scopes: s.Scopes, Commands: s.Commands, Files: s.Files})
	interpreter.New(s.Sandboxes, s.Commands).Add(s.e2b)
	return s.addTemplates(key)
}

// serveE2B opens the door, which needs a port. It goes before that of previews, whose hosts it shares.
func (s *services) serveE2B(site preview.Site) {
	s.e2b.Site = site
	s.doors = append(s.doors, s.e2b.Before)
}

// hostResources returns the machine's processors and memory, and the size of a folder's file system.
func hostResources(dir string) api.Resources {
	disk, _ := platform.DiskSpace(dir) // what is unknown is shown as 0
	return api.Resources{CPUs: float64(runtime.NumCPU()), MemoryMB: platform.Memory() >> 20, DiskMB: disk.Total >> 20}
}
