// Package autostart keeps a server behind a data folder's socket for as long as the command line
// needs one. The server that it starts is shared by all clients, and exits by itself when idle.
package autostart

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/buildinfo"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/platform"
)

const (
	// turnName is locked by the one client at a time that may start or replace a server.
	turnName = "start.lock"

	startTimeout = time.Minute
	poll         = 3 * time.Millisecond
)

// Ensure returns once a server listens, having replaced a shared one of another build. A client
// calls it only as it begins, or two builds would replace each other's servers for ever.
func Ensure(ctx context.Context, dir datadir.Dir) error {
	conn, err := connect(ctx, dir, func(h datadir.Holder) bool {
		return h.Shared && h.PID != 0 && h.Build != buildinfo.ID()
	})
	if err != nil {
		return err
	}
	return conn.Close()
}

// Dial connects to the folder's server, starting one if none runs.
func Dial(ctx context.Context, dir datadir.Dir) (net.Conn, error) {
	return connect(ctx, dir, func(datadir.Holder) bool { return false })
}

// connect fails with an *api.Error, which tells the SDK not to try again.
func connect(ctx context.Context, dir datadir.Dir, outdated func(datadir.Holder) bool) (net.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		fmt.Errorf("no answer within %v; see %s", startTimeout, dir.Path(logName)))
	defer cancel()
	s := starter{dir: dir, outdated: outdated}
	defer s.endTurn()
	for {
		conn, err := s.step(ctx)
		if conn != nil {
			return conn, nil
		}
		if err == nil {
			err = pause(ctx)
		}
		if err != nil {
			return nil, api.Errorf(api.CodeUnavailable, "start a server: %v", err)
		}
	}
}

// starter is one client's progress towards a connection.
type starter struct {
	dir      datadir.Dir
	outdated func(datadir.Holder) bool

	turn     *os.File       // set while it is this client's turn
	replaced datadir.Holder // the server that was last asked to leave
	child    *child         // the server that this client started
}

// step looks at the folder and does what is due. It returns nothing while there is cause to wait.
func (s *starter) step(ctx context.Context) (net.Conn, error) {
	holder, held := s.dir.Holder()
	if !held || !s.outdated(holder) {
		if conn, err := s.dir.Dial(ctx); err == nil {
			return conn, nil
		}
	}
	switch {
	case s.turn == nil:
		return nil, s.takeTurn()
	case held && s.outdated(holder) && holder != s.replaced:
		s.replaced = holder
		return nil, holder.Terminate()
	case held: // it is starting or leaving
		return nil, nil
	case s.child == nil:
		var err error
		s.child, err = spawn(s.dir)
		return nil, err
	}
	exited, err := s.child.exited()
	if exited {
		s.child = nil
	}
	return nil, err
}

// takeTurn sets s.turn unless another client has it.
func (s *starter) takeTurn() error {
	f, err := os.OpenFile(s.dir.Path(turnName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if locked, err := platform.TryLock(f); !locked {
		return errors.Join(err, f.Close())
	}
	s.turn = f
	return nil
}

func (s *starter) endTurn() {
	if s.turn != nil {
		_ = s.turn.Close()
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(poll):
		return nil
	}
}
