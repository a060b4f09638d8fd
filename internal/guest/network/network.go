// Package network leads the workload's outgoing connections into the guest's tunnel.
package network

import (
	"context"
	"fmt"
	"net"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/guest"
	"github.com/sandlot/sandlot/internal/guest/tunnel"
	"github.com/sandlot/sandlot/internal/wire"
)

const loopbackIndex = 1

var (
	loopback4 = [4]byte{127, 0, 0, 1}
	loopback6 = [16]byte{15: 1}
	// hostAddress is the host name's. Without an address beside 127.0.0.1, glibc takes the machine
	// to have no IPv4, and lookups with AI_ADDRCONFIG can fail.
	hostAddress = [4]byte{127, 0, 1, 1}
)

// Network is the way out of a namespace that has only loopback.
type Network struct {
	tcp        *net.TCPListener
	dns        *net.UDPConn
	redirected chan error // why the kernel won't bring connections to them, or nil
}

// Open sets the namespace up. Most of that goes on beside the rest of the start.
func Open() (*Network, error) {
	if err := raiseLoopback(); err != nil {
		return nil, fmt.Errorf("bringing up loopback: %w", err)
	}
	// Both take either family. The namespace has only loopback, so nothing else can reach them.
	config := net.ListenConfig{KeepAlive: -1, Control: withoutPacing}
	config.SetMultipathTCP(false)
	tcp, err := config.Listen(context.Background(), "tcp", ":0")
	if err != nil {
		return nil, fmt.Errorf("listening for outgoing connections: %w", err)
	}
	n := &Network{tcp: tcp.(*net.TCPListener), redirected: make(chan error, 1)}
	if n.dns, err = net.ListenUDP("udp", nil); err != nil {
		return nil, fmt.Errorf("listening for DNS queries: %w", err)
	}
	go func() {
		err := redirect(n.port(), n.dns.LocalAddr().(*net.UDPAddr).Port)
		if err == nil {
			err = routeToLoopback()
		}
		n.redirected <- err
	}()
	return n, nil
}

func (n *Network) port() int { return n.tcp.Addr().(*net.TCPAddr).Port }

// Serve carries the workload's connections through the guest: redirected, or else by a proxy.
func (n *Network) Serve(g *guest.Guest) {
	t := tunnel.New(g.Upcall)
	if err := <-n.redirected; err != nil {
		n.dns.Close()
		announceProxy(g, n.port(), err.Error())
		go t.ServeProxy(n.tcp)
		return
	}
	announce(g, wire.EgressMode{})
	go t.ServeRedirected(n.tcp)
	go t.ServeDNS(n.dns)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// routeToLoopback gives every address a route, without which no packet would get as far as NAT.
func routeToLoopback() error {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return fmt.Errorf("opening the routing table: %w", err)
	}
	defer unix.Close(socket)
	device := native.AppendUint32(nil, loopbackIndex)
	route := func(family byte, source []byte) message {
		header := []byte{family, 0, 0, 0, unix.RT_TABLE_MAIN, unix.RTPROT_BOOT, unix.RT_SCOPE_HOST, unix.RTN_LOCAL, 0, 0, 0, 0}
		return message{what: "adding a default route", kind: unix.RTM_NEWROUTE, flags: unix.NLM_F_CREATE, optional: family == unix.AF_INET6,
			body: slices.Concat(header, attribute(unix.RTA_OIF, device), attribute(unix.RTA_PREFSRC, source))}
	}
	return exchange(socket, []message{
		{what: "adding an address", kind: unix.RTM_NEWADDR, flags: unix.NLM_F_CREATE,
			body: slices.Concat([]byte{unix.AF_INET, 8, 0, unix.RT_SCOPE_HOST}, device, attribute(unix.IFA_LOCAL, hostAddress[:]))},
		route(unix.AF_INET, loopback4[:]),
		route(unix.AF_INET6, loopback6[:]),
	})
}

// withoutPacing gives a listener's connections the plainest congestion control. Loopback has no
// congestion, and where the machine's default is BBR, its pacing only costs time.
func withoutPacing(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) { _ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") })
}
