package sandbox

import (
	"context"
	"fmt"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

// A record's seed is the checkpoint that its volume is yet to be made from: a fork's as it starts,
// and a restore's as it stops. The checkpoint's files are kept for as long as a record names them.

// Restore ends a sandbox's instance and replaces its volume with a copy of a checkpoint, as one
// step. choose returns the checkpoint's id, in the transaction that accepts the call.
func (s *Service) Restore(ctx context.Context, ref string, wait time.Duration, choose func(store.Reader, store.Sandbox) (string, error)) (Progress, error) {
	var accepted store.Sandbox
	failure := make(chan error, 1)
	progress, err := s.call(ctx, s.FindOwn, ref, wait, func(ctx context.Context, tx *store.Tx, sb *store.Sandbox) (err error) {
		switch {
		case sb.State == api.StateStopping:
			return errBusy
		case sb.Settings.Scope.Kind == api.ScopeJob:
			return api.Errorf(api.CodeConflict, "sandbox %s is a job's, which ends with its instance; fork it instead", sb.ID)
		}
		if sb.Seed, err = choose(tx.Reader, *sb); err != nil {
			return err
		}
		if sb.Step, err = tx.TakeStep(ctx, *sb, 1, time.Time{}); err != nil {
			return err
		}
		beginStop(sb, store.IntentRestore, "")
		accepted = *sb
		s.restoring.Store(sb.ID, failure)
		return nil
	})
	s.restoring.CompareAndDelete(accepted.ID, failure)
	select {
	case err = <-failure:
	default:
	}
	if err == nil && progress.Confirmed {
		s.EndStep(ctx, accepted, accepted.Step)
	}
	return progress, err
}

// restore is the end of a stop that Restore asked for. A failure leaves the volume as it was.
func (m *machine) restore(ctx context.Context, seen store.Sandbox, unsaved error, stopped func(*store.Sandbox)) error {
	var failure error
	if unsaved != nil {
		failure = api.Errorf(api.CodeConflict, "sandbox %s has work that couldn't be saved, which a restore would erase; discard that first, or fork: %v", m.id, unsaved)
	} else {
		failure = m.clone(ctx, seen)
	}
	_, _, err := m.change(ctx, m.id, func(ctx context.Context, tx *store.Tx, sb *store.Sandbox) error {
		if sb.Intent != store.IntentRestore {
			return nil
		}
		stopped(sb)
		event := sb.Event(api.EventSandboxRestored)
		event.CheckpointID, event.Step = sb.Seed, sb.Step
		if failure == nil {
			sb.Seed, sb.Provisioned, sb.Reason = "", true, ""
			return tx.AddEvent(ctx, event)
		}
		if waiter, ok := m.restoring.LoadAndDelete(m.id); ok {
			waiter.(chan error) <- failure
		}
		if sb.Provisioned { // or else there is no volume to go back to, and the next start tries again
			sb.Seed = ""
		}
		sb.Reason = failure.Error()
		event.Type, event.Reason = api.EventCheckpointFailed, sb.Reason
		return tx.AddEvent(ctx, event)
	})
	return err
}

// sow makes the volume of a sandbox that is starting from its seed, if it has one.
func (m *machine) sow(ctx context.Context, sb *store.Sandbox) error {
	if sb.Seed == "" {
		return nil
	}
	if err := m.clone(ctx, *sb); err != nil {
		return err
	}
	sown := func(sb *store.Sandbox) { sb.Seed, sb.Provisioned = "", true }
	sown(sb)
	return m.report(ctx, *sb, sown)
}

func (m *machine) clone(ctx context.Context, sb store.Sandbox) error {
	storage, err := m.Checkpointer()
	if err == nil {
		err = m.db.Confirm(ctx)
	}
	if err == nil {
		err = storage.Clone(ctx, sb.Seed, sb.ID)
	}
	if err != nil {
		return fmt.Errorf("copying checkpoint %s: %w", sb.Seed, err)
	}
	return nil
}
