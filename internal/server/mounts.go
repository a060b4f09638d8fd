package server

import (
	"bytes"
	"context"
	"crypto/x509"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/sandlot/sandlot/internal/bucket"
	"github.com/sandlot/sandlot/internal/mount"
	"github.com/sandlot/sandlot/internal/store"
)

func (s *services) addMounts() error {
	c := s.config.Mounts
	key, err := sealingKey(s.config, s.dir)
	if err != nil {
		return err
	}
	network := bucket.Network{Open: c.AllowPrivate}
	for _, path := range c.CAFiles {
		text, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("mounts.ca_files: %w", err)
		}
		if text = bytes.TrimPrefix(text, []byte("\uFEFF")); !x509.NewCertPool().AppendCertsFromPEM(text) {
			return fmt.Errorf("mounts.ca_files: %s holds no certificate in PEM", path)
		}
		network.Roots = append(append(network.Roots, text...), '\n')
	}
	s.Mounts = mount.New(mount.Options{
		DB: s.db, Driver: s.driver, Sandboxes: s.Sandboxes, Key: key, Log: s.Log,
		Secret: func(ctx context.Context, user store.Scope, name, host string, port uint16) (string, error) {
			return s.Secrets.Value(ctx, user, name, host, port) // a service that is added later, as is the next
		},
		Permit: func(ctx context.Context, sb store.Sandbox, host string, port uint16) error {
			return s.Egress.Permit(ctx, sb, host, port)
		},
		AwaitRefusal: func(ctx context.Context, sb store.Sandbox, host string, port uint16) error {
			return s.Egress.AwaitRefusal(ctx, sb, host, port)
		},
		Dir: s.dir.Path("buckets"), Rclone: c.Rclone, Network: network, CacheMB: c.CacheMB, FolderMB: c.FolderMB,
		Patience: time.Duration(c.FlushTimeoutMS) * time.Millisecond,
	})
	s.Sandboxes.Extend(s.Mounts.Extension())
	s.listening = append(s.listening, func(_ string, own []netip.AddrPort) { s.Mounts.Shun(own) })
	s.sweeps, s.closers = append(s.sweeps, s.Mounts.Sweep), append(s.closers, s.Mounts.Close)
	return nil
}
