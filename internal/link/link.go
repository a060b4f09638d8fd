// Package link is the server's connection to one guest. The guest isn't trusted: its replies are
// bounded in size by the protocol, and in time by each call's context.
package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/handover"
	"github.com/sandlot/sandlot/internal/wire"
)

// Timeout bounds a Call whose context has no deadline of its own.
const Timeout = 30 * time.Second

// Link makes calls to a guest, and answers its upcalls. It is safe for concurrent use.
type Link struct {
	session  *yamux.Session
	welcome  wire.Welcome
	sockets  *handover.Receiver
	handlers sync.Map // wire.Op to UpcallHandler
}

// New greets the guest at the other end of conn, which it takes over.
func New(ctx context.Context, conn net.Conn, epoch int64) (*Link, error) {
	return greet(ctx, conn, wire.Hello{Epoch: epoch})
}

// Aside is New for a driver's own calls. It evicts no server, and gets no upcalls.
func Aside(ctx context.Context, conn net.Conn) (*Link, error) {
	return greet(ctx, conn, wire.Hello{Aside: true})
}

func greet(ctx context.Context, conn net.Conn, hello wire.Hello) (*Link, error) {
	l := &Link{sockets: &handover.Receiver{Conn: conn}}
	s := wire.NewStream(conn)
	stop := context.AfterFunc(ctx, func() { s.Close() })
	err := s.Send(hello)
	if err == nil {
		err = s.Recv(&l.welcome)
	}
	switch {
	case !stop():
		err = context.Cause(ctx)
	case err == nil && l.welcome.Version != wire.Version:
		err = fmt.Errorf("it speaks protocol %d, and this server %d", l.welcome.Version, wire.Version)
	case err == nil:
		l.session, err = yamux.Client(wire.Transport(l.sockets), wire.MuxConfig())
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("greeting the guest: %w", err)
	}
	go l.accept()
	return l, nil
}

// Held returns the commands that the guest held when the link was made.
func (l *Link) Held() []string { return l.welcome.Commands }

// Closed is closed when the link is, by either side.
func (l *Link) Closed() <-chan struct{} { return l.session.CloseChan() }

// IsClosed reports whether Closed is closed.
func (l *Link) IsClosed() bool { return l.session.IsClosed() }

// Close cuts every call. The guest and its commands carry on.
func (l *Link) Close() error { return l.session.Close() }

// Open begins a call, which lasts until the stream is closed or ctx ends.
func (l *Link) Open(ctx context.Context, op wire.Op, args any) (*wire.Stream, error) {
	if !slices.Contains(l.welcome.Features, op) {
		return nil, api.Errorf(api.CodeUnsupported, "this instance's guest is too old for %s; restart the sandbox", op)
	}
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, err
	}
	conn, err := l.openStream(ctx)
	if err != nil {
		return nil, Explain(ctx, err)
	}
	bound := &boundConn{Conn: conn}
	bound.unbind = context.AfterFunc(ctx, func() { _ = wire.NewStream(conn).Close() })
	s := wire.NewStream(bound)
	if err := s.Send(wire.Request{Op: op, Args: encoded}); err != nil {
		s.Close()
		return nil, Explain(ctx, err)
	}
	return s, nil
}

// openStream is OpenStream with a context: that blocks while the guest accepts nothing.
func (l *Link) openStream(ctx context.Context) (net.Conn, error) {
	type opened struct {
		conn net.Conn
		err  error
	}
	result := make(chan opened)
	go func() {
		conn, err := l.session.Open()
		select {
		case result <- opened{conn, err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}()
	select {
	case r := <-result:
		return r.conn, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Call makes a call with one reply. A nil reply is discarded.
func (l *Link) Call(ctx context.Context, op wire.Op, args, reply any) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, Timeout)
		defer cancel()
	}
	s, err := l.Open(ctx, op, args)
	if err != nil {
		return err
	}
	defer s.Close()
	return Explain(ctx, s.Recv(orNone(reply)))
}

// Upload makes a call with a body and one reply. It stops sending as soon as the guest answers,
// which a refusal does early; it notices only once a read of body returns.
func (l *Link) Upload(ctx context.Context, op wire.Op, args any, body io.Reader, reply any) error {
	s, err := l.Open(ctx, op, args)
	if err != nil {
		return err
	}
	answer := make(chan error, 1)
	go func() {
		defer s.Close()
		answer <- s.Recv(orNone(reply))
	}()
	source := &sourceReader{Reader: body}
	if s.SendBody(source) != nil && source.err != nil {
		s.Close()
		<-answer
		return source.err
	}
	return Explain(ctx, <-answer)
}

// Explain turns the failure of a stream into an error for the API. The guest's own errors, and a
// caller's cancellation, pass unchanged.
func Explain(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*api.Error](err); ok || err == nil {
		return err
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case ctx.Err() != nil:
		return api.Errorf(api.CodeUnavailable, "the sandbox didn't answer in time")
	default:
		return api.Errorf(api.CodeUnavailable, "the connection to the sandbox was lost: %v", err)
	}
}

func orNone(reply any) any {
	if reply == nil {
		return &wire.None{}
	}
	return reply
}

// boundConn is a stream that a context closes.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c *boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// sourceReader tells a failure of the body apart from one of the link.
type sourceReader struct {
	io.Reader
	err error
}

func (r *sourceReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
