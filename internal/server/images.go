package server

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/netip"
	"os"

	"github.com/sandlot/sandlot/internal/docker"
	"github.com/sandlot/sandlot/internal/image"
	"github.com/sandlot/sandlot/internal/image/layer"
	"github.com/sandlot/sandlot/internal/image/registry"
	"github.com/sandlot/sandlot/internal/netclass"
)

func (s *services) addImages() error {
	c := s.config.Images
	roots, err := registryRoots(c.CAFiles)
	if err != nil {
		return fmt.Errorf("images.ca_files: %w", err)
	}
	layers, err := layer.Open(s.dir.Path("images"), layer.Limits{MaxBytes: c.MaxSizeMB << 20, MinFreeBytes: s.config.Limits.MinFreeMB << 20})
	if err != nil {
		return fmt.Errorf("opening the images: %w", err)
	}
	switch s.layers = layers; {
	case !s.driver.Capabilities().Replicas.OK:
	case s.config.Database != "":
		layers.Share(s.blobs)
	default:
		layers.Inherit(s.blobs)
	}
	s.Images, err = image.New(context.Background(), image.Options{
		DB: s.db, Sandboxes: s.Sandboxes, Policy: s.Policy, Driver: s.driver, Layers: layers, Log: s.Log,
		Default: c.Default, AutoPull: c.AutoPull, SharedRegistries: c.SharedRegistries,
		Registries: registry.Options{Policy: netclass.Policy{Open: c.AllowPrivate}, Insecure: c.InsecureRegistries, Roots: roots, HubMirror: c.HubMirror},
	})
	if err != nil {
		return err
	}
	s.Sandboxes.Extend(s.Images.Extension())
	s.listening = append(s.listening, func(_ string, own []netip.AddrPort) { s.Images.Avoid(own) })
	s.sweeps = append(s.sweeps, s.Images.Sweep)
	if d, ok := s.driver.(*docker.Driver); ok { // which has copies of them
		s.sweeps = append(s.sweeps, d.Sweep)
	}
	return nil
}

// registryRoots returns the system's roots with those in files, or nil if there are no files.
func registryRoots(files []string) (roots *x509.CertPool, err error) {
	if len(files) == 0 {
		return nil, nil
	}
	if roots, err = x509.SystemCertPool(); err != nil {
		return nil, err
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if !roots.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no certificate in PEM", file)
		}
	}
	return roots, nil
}
