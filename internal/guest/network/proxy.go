package network

import (
	"context"
	"fmt"
	"net"

	"github.com/sandlot/sandlot/internal/guest"
	"github.com/sandlot/sandlot/internal/guest/tunnel"
	"github.com/sandlot/sandlot/internal/wire"
)

// OfferProxy gives commands the tunnel as a proxy on loopback, and leaves the network as it is. It
// serves only the welcome connections. why tells the user what keeps them from being redirected.
func OfferProxy(g *guest.Guest, why string, welcome func(*net.TCPConn) bool) error {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: loopback4[:]})
	if err != nil {
		return fmt.Errorf("listening for outgoing connections: %w", err)
	}
	announceProxy(g, listener.Addr().(*net.TCPAddr).Port, why)
	go tunnel.New(g.Upcall).ServeProxyTo(listener, welcome)
	return nil
}

func announceProxy(g *guest.Guest, port int, why string) {
	proxy := fmt.Sprintf("http://127.0.0.1:%d", port)
	g.SetEnv(tunnel.ProxyEnv(proxy))
	announce(g, wire.EgressMode{Proxy: proxy, Why: why})
}

func announce(g *guest.Guest, mode wire.EgressMode) {
	g.Handle(map[wire.Op]wire.Handler{
		wire.OpEgressMode: wire.Unary(func(context.Context, wire.None) (wire.EgressMode, error) { return mode, nil }),
	})
}
