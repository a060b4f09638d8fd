package server

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/sandlot/sandlot/internal/console"
	"github.com/sandlot/sandlot/internal/platform"
	"github.com/sandlot/sandlot/internal/preview"
	"github.com/sandlot/sandlot/internal/preview/door"
)

func (s *services) addPreviews() error {
	key, err := sealingKey(s.config, s.dir)
	if err != nil {
		return err
	}
	c := s.config.Previews
	s.Previews = preview.New(preview.Options{
		DB: s.db, Sandboxes: s.Sandboxes, Key: key,
		AllowPublic: c.AllowPublic, Wait: time.Duration(c.WaitMS) * time.Millisecond, MaxConnections: c.MaxConnections,
	})
	s.sweeps = append(s.sweeps, s.Previews.Sweep)
	return nil
}

// servePreviews puts their door on the API's own port.
func (s *services) servePreviews(port uint16) {
	c := s.config.Previews
	site := preview.Site{Scheme: c.Scheme, Domain: c.Parent(), Port: c.Port}
	if c.Scheme == "" {
		if site.Scheme = "http"; s.config.TLS.CertFile != "" {
			site.Scheme = "https"
		}
		if c.Port == 0 {
			site.Port = int(port)
		}
	}
	s.Previews.ServedAt(func() (preview.Site, error) { return site, nil })
	s.doors = append(s.doors, func(next http.Handler) http.Handler {
		return &door.Door{Previews: s.Previews, Site: site, Log: s.Log, Next: next}
	})
	s.serveE2B(site)
	s.doors = append(s.doors, func(next http.Handler) http.Handler { return console.Guard(site.Has, next) })
}

// servePreviewsAlone is for a server whose API has no port. They get one of their own on loopback,
// which takes no connection until there is a preview, and which the next such server tries to keep.
func (s *services) servePreviewsAlone(ctx context.Context, server *http.Server) (netip.AddrPort, error) {
	line, _ := readLine(s.dir.Path(previewPortFile))
	last, _ := strconv.ParseUint(line, 10, 16)
	// Its address is known from the start as one of the server's own, which sandboxes may not reach.
	socket, address, err := platform.ReservePort(uint16(last))
	if err != nil {
		return address, fmt.Errorf("reserving a port for previews: %w", err)
	}
	s.closers = append(s.closers, func() { socket.Close() })
	site := preview.Site{Scheme: "http", Domain: "localhost", Port: int(address.Port())}
	server.Handler = &door.Door{Previews: s.Previews, Site: site, Log: s.Log, Next: http.NotFoundHandler()}
	open := sync.OnceValues(func() (preview.Site, error) {
		listener, err := socket.Listen()
		if err != nil {
			return site, fmt.Errorf("listening for previews on %s: %w", address, err)
		}
		go server.Serve(listener) //nolint:errcheck // it ends when the server is closed
		return site, writeLine(s.dir.Path(previewPortFile), strconv.Itoa(site.Port))
	})
	s.Previews.ServedAt(open)
	needed, err := s.db.HasPreviews(ctx)
	if needed {
		_, err = open()
	}
	return address, err
}

const previewPortFile = "previews.port"
