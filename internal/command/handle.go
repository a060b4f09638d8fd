package command

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// Handle is a command that an actor has been allowed to reach.
type Handle struct {
	s       *Service
	command store.Command // as it was when the handle was made
	live    *live         // nil if it was settled by then
}

func (s *Service) handle(c store.Command) *Handle {
	l := s.find(c.ID)
	if l == nil && !c.Settled() && s.db.Replicated() {
		l = s.mirror(c)
		_ = s.refresh(s.ctx, l) // or else the database's return does
	}
	return &Handle{s: s, command: c, live: l}
}

// View returns the command as it is now.
func (h *Handle) View(ctx context.Context) (api.Command, error) {
	c, err := h.s.db.Command(ctx, h.command.ID)
	if err != nil {
		return api.Command{}, err
	}
	return h.s.view(ctx, c, api.MaxSummarySize)
}

// Await waits until the command is settled.
func (h *Handle) Await(ctx context.Context) error { return h.live.await(ctx, never) }

// Wait returns the command once it is settled, or as it is when the wait ends.
func (h *Handle) Wait(ctx context.Context, wait time.Duration) (api.Command, error) {
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	_ = h.Await(waiting)
	return h.View(ctx)
}

// Stdin copies r to the command's input, as fast as the command reads it. If an earlier attempt
// had the same non-empty id, it skips what the command got from that.
func (h *Handle) Stdin(ctx context.Context, id string, r io.Reader, thenClose bool) error {
	l, err := h.guest(ctx)
	if err != nil {
		return err
	}
	return l.Upload(ctx, wire.OpStdin, wire.Stdin{ID: h.command.ID, Write: id, Close: thenClose}, r, nil)
}

// Signal signals the command's process group, or its terminal's foreground job.
func (h *Handle) Signal(ctx context.Context, signal string) error {
	return h.signal(ctx, wire.Signal{ID: h.command.ID, Signal: signal})
}

// SignalLead signals the command's process group, whichever job has its terminal.
func (h *Handle) SignalLead(ctx context.Context, signal string) error {
	return h.signal(ctx, wire.Signal{ID: h.command.ID, Signal: signal, Lead: true})
}

func (h *Handle) signal(ctx context.Context, args wire.Signal) error {
	if err := cmp.Or(check.Required("signal", args.Signal), check.Line("signal", args.Signal, api.MaxNameSize)); err != nil {
		return err
	}
	return h.call(ctx, wire.OpSignal, args)
}

// Resize changes the size of the command's terminal.
func (h *Handle) Resize(ctx context.Context, size api.TerminalSize) error {
	inRange := func(field string, n int) error {
		return check.That(n >= 1 && n <= api.MaxTerminalSize, field, "must be from 1 to %d, not %d", api.MaxTerminalSize, n)
	}
	if err := cmp.Or(inRange("cols", size.Cols), inRange("rows", size.Rows)); err != nil {
		return err
	}
	return h.call(ctx, wire.OpResize, wire.Resize{ID: h.command.ID, Size: size})
}

func (h *Handle) call(ctx context.Context, op wire.Op, args any) error {
	l, err := h.guest(ctx)
	if err != nil {
		return err
	}
	return l.Call(ctx, op, args, nil)
}

// guest returns a link to the guest, once that has the command.
func (h *Handle) guest(ctx context.Context) (*link.Link, error) {
	ctx, cancel := context.WithTimeout(ctx, link.Timeout)
	defer cancel()
	if err := h.live.await(ctx, started); err != nil {
		return nil, link.Explain(ctx, err)
	}
	session, err := h.s.sandboxes.Reach(ctx, h.command.Sandbox, h.command.Instance)
	if h.live.status().settled || errors.Is(err, sandbox.ErrInstanceGone) {
		return nil, api.Errorf(api.CodeConflict, "the command has ended")
	}
	return session.Link, err
}
