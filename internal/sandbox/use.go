package sandbox

import (
	"context"
	"errors"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/store"
)

// useTimeout is how long a call waits for its sandbox to come up.
const useTimeout = 30 * time.Second

// ErrInstanceGone means that the driver has confirmed the end of an instance.
var ErrInstanceGone = errors.New("the instance is gone")

// ErrNotAdmitted means that an instance began to pause or stop before a call was recorded.
var ErrNotAdmitted = errors.New("the instance no longer admits calls")

// Session is a running instance, ready for calls to its guest.
type Session struct {
	Sandbox store.Sandbox
	Link    *link.Link
}

// Use authorises a call to a sandbox's guest, and starts or resumes the sandbox for it. The
// sandbox isn't idle until ctx ends.
func (s *Service) Use(ctx context.Context, ref string) (Session, error) {
	return s.use(ctx, ref, func(Session) error { return nil })
}

// UseForStep is Use for a call that may change the volume, which it counts as a step. Unless it
// fails, the caller calls end once the step's work is over, and before it answers.
func (s *Service) UseForStep(ctx context.Context, ref string) (_ Session, end func(), _ error) {
	var step int64
	session, err := s.use(ctx, ref, func(session Session) error {
		return s.db.Write(ctx, func(tx *store.Tx) (err error) {
			step, err = session.Admit(ctx, tx, 1, time.Time{})
			return err
		})
	})
	return session, func() { s.EndStep(context.WithoutCancel(ctx), session.Sandbox, step) }, err
}

// EndStep takes a step's automatic checkpoint, if it has one. It comes after the step's work, and
// before anybody can learn that it has ended.
func (s *Service) EndStep(ctx context.Context, sb store.Sandbox, step int64) {
	if every := int64(sb.Settings.CheckpointEvery); every > 0 && step%every == 0 {
		s.keeper.AfterStep(ctx, sb, step)
	}
}

func (s *Service) use(ctx context.Context, ref string, admit func(Session) error) (Session, error) {
	sb, err := s.Find(ctx, ref)
	if err == nil {
		err = s.beginUse(ctx, sb.ID)
	}
	if err == nil {
		sb, err = s.db.Sandbox(ctx, sb.ID)
	}
	if err != nil {
		return Session{}, err
	}
	return s.Enter(ctx, sb, admit)
}

// Enter wakes a sandbox that the caller has been authorised for, and has admit record the call. If
// that returns ErrNotAdmitted, the sandbox is woken again and admit is called again.
func (s *Service) Enter(ctx context.Context, sb store.Sandbox, admit func(Session) error) (_ Session, err error) {
	for deadline := time.Now().Add(useTimeout); err == nil; {
		var session Session
		if session, err = s.session(ctx, sb, deadline); err == nil {
			err = admit(session)
		}
		if !errors.Is(err, ErrNotAdmitted) && !errors.Is(err, ErrInstanceGone) {
			return session, err
		}
		if time.Now().After(deadline) {
			return Session{}, api.Errorf(api.CodeUnavailable, "sandbox %s didn't stay running long enough for the call", sb.ID)
		}
		sb, err = s.db.Sandbox(ctx, sb.ID)
	}
	return Session{}, err
}

// Admit closes the gap between Use and the record of a call: in the same transaction it makes
// sure that the instance is still in the session's state. It returns the sandbox's step, after adding steps.
// A non-zero ranCode becomes the time when code last ran.
func (session Session) Admit(ctx context.Context, tx *store.Tx, steps int, ranCode time.Time) (int64, error) {
	step, err := tx.TakeStep(ctx, session.Sandbox, steps, ranCode)
	if store.IsNotFound(err) {
		return 0, ErrNotAdmitted
	}
	return step, err
}

func (s *Service) session(ctx context.Context, sb store.Sandbox, deadline time.Time) (Session, error) {
	if sb.State != api.StateRunning {
		if err := checkMayWake(ctx, sb); err != nil {
			return Session{}, err
		}
		began := time.Now()
		var confirmed bool
		var err error
		sb, confirmed, err = s.drive(ctx, sb.ID, deadline, s.wakeForUse)
		if err == nil && !confirmed && sb.State == api.StateStarting && s.caps.StartTimeout > 0 { // its image may be on its way
			sb, confirmed, err = s.await(ctx, sb, sb.StartedAt.Add(s.caps.StartTimeout))
			deadline = time.Now().Add(useTimeout)
		}
		switch {
		case err != nil:
			return Session{}, err
		case !confirmed:
			return Session{}, api.Errorf(api.CodeUnavailable, "sandbox %s is still %s after %s", sb.ID, sb.State, because(time.Since(began).Round(time.Second).String(), sb.Reason))
		case sb.State != api.StateRunning:
			return Session{}, ErrNotAdmitted
		}
	}
	if l := s.currentLink(sb.ID, sb.Instance); l != nil {
		return Session{Sandbox: sb, Link: l}, nil
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	session, err := s.Reach(ctx, sb.ID, sb.Instance)
	session.Sandbox = sb // as it was while running, which is what Admit must insist on
	return session, err
}

func (s *Service) wakeForUse(ctx context.Context, tx *store.Tx, sb *store.Sandbox) error {
	switch {
	case sb.State == api.StateFailed && sb.Settings.Scope.Kind == api.ScopeJob: // which a restart would delete
		return api.Errorf(api.CodeConflict, "the job's sandbox %s has failed: %s", sb.ID, sb.Reason)
	case sb.State == api.StateFailed:
		return api.Errorf(api.CodeConflict, "sandbox %s has failed, and needs a restart: %s", sb.ID, sb.Reason)
	case sb.Intent.Deletes():
		return api.Errorf(api.CodeConflict, "sandbox %s is being deleted", sb.ID)
	default:
		return s.wake(ctx, tx, sb)
	}
}

// Reach waits for a link to one instance, in whatever state, and wakes nothing. It checks no
// actor: it is for work that was authorised when it began.
func (s *Service) Reach(ctx context.Context, id, instance string) (session Session, err error) {
	elsewhere, err := s.atHolder(ctx, id, func(holder store.Replica) (err error) {
		session, err = s.borrow(ctx, holder, instanceOf{id, instance})
		return err
	})
	if elsewhere || err != nil {
		return session, err
	}
	return s.reachHere(ctx, id, instance)
}

func (s *Service) reachHere(ctx context.Context, id, instance string) (session Session, err error) {
	waitErr := s.changed.For(id).Until(ctx, func() bool {
		if session.Sandbox, err = s.db.Sandbox(ctx, id); err == nil && session.Sandbox.Instance != instance {
			err = ErrInstanceGone
		}
		session.Link = s.ownLink(id, instance)
		return err != nil || session.Link != nil
	})
	if waitErr != nil || errors.Is(err, context.DeadlineExceeded) {
		return Session{}, link.Explain(ctx, ctx.Err())
	}
	return session, err
}

// Peek is Use that wakes nothing. Its session has no link if the sandbox has no instance.
func (s *Service) Peek(ctx context.Context, ref string) (Session, error) {
	sb, err := s.Find(ctx, ref)
	if err != nil || sb.Instance == "" {
		return Session{Sandbox: sb}, err
	}
	if s.suspended(sb) {
		return Session{Sandbox: sb}, ErrSuspended
	}
	ctx, cancel := context.WithTimeout(ctx, useTimeout)
	defer cancel()
	session, err := s.Reach(ctx, sb.ID, sb.Instance)
	if errors.Is(err, ErrInstanceGone) {
		return s.Peek(ctx, sb.ID)
	}
	return session, err
}
