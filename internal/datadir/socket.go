package datadir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"runtime"
	"sync"
)

const (
	socketName = "server.sock"

	// maxSocketPath is the longest path that fits a socket's address on every system.
	maxSocketPath = 103
)

// Listen serves the folder's socket, which only its owner may use, replacing any that a dead
// server left. The caller holds the lock, and closes the listener before releasing it.
func (d Dir) Listen() (net.Listener, error) {
	path := d.Path(socketName)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	ln, err := withSocket(d, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
	})
	if err != nil {
		return nil, err
	}
	ln.SetUnlinkOnClose(false) // its address may have been good for one call only
	l := &listener{Listener: ln, unlink: sync.OnceFunc(func() { _ = os.Remove(path) })}
	if err := os.Chmod(path, 0o600); err != nil && runtime.GOOS != "windows" { // where it has the folder's rights
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

type listener struct {
	net.Listener
	unlink func() // acts once, so that a second Close can't remove a successor's socket
}

func (l *listener) Close() error {
	l.unlink()
	return l.Listener.Close()
}

// Dial connects to the folder's socket.
func (d Dir) Dial(ctx context.Context) (net.Conn, error) {
	return withSocket(d, func(address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", address)
	})
}

// withSocket calls use with an address of the folder's socket that is good until use returns.
// On Linux, a path that is too long for an address is shortened by way of a descriptor for the folder.
func withSocket[T any](d Dir, use func(address string) (T, error)) (T, error) {
	if path := d.Path(socketName); len(path) <= maxSocketPath {
		return use(path)
	}
	var none T
	if runtime.GOOS != "linux" {
		return none, fmt.Errorf("the data folder's path may have at most %d bytes on this system, to fit a socket's address; choose a shorter one than %s",
			maxSocketPath-len("/"+socketName), d.path)
	}
	folder, err := os.Open(d.path)
	if err != nil {
		return none, err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketName))
}
