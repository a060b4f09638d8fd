package sandbox

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/backoff"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// machine drives one sandbox to the state that its record asks for. It exists while the sandbox
// has an instance or a change under way, and only it calls the driver about that sandbox.
type machine struct {
	*Service
	id    string
	since time.Time // when it began
	spare string    // the instance that came from the pool, with its workspace laid out

	// Guarded by Service.mu.
	fence     int64              // of the sandbox's lease; 0 until it is known to be this server's
	seen      *store.Sandbox     // the record that the current step acts on; nil until it is read
	interrupt context.CancelFunc // of the current step
	link      *link.Link         // nil, or to the instance below
	instance  string
	reading   *reading // of its usage; the latest, or nil
}

// kick makes the sandbox's machine drop what it is doing and read the record again.
func (s *Service) kick(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.machines[id]; m != nil {
		m.interrupt()
		return
	}
	s.spawnLocked(id)
}

func (s *Service) spawnLocked(id string) {
	if s.ctx.Err() == nil && s.machines[id] == nil {
		m := &machine{Service: s, id: id, since: time.Now(), interrupt: func() {}}
		s.machines[id] = m
		s.working.Go(m.run)
	}
}

func (m *machine) run() {
	defer m.setLink(nil, "")
	var retry backoff.Backoff
	for m.ctx.Err() == nil {
		ctx, cancel := context.WithCancel(m.ctx)
		m.mu.Lock()
		m.interrupt, m.seen = cancel, nil
		m.mu.Unlock()

		idle, err := m.step(ctx)
		if err == nil {
			retry = backoff.Backoff{}
		} else if ctx.Err() == nil {
			m.opts.Log.Warn("a sandbox needs another attempt", "sandbox", m.id, "error", err)
			retry.Wait(ctx)
		}
		retired := idle && m.retire(ctx)
		cancel()
		if retired {
			return
		}
	}
}

// retire ends the machine, unless it was kicked after it last read the record.
func (m *machine) retire(ctx context.Context) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ctx.Err() != nil {
		return false
	}
	delete(m.machines, m.id)
	m.pruneUsesLocked(m.id)
	return true
}

// step does the one thing that the record calls for. Every step can be repeated.
func (m *machine) step(ctx context.Context) (idle bool, err error) {
	if ours, err := m.claim(ctx); !ours {
		return err == nil, err
	}
	sb, err := m.db.Sandbox(ctx, m.id)
	if err != nil {
		return false, err
	}
	m.mu.Lock()
	m.seen = &sb
	m.mu.Unlock()
	if end := m.endOfLife(sb); !end.IsZero() {
		if !time.Now().Before(end) {
			return false, m.enforce(ctx)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, end)
		defer cancel()
	}
	idle, err = m.act(ctx, sb)
	if ctx.Err() != nil {
		return false, nil // interrupted, which is no failure
	}
	return idle, err
}

func (m *machine) act(ctx context.Context, sb store.Sandbox) (idle bool, err error) {
	switch sb.State {
	case api.StateStarting:
		return false, m.start(ctx, sb)
	case api.StateRunning, api.StatePaused:
		return false, m.watch(ctx, sb)
	case api.StatePausing:
		return false, m.tell(ctx, sb, wire.OpPause, api.StatePaused, api.StateRunning)
	case api.StateResuming:
		return false, m.tell(ctx, sb, wire.OpResume, api.StateRunning, api.StatePaused)
	case api.StateStopping:
		return false, m.stop(ctx, sb)
	default:
		return true, nil
	}
}

// report writes what a step saw, unless the record has moved on since the step read it.
func (m *machine) report(ctx context.Context, seen store.Sandbox, outcome func(*store.Sandbox)) error {
	_, _, err := m.change(ctx, m.id, func(_ context.Context, _ *store.Tx, sb *store.Sandbox) error {
		if sb.State == seen.State && sb.Instance == seen.Instance && sb.Intent == seen.Intent {
			outcome(sb)
		}
		return nil
	})
	return err
}

// watch keeps a link to the guest, notices when the instance dies, and keeps its deadlines.
func (m *machine) watch(ctx context.Context, sb store.Sandbox) error {
	next, err := m.nextDeadline(ctx, m.db.Reader, sb)
	if err != nil || next.passed() {
		return cmp.Or(err, m.enforce(ctx))
	}
	if m.suspended(sb) {
		return m.watchSuspended(ctx, sb, next)
	}
	l, err := m.reach(ctx, sb)
	if l == nil {
		return err
	}
	if strings.HasPrefix(sb.Reason, reasonSilent) {
		return m.setReason(ctx, sb, "")
	}
	defer m.reclaimSoon(ctx, sb)()
	var due <-chan time.Time
	if !next.at.IsZero() {
		due = time.After(time.Until(next.at))
	}
	select {
	case <-l.Closed():
	case <-due:
	case <-ctx.Done():
	}
	return nil
}

// wakeUp makes a sandbox running. The time before counts neither as idle nor against its heartbeats.
func wakeUp(sb *store.Sandbox) {
	now := store.Now()
	sb.State, sb.Reason, sb.IdleSince, sb.HeartbeatAt = api.StateRunning, "", now, now
}

// tell has the guest pause or resume. If it refuses, the sandbox goes back with the reason.
func (m *machine) tell(ctx context.Context, sb store.Sandbox, op wire.Op, done, refused api.State) error {
	l, err := m.reach(ctx, sb)
	if l == nil {
		return err
	}
	if err = m.order(ctx, sb, l, op); api.CodeOf(err) == api.CodeUnavailable {
		return err
	}
	return m.report(ctx, sb, func(sb *store.Sandbox) {
		switch {
		case err != nil:
			sb.State, sb.Reason, sb.IdleSince = refused, err.Error(), store.Now()
		case done == api.StateRunning:
			wakeUp(sb)
		default:
			sb.State = done
		}
	})
}
