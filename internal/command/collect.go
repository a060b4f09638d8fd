package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/backoff"
	"github.com/sandlot/sandlot/internal/outlog"
	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// unknownAfter is how long a guest may be out of reach before its commands are unknown.
const unknownAfter = 2 * time.Second

// collector moves one command's output and exit status from its guest to the store. It
// acknowledges only what is stored, so after any fault it can go on from the store's offset.
type collector struct {
	*Service
	live    *live
	writer  *outlog.Writer // nil after a fault
	unknown bool           // as stored
	sawExit bool           // as stored
}

// collectOnCommit has a command collected if the transaction commits. A new command comes with the
// session that admitted it.
func (s *Service) collectOnCommit(tx *store.Tx, c store.Command, session *sandbox.Session) *live {
	l := s.mirror(c)   // which it has already if it was another replica's, and followed from here
	s.setLive(c.ID, l) // before the commit, or a reader would take the command for settled
	tx.Finally(func(committed bool) {
		if committed || session != nil {
			s.dropMirror(c.ID)
		}
		if !committed {
			s.setLive(c.ID, nil)
			return
		}
		if session == nil {
			l.update(func(st *status) { st.learn(c) })
		}
		s.collect(l, session)
	})
	return l
}

func (s *Service) collect(l *live, session *sandbox.Session) {
	c := &collector{Service: s, live: l, unknown: l.command.State == api.CommandUnknown}
	if session != nil {
		c.writer = s.logs.Of(l.command).NewWriter()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.working.Go(func() { c.run(s.ctx, session) })
	}
}

func (c *collector) run(ctx context.Context, session *sandbox.Session) {
	for retry := (backoff.Backoff{}); ; session = nil {
		err := c.attempt(ctx, session)
		if beyondRecovery(err) {
			err = c.giveUp(ctx, err)
		}
		if err == nil || ctx.Err() != nil {
			return
		}
		c.log.Warn("collecting a command needs another attempt", "command", c.live.command.ID, "error", err)
		if !retry.Wait(ctx) {
			return
		}
	}
}

// beyondRecovery reports whether the rest of the output is gone for certain.
func beyondRecovery(err error) bool {
	for _, final := range []error{sandbox.ErrInstanceGone, outlog.ErrErased, wire.ErrProtocol, record.ErrMalformed} {
		if errors.Is(err, final) {
			return true
		}
	}
	code := api.CodeOf(err) // the guest doesn't have the command, or not from our offset
	return code == api.CodeNotFound || code == api.CodeConflict
}

// attempt collects until the command is settled or something fails.
func (c *collector) attempt(ctx context.Context, session *sandbox.Session) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // which closes the stream
	if session == nil || session.Link == nil {
		reached, err := c.reach(ctx)
		if err != nil {
			return err
		}
		session = &reached
	}
	stream, err := c.attach(ctx, *session)
	if err != nil {
		return err
	}
	var buf []byte
	for {
		var batch wire.Batch
		if err := stream.Recv(&batch); err != nil {
			return err
		}
		if buf = buf[:0]; !batch.Empty {
			if buf, err = stream.RecvBytes(buf); err != nil {
				return err
			}
		}
		if batch.Offset != c.writer.Offset() || batch.Last && batch.Exit == nil || !batch.Last && len(buf) == 0 {
			return fmt.Errorf("%w: batch %+v at offset %d", wire.ErrProtocol, batch, c.writer.Offset())
		}
		if command := c.live.command; batch.Exit != nil && !c.sawExit && !command.Request.ReadOnly {
			c.sandboxes.EndStep(ctx, session.Sandbox, command.Step) // first, so that a new server would come back to it
		}
		if batch.Last {
			return c.finish(ctx, batch, buf, stream)
		}
		if err := c.store(ctx, batch, buf); err != nil {
			return err
		}
		c.live.changed.Broadcast()
		if err := stream.Send(wire.Control{Stored: c.writer.Offset()}); err != nil {
			return err
		}
	}
}

// reach waits for the command's instance, for as long as it isn't confirmed gone.
func (c *collector) reach(ctx context.Context) (sandbox.Session, error) {
	command := c.live.command
	soon, cancel := context.WithTimeout(ctx, unknownAfter)
	defer cancel()
	session, err := c.sandboxes.Reach(soon, command.Sandbox, command.Instance)
	if api.CodeOf(err) != api.CodeUnavailable {
		return session, err
	}
	if waited, err := c.sandboxes.OutwaitSuspension(ctx, command.Sandbox); err != nil {
		return session, err
	} else if waited {
		return c.reach(ctx)
	}
	if err := c.setUnknown(ctx, true); err != nil {
		return session, err
	}
	return c.sandboxes.Reach(ctx, command.Sandbox, command.Instance)
}

// attach starts the command if the guest doesn't have it, and arranges for a stop to reach it.
func (c *collector) attach(ctx context.Context, session sandbox.Session) (*wire.Stream, error) {
	if err := c.openWriter(ctx); err != nil {
		return nil, err
	}
	command := c.live.command
	run := wire.Run{ID: command.ID, Offset: c.writer.Offset()}
	if !c.live.status().started && run.Offset == 0 {
		env, err := c.sandboxes.UserEnv(ctx, session.Sandbox, command.Owner)
		set, setErr := c.variables.Env(ctx, store.Scope{Workspace: command.Workspace, Owner: command.Owner})
		if err := cmp.Or(err, setErr); err != nil {
			return nil, err
		}
		maps.Copy(env, set)
		run.Spec = specFor(command.Request, session.Sandbox, env)
	}
	stream, err := session.Link.Open(ctx, wire.OpRun, run)
	if err == nil && run.Spec != nil && run.Spec.HasStdin {
		err = stream.SendBytes([]byte(command.Request.Stdin))
	}
	if err != nil {
		return nil, err
	}
	go func() {
		if c.live.await(ctx, func(st status) bool { return st.stop }) == nil && !c.live.status().settled {
			_ = stream.Send(wire.Control{Stop: true}) // the next attempt sends it again
		}
	}()
	var reply wire.Started
	if err := stream.Recv(&reply); err != nil {
		return nil, err
	}
	c.live.update(func(st *status) { st.started, st.pid = true, reply.PID })
	return stream, cmp.Or(c.publishPID(ctx), c.setUnknown(ctx, false))
}

func (c *collector) openWriter(ctx context.Context) error {
	if c.writer == nil {
		writer, err := c.logs.Of(c.live.command).ResumeWriter(ctx)
		if err != nil {
			return err
		}
		c.writer = writer
	}
	return nil
}
