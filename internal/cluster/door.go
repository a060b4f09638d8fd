package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	dialTimeout = 5 * time.Second
	idleTimeout = time.Minute
)

// quiet takes what net/http has to say of failed handshakes and cut streams, which are routine here.
var quiet = log.New(io.Discard, "", 0)

// door is where the other replicas connect.
type door struct {
	server  *http.Server
	address netip.AddrPort
	calls   sync.Map // an operation's name to its Answerer

	opened  chan struct{} // closed once handler is set
	handler http.Handler
	life    context.Context // ends at Shut
	end     context.CancelFunc
}

// open begins to listen, and works out the address that the others are told.
func (n *Node) open(ctx context.Context) error {
	facing, err := n.db.LocalAddress(ctx)
	if err != nil {
		return err
	}
	host, port := splitOptionalPort(n.opts.Advertise)
	listen := net.JoinHostPort(facing.String(), "0")
	if host != "" {
		listen = ":" + cmp.Or(port, "0")
	}
	listener, err := net.Listen("tcp", cmp.Or(n.opts.Listen, listen))
	if err != nil {
		return fmt.Errorf("listening for other replicas: %w; set listen under [cluster]", err)
	}
	d := &door{address: listener.Addr().(*net.TCPAddr).AddrPort(), opened: make(chan struct{})}
	if bound := d.address.Addr().Unmap(); !bound.IsUnspecified() {
		facing = bound
	}
	n.self.Address = net.JoinHostPort(cmp.Or(host, facing.String()), cmp.Or(port, strconv.Itoa(int(d.address.Port()))))

	d.life, d.end = context.WithCancel(n.life)
	d.server = &http.Server{
		Handler:           http.HandlerFunc(d.receive),
		TLSNextProto:      map[string]func(*http.Server, *tls.Conn, http.Handler){callProtocol: d.answer},
		BaseContext:       func(net.Listener) context.Context { return d.life },
		ReadHeaderTimeout: dialTimeout,
		IdleTimeout:       2 * idleTimeout,
		ErrorLog:          quiet,
	}
	n.door = d
	n.Answer(opGreet, n.answerGreeting)
	go d.server.Serve(tls.NewListener(listener, n.serverTLS())) //nolint:errcheck // it ends at Shut
	return n.opts.Blobs.Put(ctx, markerOf(n.self), []byte(n.self.Address))
}

func splitOptionalPort(address string) (host, port string) {
	if host, port, err := net.SplitHostPort(address); err == nil {
		return host, port
	}
	return strings.Trim(address, "[]"), ""
}

// serverTLS refuses what is meant for another replica, which once had this address.
func (n *Node) serverTLS() *tls.Config {
	config, name := n.identity.Clone(), n.self.Name
	config.NextProtos = []string{callProtocol}
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if hello.ServerName != name {
			return nil, errors.New("this is another replica")
		}
		return nil, nil
	}
	return config
}

// Listener returns the address that the node listens on, which isn't valid if it runs alone.
func (n *Node) Listener() netip.AddrPort {
	if n.door == nil {
		return netip.AddrPort{}
	}
	return n.door.address
}

// Serve has a handler take the requests that others forward. They and the calls wait until then.
func (n *Node) Serve(h http.Handler) {
	n.door.handler = h
	close(n.door.opened)
}

// Drain turns the others away, and lets their requests finish for as long as ctx lasts.
func (n *Node) Drain(ctx context.Context) {
	if n.door != nil {
		_ = n.door.server.Shutdown(ctx)
	}
	n.Shut()
}

// Shut cuts every request and call of the others.
func (n *Node) Shut() {
	if n.door != nil {
		n.door.server.Close()
		n.door.end()
	}
}

func (d *door) awaitOpening() bool {
	select {
	case <-d.opened:
		return true
	case <-d.life.Done():
		return false
	}
}
