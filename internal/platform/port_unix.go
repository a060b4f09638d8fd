//go:build unix

package platform

import (
	"net"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Port is a TCP port of loopback that is kept for later, and takes no connection until then.
type Port struct{ socket *os.File }

// ReservePort keeps the wanted port if it can, and else any.
func ReservePort(wanted uint16) (Port, netip.AddrPort, error) {
	syscall.ForkLock.RLock() // macOS can't make a socket that is closed on exec in one step
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return Port{}, netip.AddrPort{}, err
	}
	loopback := [4]byte{127, 0, 0, 1}
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	if err = unix.Bind(fd, &unix.SockaddrInet4{Addr: loopback, Port: int(wanted)}); err != nil {
		err = unix.Bind(fd, &unix.SockaddrInet4{Addr: loopback})
	}
	var bound unix.Sockaddr
	if err == nil {
		bound, err = unix.Getsockname(fd)
	}
	if err != nil {
		unix.Close(fd)
		return Port{}, netip.AddrPort{}, err
	}
	return Port{os.NewFile(uintptr(fd), "port")}, netip.AddrPortFrom(netip.AddrFrom4(loopback), uint16(bound.(*unix.SockaddrInet4).Port)), nil
}

// Listen opens the port. It may be called once.
func (p Port) Listen() (net.Listener, error) {
	defer p.Close()
	if err := unix.Listen(int(p.socket.Fd()), unix.SOMAXCONN); err != nil {
		return nil, err
	}
	return net.FileListener(p.socket)
}

// Close gives the port up.
func (p Port) Close() { p.socket.Close() }
