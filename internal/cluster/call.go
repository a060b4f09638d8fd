package cluster

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// callProtocol is the ALPN name of a call between replicas. Since it isn't HTTP, no request that
// is forwarded can pass for one.
const callProtocol = "sandlot-call"

const opGreet = "greet"

// Answerer serves a call from another replica. An error is sent in place of the reply, or else the
// connection is handed to then, if that is set, and closed. The context ends at Shut.
type Answerer func(ctx context.Context, args json.RawMessage) (reply any, then func(net.Conn), err error)

// Answer has calls of one kind answered. It comes before Serve.
func (n *Node) Answer(op string, a Answerer) { n.door.calls.Store(wire.Op(op), a) }

func (d *door) answer(_ *http.Server, conn *tls.Conn, _ http.Handler) {
	ctx, cancel := context.WithCancel(d.life)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	s := wire.NewStream(conn)
	var request wire.Request
	if s.Recv(&request) != nil || request.Op != opGreet && !d.awaitOpening() {
		return
	}
	answerer, known := d.calls.Load(request.Op)
	if !known {
		_ = s.SendError(api.Errorf(api.CodeUnsupported, "another replica is too old for %s; upgrade it", request.Op))
		return
	}
	reply, then, err := answerer.(Answerer)(ctx, request.Args)
	if err != nil {
		_ = s.SendError(err)
	} else if s.Send(reply) == nil && then != nil {
		then(conn)
	}
}

// Call makes a call to another replica, and returns its connection for what follows the reply. The
// caller closes that, and so does the other's end. As with net.Dialer, ctx bounds only the call.
func (n *Node) Call(ctx context.Context, other store.Replica, op string, args, reply any) (net.Conn, error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, err
	}
	life, end := n.tie(context.Background(), other)
	defer context.AfterFunc(ctx, end)()
	conn, err := n.dial(life, other.Address, other.Name, callProtocol)
	if err != nil {
		end()
		return nil, err
	}
	context.AfterFunc(life, func() { conn.NetConn().Close() })
	s := wire.NewStream(conn)
	if err = s.Send(wire.Request{Op: wire.Op(op), Args: encoded}); err == nil {
		err = s.Recv(reply)
	}
	if err != nil {
		end()
		return nil, err
	}
	return tiedConn{conn, end}, nil
}

type tiedConn struct {
	net.Conn
	end func()
}

func (c tiedConn) Close() error {
	c.end()
	return nil
}

// AwaitHangUp returns when the other side has closed a call's connection.
func AwaitHangUp(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

func (n *Node) dial(ctx context.Context, address, name string, protocols ...string) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	config := n.identity.Clone()
	config.ServerName, config.NextProtos = name, protocols
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return conn.(*tls.Conn), nil
}

// isVacant reports whether a replica's address is refused, or somebody else's.
func (n *Node) isVacant(ctx context.Context, other store.Replica) bool {
	ctx, cancel := context.WithTimeout(ctx, beatInterval)
	defer cancel()
	conn, err := n.dial(ctx, other.Address, other.Name)
	if err == nil {
		conn.Close()
	}
	op, _ := errors.AsType[*net.OpError](err)
	return errors.Is(err, syscall.ECONNREFUSED) || op != nil && op.Op == "remote error"
}

// greeting is where a server that wants to join can be reached.
type greeting struct{ Address, Name string }

// greet makes sure that this server and another can reach each other.
func (n *Node) greet(ctx context.Context, other store.Replica) error {
	const cure = "set listen and advertise under [cluster] to an address that the other replicas can reach"
	ctx, cancel := context.WithTimeout(ctx, 2*dialTimeout+time.Second)
	defer cancel()
	var failure string
	conn, err := n.Call(ctx, other, opGreet, greeting{n.self.Address, n.self.Name}, &failure)
	if err != nil {
		return fmt.Errorf("it can't be reached at %s (%w); there, %s", other.Address, err, cure)
	}
	if conn.Close(); failure != "" {
		return fmt.Errorf("it can't reach this one at %s (%s); %s", n.self.Address, failure, cure)
	}
	return nil
}

func (n *Node) answerGreeting(ctx context.Context, args json.RawMessage) (failure any, _ func(net.Conn), _ error) {
	var g greeting
	if err := json.Unmarshal(args, &g); err != nil {
		return nil, nil, err
	}
	conn, err := n.dial(ctx, g.Address, g.Name)
	if err != nil {
		return err.Error(), nil, nil
	}
	conn.Close()
	return "", nil, nil
}
