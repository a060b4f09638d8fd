package server

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"sync"

	"github.com/sandlot/sandlot/internal/pool"
	"github.com/sandlot/sandlot/internal/sandbox"
)

// addPool runs one even of size 0, which discards what an earlier server's left.
func (s *services) addPool() error {
	size := s.config.Pool.Size
	warm := pool.New(pool.Options{Size: size, DB: s.db, Driver: s.driver, Log: s.Log, Server: s.epoch, Boot: s.Sandboxes.BootSpare})
	if caps := s.driver.Capabilities(); size > 0 {
		if caps.MaxLifetime != 0 {
			return fmt.Errorf("pool.size: the %s driver's instances last only %v, which waiting in a pool would use up; set it to 0", s.driver.Name(), caps.MaxLifetime)
		}
		image := cmp.Or(s.config.Images.Default, caps.DefaultImage)
		s.Sandboxes.KeepWarm(sandbox.Warmth{Pool: warm, Image: image, Content: s.Images.Content})
	}
	s.Metrics.WatchPool(warm.Ready)

	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	s.listening = append(s.listening, func(string, []netip.AddrPort) { running.Go(func() { warm.Run(ctx) }) })
	s.closers = append(s.closers, func() {
		stop()
		running.Wait()
	})
	return nil
}
