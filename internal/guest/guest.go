// Package guest is process 1 of a sandbox. It does all the work inside, on behalf of whichever
// server is connected, and carries on while none is.
package guest

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guest/commands"
	"github.com/sandlot/sandlot/internal/guest/files"
	"github.com/sandlot/sandlot/internal/guest/ports"
	"github.com/sandlot/sandlot/internal/guest/proc"
	"github.com/sandlot/sandlot/internal/guest/trust"
	"github.com/sandlot/sandlot/internal/handover"
	"github.com/sandlot/sandlot/internal/wire"
)

const helloTimeout = 10 * time.Second

// Guest answers the server's calls.
type Guest struct {
	// Unready has servers refused, so that none takes a start that was cut short for a whole one.
	Unready atomic.Bool

	commands *commands.Table
	handlers map[wire.Op]wire.Handler
	trimmer  trimmer
	uplink   atomic.Pointer[uplink]
	env      map[string]string

	mu      sync.Mutex
	epoch   int64
	current net.Conn
}

// New returns a guest whose commands run in workload, with env beneath their own variables.
func New(workload *proc.Workload, env map[string]string) *Guest {
	g := &Guest{env: map[string]string{}}
	g.SetEnv(env)
	g.commands = commands.NewTable(workload, g.env)
	g.handlers = g.commands.Handlers()
	at, meter := workload.Places(), new(files.DiskMeter)
	ofFiles := files.HandlersAt(at.Workspace, at.Home)
	for op, handler := range ofFiles {
		g.handlers[op] = asUser(handler)
	}
	g.handlers[wire.OpAsRoot] = asRoot(workload, ofFiles)
	g.handlers[wire.OpAccount] = wire.Unary(findAccount)
	g.Handle(ports.Handlers())
	g.Handle(trust.HandlersAt(at))
	g.handlers[wire.OpDisk] = wire.Unary(func(ctx context.Context, args wire.Disk) (wire.DiskUsage, error) {
		return meter.Measure(ctx, wire.Disk{Folders: at.ResolveApart(args.Folders), Fresh: args.Fresh})
	})
	g.handlers[wire.OpLoad] = wire.Unary(func(context.Context, wire.None) (wire.Load, error) {
		return wire.Load{Cores: workload.Cores(), MemoryBytes: workload.Memory()}, nil
	})
	return g
}

// Handle adds operations. It comes before Serve.
func (g *Guest) Handle(handlers map[wire.Op]wire.Handler) { maps.Copy(g.handlers, handlers) }

// SetEnv adds variables for every command, beneath its own. It comes before Serve.
func (g *Guest) SetEnv(env map[string]string) { maps.Copy(g.env, env) }

// asUser gives a handler only the sandbox user's rights to files.
func asUser(handler wire.Handler) wire.Handler {
	return func(ctx context.Context, args json.RawMessage, s *wire.Stream) error {
		return proc.AsUser(func() error { return handler(ctx, args, s) })
	}
}

// Serve answers connections until the listener is closed.
func (g *Guest) Serve(listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return err
		case err != nil:
			time.Sleep(100 * time.Millisecond) // out of descriptors, which is no reason to end the sandbox
		default:
			go g.ServeConn(conn)
		}
	}
}

// ServeConn answers one connection, until it ends.
func (g *Guest) ServeConn(conn net.Conn) {
	defer conn.Close()
	if g.greet(conn) != nil {
		return
	}
	sockets := &handover.Sender{Conn: conn}
	session, err := yamux.Server(wire.Transport(sockets), wire.MuxConfig())
	if err != nil {
		return
	}
	defer session.Close()
	g.mu.Lock()
	if g.current == conn {
		g.uplink.Store(&uplink{session, sockets})
	}
	g.mu.Unlock()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	for {
		stream, err := session.Accept()
		if err != nil {
			return
		}
		go g.answer(ctx, wire.NewStream(stream))
	}
}

func (g *Guest) greet(conn net.Conn) error {
	_ = conn.SetDeadline(time.Now().Add(helloTimeout))
	s := wire.NewStream(conn)
	var hello wire.Hello
	if err := s.Recv(&hello); err != nil {
		return err
	}
	if !hello.Aside {
		if err := g.admit(conn, hello.Epoch); err != nil {
			return errors.Join(err, s.SendError(err))
		}
	}
	welcome := wire.Welcome{Version: wire.Version, Features: slices.Collect(maps.Keys(g.handlers)), Commands: g.commands.IDs()}
	if err := s.Send(welcome); err != nil {
		return err
	}
	return conn.SetDeadline(time.Time{})
}

// admit makes conn the only connection, unless a later server has been here.
func (g *Guest) admit(conn net.Conn, epoch int64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.Unready.Load() {
		return api.Errorf(api.CodeUnavailable, "the guest is waiting for its volume")
	}
	if epoch < g.epoch {
		return api.Errorf(api.CodeConflict, "the guest belongs to a server of epoch %d, which is later than %d", g.epoch, epoch)
	}
	if g.current != nil {
		g.current.Close()
	}
	g.epoch, g.current = epoch, conn
	return nil
}

func (g *Guest) answer(ctx context.Context, s *wire.Stream) {
	defer g.trimmer.postpone()
	defer s.Close()
	var request wire.Request
	if s.Recv(&request) != nil {
		return
	}
	handler := g.handlers[request.Op]
	if handler == nil {
		_ = s.SendError(api.Errorf(api.CodeUnsupported, "the guest doesn't know the operation %q", request.Op))
	} else if err := handler(ctx, request.Args, s); err != nil {
		_ = s.SendError(err)
	}
}
