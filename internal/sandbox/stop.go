package sandbox

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

const (
	destroyTimeout = 30 * time.Second
	// drainTimeout is how long commands get to end and be stored before their instance is destroyed.
	drainTimeout = 6 * time.Second
	// patientDrain replaces it while the guest answers, since it is then our own store that is slow
	// or failing, and the output still exists. A purge would erase that anyway.
	patientDrain = 2 * time.Minute
)

func (m *machine) stop(ctx context.Context, sb store.Sandbox) error {
	if err := m.awaitSnapshot(ctx); err != nil {
		return err
	}
	var unsaved error
	if sb.Unsaved() {
		unsaved = errors.New(sb.Saving.Error)
	}
	if sb.Instance != "" {
		if sb.Saving.State != store.SaveRetrying {
			m.windDown(ctx, sb)
		}
		unsaved = m.save(ctx, sb)
		if err := cmp.Or(ctx.Err(), m.db.Confirm(ctx)); err != nil {
			return err // the next step, or the next server, winds it down whole
		}
		if err := m.destroyBox(ctx, sb); err != nil {
			return err
		}
		m.setLink(nil, "")
		if err := m.extensions.release(ctx, sb); err != nil {
			return err
		}
		if unsaved != nil && sb.Saving.State != store.SaveRetrying {
			m.opts.Log.Warn("a sandbox needs a fresh instance to be saved from", "sandbox", sb.ID, "error", unsaved)
			return m.report(ctx, sb, retrySave)
		}
	}
	return m.finishStop(ctx, sb, unsaved)
}

// finishStop does what a stop was for, once the instance is gone. An unsaved volume outlasts it all.
func (m *machine) finishStop(ctx context.Context, sb store.Sandbox, unsaved error) error {
	if err := m.db.Confirm(ctx); err != nil {
		return err
	}
	keepsVolume := unsaved != nil || sb.Intent != store.IntentPurge && !sb.Settings.Lifecycle.Ephemeral
	if !keepsVolume {
		if err := m.opts.Driver.RemoveVolume(ctx, sb.ID); err != nil {
			return err
		}
	}
	if sb.Intent == store.IntentPurge {
		if err := errors.Join(m.opts.Logs.EraseSandbox(ctx, sb.ID), m.keeper.Erase(ctx, sb.ID)); err != nil {
			return err
		}
	}
	if sb.Intent.Deletes() {
		m.dropLease(sb.ID)
	}
	stopped := func(sb *store.Sandbox) {
		if unsaved != nil {
			markUnsaved(sb, unsaved)
		}
		intent := sb.Intent
		sb.State, sb.Instance, sb.Intent, sb.CameUp = api.StateOff, "", "", false
		if !keepsVolume {
			sb.Provisioned, sb.DiskBytes = false, 0
		}
		switch {
		case intent == store.IntentFail:
			sb.State = api.StateFailed
		case intent.Deletes():
			sb.DeletedAt, sb.InTrash, sb.Seed = cmp.Or(sb.DeletedAt, store.Now()), keepsVolume, ""
			sb.Settings.Env, sb.Settings.Mounts = nil, api.WithoutKeys(sb.Settings.Mounts) // a tombstone keeps no secret
		}
	}
	if sb.Intent == store.IntentRestore {
		return m.restore(ctx, sb, unsaved, stopped)
	}
	return m.report(ctx, sb, stopped)
}

// windDown runs the hooks, and gives commands their chance to end well. Nothing in it can block
// the stop: a guest that is gone or hung forfeits it all.
func (m *machine) windDown(ctx context.Context, sb store.Sandbox) {
	var stopHook, destroyHook string
	if sb.CameUp {
		stopHook = sb.Settings.Hooks.Stop
	}
	if sb.Provisioned && sb.Intent.Deletes() {
		destroyHook = sb.Settings.Hooks.Destroy
	}
	session := Session{Sandbox: sb}
	var err error
	if destroyHook != "" && !sb.CameUp {
		if session, err = m.boot(ctx, sb); err == nil {
			_ = m.extensions.prepare(ctx, session) // the hook gets what can be had
		}
	} else {
		session.Link, err = m.connect(ctx, sb)
	}
	if err != nil {
		return
	}
	call := func(op wire.Op) error {
		ctx, cancel := context.WithTimeout(ctx, drainTimeout)
		defer cancel()
		return session.Link.Call(ctx, op, wire.None{}, nil)
	}
	if stopHook+destroyHook != "" && call(wire.OpResume) == nil {
		session.Sandbox.Settings.Hooks.TimeoutMS = m.stopHookTimeoutMS(sb, time.Now())
		_ = m.runHook(ctx, session, api.HookStop, stopHook, api.DefaultStopHookTimeoutMS) // a failure has its event
		_ = m.runHook(ctx, session, api.HookDestroy, destroyHook, api.DefaultStopHookTimeoutMS)
	}
	began := time.Now()
	err = call(wire.OpDrain)
	for api.CodeOf(err) == api.CodeUnavailable && sb.Intent != store.IntentPurge && time.Since(began) < patientDrain && answers(ctx, session) {
		err = call(wire.OpDrain)
	}
	if err != nil && ctx.Err() == nil {
		m.opts.Log.Warn("a sandbox wasn't drained before its stop", "sandbox", sb.ID, "error", err)
	} else if err == nil {
		m.measureLast(ctx, session)
	}
}

func answers(ctx context.Context, session Session) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return session.Link.Call(ctx, wire.OpForget, []string{}, nil) == nil // which changes nothing
}
