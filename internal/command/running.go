package command

import (
	"context"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/wire"
)

// Running returns the commands that run in a sandbox now, other than its hooks, in no order. It
// wakes nothing.
func (s *Service) Running(ctx context.Context, ref string) ([]*Handle, error) {
	actor, err := auth.From(ctx)
	if err != nil {
		return nil, err
	}
	sb, err := s.sandboxes.Find(ctx, ref)
	if err != nil {
		return nil, err
	}
	var handles []*Handle
	s.mu.Lock()
	for _, l := range s.live {
		if c := l.command; c.Instance == sb.Instance && c.Hook == "" && (!actor.Subagent || !l.status().task) {
			handles = append(handles, &Handle{s: s, command: c, live: l})
		}
	}
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, startPatience) // a new server has yet to learn the pids
	defer cancel()
	return slices.DeleteFunc(handles, func(h *Handle) bool {
		_ = h.Started(ctx)
		st := h.live.status()
		return st.pid == 0 || st.settled
	}), nil
}

// PID returns the lead process of a command that was unsettled when the handle was made, or 0
// until that has started.
func (h *Handle) PID() int { return h.live.status().pid }

// Started waits until the command has started, or is known never to.
func (h *Handle) Started(ctx context.Context) error { return h.live.await(ctx, started) }

// Request returns what the command was started with.
func (h *Handle) Request() api.CommandRequest { return h.command.Request }

// Ending is how a command ended.
type Ending struct {
	Code   int
	Signal int    // that ended its lead process, or 0
	Reason string // in words, if Sandlot ended it
}

// Ending returns the end of a command that settled after the handle was made. It reports false if
// the command didn't end by itself or by its own limits, but went with its instance.
func (h *Handle) Ending() (Ending, bool) {
	exit := h.live.status().exit
	if exit == nil || exit.Cause == wire.CauseDrain {
		return Ending{}, false
	}
	return Ending{Code: exit.Code, Signal: exit.Signal, Reason: reasons[exit.Cause]}, true
}

// SeekEnd returns the cursor after all the output that is stored now.
func (h *Handle) SeekEnd(ctx context.Context) (Cursor, error) {
	summary, err := h.s.logs.Of(h.command).Summarise(ctx, api.MaxListSummarySize)
	return Cursor{position: summary.Size}, err
}
