package command

import (
	"context"
	"errors"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/backoff"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// causeLost is stored for a command whose end was never seen.
const causeLost wire.Cause = "lost"

// store appends a batch. An exit that it carries is recorded even if its output can't be.
func (c *collector) store(ctx context.Context, batch wire.Batch, records []byte) error {
	var also func(*store.Tx) error
	var synced bool
	if batch.Last {
		also = edit(ctx, c.live, func(command *store.Command) {
			setExit(command, *batch.Exit)
			settle(command, api.ResultReady)
		})
		c.live.handingOff.Lock()
		defer c.live.handingOff.Unlock()
		synced = c.live.status().task || c.live.errand.Load() // which may be becoming one elsewhere
	}
	if c.writer.BeforeDrop = c.live.awaitFollowers; batch.Exit != nil && batch.Exit.Cause != "" {
		c.writer.BeforeDrop = nil // it was ended, perhaps with its instance
	}
	err := c.writer.Append(ctx, records, synced, also)
	if err != nil {
		c.writer = nil
	}
	if batch.Exit != nil && !c.sawExit && (err != nil || !batch.Last) {
		c.sawExit = c.db.Write(ctx, edit(ctx, c.live, func(command *store.Command) { setExit(command, *batch.Exit) })) == nil
	}
	return err
}

func setExit(c *store.Command, exit wire.Exit) {
	c.State, c.ExitCode, c.DurationMS = api.CommandExited, &exit.Code, max(exit.DurationMS, 0)
	if _, known := reasons[exit.Cause]; known && exit.Cause != causeLost {
		c.Cause = string(exit.Cause)
	}
}

func settle(c *store.Command, result api.ResultState) {
	c.Result, c.SettledAt = result, store.Now()
	switch cause := wire.Cause(c.Cause); {
	case cause == causeLost:
		c.Status = api.StatusLost
	case cause == wire.CauseTimeout:
		c.Status = api.StatusTimedOut
	case cause == wire.CauseStop || cause == wire.CauseDrain:
		c.Status = api.StatusStopped
	case *c.ExitCode == 0 && cause == "":
		c.Status = api.StatusSucceeded
	default:
		c.Status = api.StatusFailed
	}
}

// finish settles the command with its last batch. It keeps trying with the copy in hand, since the
// guest may not outlast a fault of the store.
func (c *collector) finish(ctx context.Context, batch wire.Batch, records []byte, stream *wire.Stream) error {
	for retry := (backoff.Backoff{}); ; {
		err := c.openWriter(ctx)
		if err == nil && c.writer.Offset() != batch.Offset {
			records = nil // the commit that seemed to fail went through
		}
		if err == nil {
			err = c.store(ctx, batch, records)
		}
		if err == nil {
			break
		}
		if beyondRecovery(err) || !retry.Wait(ctx) {
			return err
		}
		c.log.Warn("storing a command's end needs another attempt", "command", c.live.command.ID, "error", err)
	}
	c.settled(batch.Exit)
	_ = stream.Send(wire.Control{Release: true}) // or else the next connection releases it
	return nil
}

// giveUp settles a command whose remaining output is gone. An exit that was seen stands.
func (c *collector) giveUp(ctx context.Context, cause error) error {
	c.log.Warn("a command's output is incomplete", "command", c.live.command.ID, "cause", cause)
	err := c.db.WriteSynced(ctx, edit(ctx, c.live, func(command *store.Command) {
		if command.ExitCode == nil {
			command.State, command.Cause = api.CommandUnknown, string(causeLost)
			command.DurationMS = time.Since(command.StartedAt).Milliseconds()
		}
		if errors.Is(cause, sandbox.ErrInstanceGone) {
			command.State = api.CommandExited
		}
		settle(command, api.ResultUnavailable)
	}))
	if err == nil {
		c.settled(nil)
	}
	return err
}

func (c *collector) settled(exit *wire.Exit) {
	c.setLive(c.live.command.ID, nil)
	c.live.update(func(st *status) { st.settled, st.exit = true, exit })
}

// setUnknown records whether the command is out of reach. It never touches an exit that was seen.
func (c *collector) setUnknown(ctx context.Context, unknown bool) error {
	if unknown == c.unknown {
		return nil
	}
	err := c.db.Write(ctx, edit(ctx, c.live, func(command *store.Command) {
		switch {
		case command.State == api.CommandExited:
		case unknown:
			command.State = api.CommandUnknown
		case command.StopRequested:
			command.State = api.CommandStopping
		default:
			command.State = api.CommandRunning
		}
	}))
	if err == nil {
		c.unknown = unknown
	}
	return err
}
