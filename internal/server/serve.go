package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/rest"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	sweepInterval = time.Minute
	idleExit      = 3 * time.Second
	// shutdownGrace lets short calls finish. Streams are then cut, and their clients resume them.
	shutdownGrace = 500 * time.Millisecond
)

func serve(ctx context.Context, o Options, dir datadir.Dir, s *services) error {
	socket, err := dir.Listen()
	if err != nil {
		return err
	}
	defer socket.Close()
	requests, cutRequests := context.WithCancel(context.Background())
	defer cutRequests()
	var clients clientCount
	newServer := func() *http.Server {
		return &http.Server{
			BaseContext:       func(net.Listener) context.Context { return requests },
			ConnState:         clients.track,
			ReadHeaderTimeout: 10 * time.Second,
			IdleTimeout:       2 * time.Minute,
			MaxHeaderBytes:    64 << 10,
			ErrorLog:          slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
		}
	}

	listeners, url := []net.Listener{socket}, "unix://"+dir.Path()
	var own netip.AddrPort
	if o.Shared {
		previews := newServer()
		defer previews.Close()
		if own, err = s.servePreviewsAlone(ctx, previews); err != nil {
			return err
		}
	} else {
		var tcp net.Listener
		if tcp, url, err = listen(o.Config, o.Log); err != nil {
			return err
		}
		defer tcp.Close()
		listeners, own = append(listeners, tcp), tcp.Addr().(*net.TCPAddr).AddrPort()
		s.servePreviews(own.Port())
	}
	if err := writeLine(dir.URLFile(), url); err != nil {
		return err
	}
	addresses := []netip.AddrPort{own}
	if s.db.Replicated() {
		addresses, s.Webhooks.AwaitTurn = append(addresses, s.node.Listener()), s.node.AwaitLead
	}
	s.Webhooks.Start(addresses...)
	for _, tell := range s.listening {
		tell(url, addresses)
	}
	server := newServer()
	server.Handler = rest.New(s.Services)
	for _, door := range s.doors {
		server.Handler = door(server.Handler)
	}
	var expelled <-chan struct{}
	if s.node != nil {
		expelled = s.node.Expelled()
	}
	if s.db.Replicated() {
		s.node.Serve(server.Handler)
		server.Handler = s.node.Route(s.locate, server.Handler)
	}

	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	failed := make(chan error, len(listeners))
	for _, listener := range listeners {
		background.Go(func() { failed <- server.Serve(listener) })
	}
	if o.Housekeeper != nil {
		o.Housekeeper(s.sweep)
	} else {
		background.Go(func() { keepHouse(ctx, s) })
	}
	background.Go(func() { s.Conversations.Expire(ctx) })
	background.Go(func() { s.e2b.Rentals.Run(ctx) })
	if o.Shared {
		background.Go(func() {
			awaitIdle(ctx, func() bool { return clients.seen() || s.busy() })
			stop()
		})
	}
	o.Log.Info("serving", "url", url, "data", dir.Path(), "version", s.Version)
	if o.Ready != nil {
		o.Ready(url, s.firstLink(ctx))
	}

	select {
	case err = <-failed:
	case <-expelled:
		server.Close()
		s.node.Shut()
		return store.ErrExpelled
	case <-ctx.Done():
	}
	o.Log.Info("exiting", "stop_sandboxes", o.StopOnExit)
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	var draining sync.WaitGroup
	if s.node != nil {
		draining.Go(func() { s.node.Drain(grace) })
	}
	_ = server.Shutdown(grace)
	server.Close()
	draining.Wait()
	return err
}

func listen(c config.Config, log *slog.Logger) (listener net.Listener, url string, err error) {
	var certificate tls.Certificate
	if c.TLS.CertFile != "" {
		if certificate, err = tls.LoadX509KeyPair(c.TLS.CertFile, c.TLS.KeyFile); err != nil {
			return nil, "", fmt.Errorf("tls: %w", err)
		}
	}
	if listener, err = net.Listen("tcp", c.Listen); err != nil {
		return nil, "", err
	}
	address := listener.Addr().(*net.TCPAddr)
	if c.TLS.CertFile != "" {
		return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https://" + address.String(), nil
	}
	if !address.IP.IsLoopback() {
		log.Warn("tokens cross the network in the clear; set cert_file and key_file under [tls], or put a TLS proxy in front", "listen", address)
	}
	return listener, "http://" + address.String(), nil
}

func keepHouse(ctx context.Context, s *services) {
	for now, ticks := time.Now(), time.Tick(sweepInterval); ; {
		if err := s.sweep(ctx, now); err != nil && ctx.Err() == nil {
			s.Log.Warn("housekeeping needs another attempt", "error", err)
		}
		select {
		case now = <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// awaitIdle returns once active has been false for idleExit, or ctx ends.
func awaitIdle(ctx context.Context, active func() bool) {
	for since, ticks := time.Now(), time.Tick(idleExit/6); time.Since(since) < idleExit; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		if active() {
			since = time.Now()
		}
	}
}

// clientCount follows the server's connections.
type clientCount struct {
	open   atomic.Int64
	recent atomic.Bool
}

func (c *clientCount) track(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		c.open.Add(1)
		c.recent.Store(true)
	case http.StateClosed, http.StateHijacked: // a WebSocket's command keeps the server busy anyway
		c.open.Add(-1)
	}
}

// seen reports whether there is a client, or has been one since the last call.
func (c *clientCount) seen() bool { return c.recent.Swap(false) || c.open.Load() > 0 }
