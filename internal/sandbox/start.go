package sandbox

import (
	"context"
	"errors"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

const bootTimeout = time.Minute

func (m *machine) start(ctx context.Context, sb store.Sandbox) error {
	var session Session
	err := m.preflight(ctx, sb)
	if err == nil {
		err = m.sow(ctx, &sb)
	}
	if err == nil {
		session, err = m.boot(ctx, sb)
	}
	if err == nil {
		err = m.prepare(ctx, session)
	}
	if errors.Is(err, store.ErrOutage) {
		return err // which is no fault of the sandbox's
	}
	if m.opts.Started != nil && ctx.Err() == nil {
		m.opts.Started(time.Since(sb.StartedAt), err)
	}
	return m.report(ctx, sb, func(sb *store.Sandbox) {
		if err != nil {
			beginStop(sb, store.IntentFail, err.Error())
			return
		}
		sb.Provisioned, sb.CameUp = true, true
		wakeUp(sb)
	})
}

// boot starts the record's instance, unless an earlier attempt has.
func (m *machine) boot(ctx context.Context, sb store.Sandbox) (Session, error) {
	if l, err := m.connect(ctx, sb); err == nil {
		return Session{Sandbox: sb, Link: l}, nil
	}
	if err := m.checkDriver(sb); err != nil {
		return Session{}, err
	}
	spec := m.spec(sb)
	if err := m.extensions.provision(ctx, sb, &spec); err != nil {
		return Session{}, err
	}
	if err := m.awaitSnapshot(ctx); err != nil {
		return Session{}, err
	}
	if err := m.db.Confirm(ctx); err != nil { // or this could replace what the next holder has started
		return Session{}, err
	}
	if err := m.startBox(ctx, sb, spec); err != nil {
		return Session{}, err
	}
	m.teachPool(ctx, sb, spec)
	l, err := m.connect(ctx, sb)
	return Session{Sandbox: sb, Link: l}, err
}

// prepare is all that happens inside an instance before it accepts work. It can be repeated.
func (m *machine) prepare(ctx context.Context, session Session) error {
	if session.Sandbox.Instance != m.spare {
		if err := furnish(ctx, session.Link, session.Sandbox); err != nil {
			return err
		}
	}
	if err := m.extensions.prepare(ctx, session); err != nil {
		return err
	}
	settings := session.Sandbox.Settings
	if err := m.runHook(ctx, session, api.HookStart, settings.Hooks.Start, api.DefaultStartHookTimeoutMS); err != nil {
		return err
	}
	if err := m.awaitSignal(ctx, session); err != nil {
		return err
	}
	return m.awaitReady(ctx, session)
}
