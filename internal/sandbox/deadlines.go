package sandbox

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

// Deadlines are worked out from the record, so they survive a restart. One takes effect in a
// transaction that works it out again, so a renewal either came in time or finds it too late.

const (
	reasonIdle      = "it was idle"
	reasonHeartbeat = "it missed three heartbeats"
	reasonLifetime  = "it reached its maximum lifetime"
	reasonRunEnded  = "the run that used it ended, or waits for a confirmation"
)

// deadline is when a sandbox is next paused or stopped, unless something happens first.
type deadline struct {
	at     time.Time // zero for never
	pause  bool
	reason string
}

func (d deadline) passed() bool { return !d.at.IsZero() && !time.Now().Before(d.at) }

func milliseconds(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// endOfLife returns when the instance ends whatever it is doing, or the zero time.
func (s *Service) endOfLife(sb store.Sandbox) time.Time {
	lifetime := s.lifecycle(sb).MaxLifetimeMS
	if lifetime == 0 || sb.Instance == "" || sb.State == api.StateStopping {
		return time.Time{}
	}
	return sb.StartedAt.Add(milliseconds(lifetime))
}

func (m *machine) nextDeadline(ctx context.Context, r store.Reader, sb store.Sandbox) (deadline, error) {
	next, l := deadline{at: m.endOfLife(sb), reason: reasonLifetime}, m.lifecycle(sb)
	consider := func(since time.Time, afterMS int64, pause bool, reason string) {
		d := deadline{since.Add(milliseconds(afterMS)), pause, reason}
		if afterMS != 0 && (next.at.IsZero() || d.at.Before(next.at) && !next.passed()) { // a stop that is due wins over a pause
			next = d
		}
	}
	// A pause that somebody asked for has no reason. It keeps its processes until the maximum lifetime.
	if dozing := sb.State == api.StatePaused && sb.Reason != ""; sb.State != api.StateRunning && !dozing {
		return next, nil
	}
	idleSince, err := m.idleSince(ctx, r, sb)
	consider(idleSince, *l.IdleStopMS, false, reasonIdle)
	if sb.State == api.StateRunning {
		consider(latest(sb.HeartbeatAt, m.attentive()), api.MissedHeartbeats*l.HeartbeatIntervalMS, false, reasonHeartbeat)
	}
	if sb.State == api.StateRunning && m.caps.Pause.OK {
		consider(idleSince, *l.IdlePauseMS, true, reasonIdle)
	}
	return next, err
}

// idleSince is now for a sandbox that is in use, and for a job's that awaits its first command.
func (s *Service) idleSince(ctx context.Context, r store.Reader, sb store.Sandbox) (time.Time, error) {
	if sb.Settings.Scope.Kind == api.ScopeJob && sb.LastActiveAt.IsZero() {
		return time.Now(), nil
	}
	if working, err := r.IsWorking(ctx, sb.ID); err != nil || working {
		return time.Now(), err
	}
	return latest(sb.IdleSince, s.lastUse(sb.ID)), nil
}

// enforce pauses or stops the sandbox if a deadline has indeed passed.
func (m *machine) enforce(ctx context.Context) error {
	_, _, err := m.change(ctx, m.id, func(ctx context.Context, tx *store.Tx, sb *store.Sandbox) error {
		m.closeDoor(tx, m.id)
		next, err := m.nextDeadline(ctx, tx.Reader, *sb)
		if err == nil && next.passed() {
			rest(sb, next.pause, next.reason)
		}
		return err
	})
	return err
}

func rest(sb *store.Sandbox, pause bool, reason string) {
	switch {
	case !pause:
		beginStop(sb, store.IntentOff, reason)
	case sb.State == api.StateRunning:
		sb.State, sb.Reason = api.StatePausing, reason
	}
}

// Heartbeat tells a sandbox that its user is still there. It wakes nothing.
func (s *Service) Heartbeat(ctx context.Context, ref string) (api.Sandbox, error) {
	sb, err := s.Find(ctx, ref)
	if err != nil {
		return api.Sandbox{}, err
	}
	sb, err = s.submit(ctx, sb.ID, func(_ context.Context, _ *store.Tx, sb *store.Sandbox) error {
		if sb.Instance == "" || sb.State == api.StateStopping {
			return api.Errorf(api.CodeConflict, "sandbox %s is %s, so there is no instance to keep alive", sb.ID, sb.State)
		}
		sb.HeartbeatAt = store.Now()
		return nil
	})
	return s.View(sb), err
}

// RunEnded applies on_run_end to the sandboxes of a conversation whose run has ended, or waits
// for a confirmation. It checks no actor.
func (s *Service) RunEnded(ctx context.Context, tx *store.Tx, conversation string) error {
	ids, err := tx.UnattendedSandboxes(ctx, conversation)
	for i := 0; i < len(ids) && err == nil; i++ {
		_, err = s.request(ctx, tx, ids[i], func(_ context.Context, _ *store.Tx, sb *store.Sandbox) error {
			if choice := sb.Settings.Lifecycle.OnRunEnd; choice == api.RunEndStop || choice == api.RunEndPause && s.caps.Pause.OK {
				rest(sb, choice == api.RunEndPause, reasonRunEnded)
			}
			return nil
		})
	}
	return err
}
