package platform

import (
	"net"
	"net/netip"
)

// Port is a TCP port of loopback that is kept for later. On Windows, connections wait until then.
type Port struct{ listener *net.TCPListener }

// ReservePort keeps the wanted port if it can, and else any.
func ReservePort(wanted uint16) (Port, netip.AddrPort, error) {
	loopback := net.IPv4(127, 0, 0, 1)
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: loopback, Port: int(wanted)})
	if err != nil {
		listener, err = net.ListenTCP("tcp4", &net.TCPAddr{IP: loopback})
	}
	if err != nil {
		return Port{}, netip.AddrPort{}, err
	}
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	return Port{listener}, netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port()), nil
}

// Listen opens the port. It may be called once.
func (p Port) Listen() (net.Listener, error) { return p.listener, nil }

// Close gives the port up.
func (p Port) Close() { p.listener.Close() }
