package sandbox

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// Where a driver declares Suspend, a paused sandbox's guest is stopped too. It has no link then, and
// its box is woken in whatever state comes next.

// suspendedCheck is how often a box is asked after while no link would show its end.
const suspendedCheck = time.Minute

// ErrSuspended refuses a call that needs the guest of such a sandbox, and wakes nothing.
var ErrSuspended = api.Errorf(api.CodeConflict, "the sandbox is paused, and on this driver so is its whole machine; resume it first")

func (s *Service) suspended(sb store.Sandbox) bool {
	return s.caps.Suspend.OK && sb.State == api.StatePaused
}

// mayBeSuspended includes the states on the way there and back.
func (s *Service) mayBeSuspended(sb store.Sandbox) bool {
	return s.caps.Suspend.OK && sb.CameUp && sb.State != api.StateRunning
}

// OutwaitSuspension waits until a sandbox's guest is meant to answer, and reports whether it had to.
func (s *Service) OutwaitSuspension(ctx context.Context, id string) (waited bool, err error) {
	if !s.caps.Suspend.OK {
		return false, nil
	}
	waitErr := s.changed.For(id).Until(ctx, func() bool {
		var sb store.Sandbox
		sb, err = s.db.Sandbox(ctx, id)
		asleep := err == nil && s.mayBeSuspended(sb) && sb.State != api.StateStopping
		waited = waited || asleep
		return !asleep
	})
	return waited, cmp.Or(waitErr, err)
}

// callSuspender keeps clear of a checkpoint, for which the driver wakes the box by itself.
func (m *machine) callSuspender(ctx context.Context, call func(driver.Suspender, context.Context, string) error, instance string) error {
	suspender, ok := m.opts.Driver.(driver.Suspender)
	if !ok {
		return errors.New("the driver declares Suspend, and can't")
	}
	unlock, err := m.copying.Lock(ctx, m.id)
	if err != nil {
		return err
	}
	defer unlock()
	m.setLink(nil, "")
	ctx, cancel := context.WithTimeout(ctx, max(bootTimeout, m.caps.StartTimeout))
	defer cancel()
	return call(suspender, ctx, instance)
}

// wakeBox comes before each connection.
func (m *machine) wakeBox(ctx context.Context, sb store.Sandbox) error {
	if !m.mayBeSuspended(sb) {
		return nil
	}
	return m.callSuspender(ctx, driver.Suspender.Wake, sb.Instance)
}

// order has the guest pause or resume, and after a pause suspends the box where that is done. An
// error that is api.CodeUnavailable calls for another attempt, and any other is a refusal.
func (m *machine) order(ctx context.Context, sb store.Sandbox, l *link.Link, op wire.Op) error {
	if err := l.Call(ctx, op, wire.None{}, nil); err != nil || op != wire.OpPause || !m.caps.Suspend.OK {
		return err
	}
	refusal := m.callSuspender(ctx, driver.Suspender.Suspend, sb.Instance)
	if refusal == nil {
		return nil
	}
	l, err := m.connect(ctx, sb)
	if err == nil {
		err = l.Call(ctx, wire.OpResume, wire.None{}, nil)
	}
	if err != nil {
		return api.Errorf(api.CodeUnavailable, "undoing a pause that failed (%v): %v", refusal, err)
	}
	return api.Errorf(api.CodeConflict, "its machine couldn't be suspended: %v", refusal)
}

// watchSuspended is watch without a link.
func (m *machine) watchSuspended(ctx context.Context, sb store.Sandbox, next deadline) error {
	if gone, err := m.examine(ctx, sb, nil); gone || err != nil {
		return err
	}
	wait := suspendedCheck
	if !next.at.IsZero() {
		wait = min(wait, time.Until(next.at))
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return nil
}
