package serve

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/guest"
	"github.com/sandlot/sandlot/internal/lineage"
	"github.com/sandlot/sandlot/internal/wire"
)

const (
	relaySocket = wire.RunDir + "/relay/socket" // in a folder that only root can enter
	relayWait   = 10 * time.Second
	relayRetry  = 2 * time.Millisecond
	relayBuffer = 128 << 10
)

func serveRelays(g *guest.Guest) error {
	if err := errors.Join(os.RemoveAll(path.Dir(relaySocket)), os.MkdirAll(path.Dir(relaySocket), 0o700)); err != nil {
		return err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: relaySocket})
	if err != nil {
		return fmt.Errorf("listening for relays: %w", err)
	}
	fmt.Println("serving") // which its driver waits for
	return g.Serve(relayListener{listener})
}

// relayListener keeps out root's own commands, which the socket's folder doesn't.
type relayListener struct{ *net.UnixListener }

func (l relayListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if fromOutside(conn) {
			return relayed{conn}, nil
		}
		conn.Close()
	}
}

// fromOutside reports whether the peer's parent is beyond the container, as no command's can be.
func fromOutside(conn *net.UnixConn) (outside bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil && peer.Uid == 0 {
				p, alive := lineage.Look(int(peer.Pid))
				outside = alive && p.Parent == 0
			}
		})
	}
	return outside
}

// relayed hides that a connection is a Unix socket, since a relay passes no descriptors on.
type relayed struct{ net.Conn }

// WriteBuffers keeps a frame in one system call.
func (r relayed) WriteBuffers(pieces net.Buffers) error {
	_, err := pieces.WriteTo(r.Conn)
	return err
}

// relay ends when either side does.
func relay() error {
	conn, err := net.Dial("unix", relaySocket)
	for began := time.Now(); err != nil; conn, err = net.Dial("unix", relaySocket) {
		if time.Since(began) > relayWait {
			return fmt.Errorf("the guest doesn't listen: %w", err)
		}
		time.Sleep(relayRetry + time.Since(began)/10)
	}
	ended := make(chan error)
	pump := func(to io.Writer, from io.Reader) {
		_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, relayBuffer))
		ended <- err
	}
	go pump(conn, os.Stdin)
	go pump(os.Stdout, conn)
	return <-ended
}
