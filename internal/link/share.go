package link

import (
	"io"
	"net"

	"github.com/hashicorp/yamux"

	"github.com/sandlot/sandlot/internal/wire"
)

// Share stands in for the guest at this end of conn, so that another server's Link can make calls
// through this one. Upcalls stay here. It returns when either is closed.
func (l *Link) Share(conn net.Conn) {
	s := wire.NewStream(conn)
	if s.Recv(&wire.Hello{}) != nil || s.Send(l.welcome) != nil {
		return
	}
	session, err := yamux.Server(wire.Transport(conn), wire.MuxConfig())
	if err != nil {
		return
	}
	defer session.Close()
	go func() {
		select {
		case <-l.Closed():
			session.Close()
		case <-session.CloseChan():
		}
	}()
	for {
		theirs, err := session.Accept()
		if err != nil {
			return
		}
		ours, err := l.session.Open()
		if err != nil {
			return
		}
		go pass(ours, theirs)
		go pass(theirs, ours)
	}
}

// pass copies one direction of a call. Closing a stream ends only what is written to it.
func pass(dst, src net.Conn) {
	_, _ = io.Copy(dst, src)
	dst.Close()
}
