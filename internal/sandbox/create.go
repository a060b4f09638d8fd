package sandbox

import (
	"cmp"
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/store"
)

// Blueprint is a sandbox to make, unless its id or its binding finds one.
type Blueprint struct {
	ID               string
	AnyID            bool // it may get the id of a warm instance instead
	Workspace, Owner string
	Binding          store.Binding
	Settings         api.SandboxSettings // accepted by Check
	ForkedFrom       *api.ForkOrigin
	// Record, if set, is part of the transaction that adds the sandbox.
	Record func(*store.Tx, store.Sandbox) error
}

// Check reports why the actor can't have a sandbox with these settings.
func (s *Service) Check(ctx context.Context, settings api.SandboxSettings) error {
	sb, err := s.checkDraft(ctx, settings)
	if err := cmp.Or(err, s.checkSudo(settings)); err != nil {
		return err
	}
	return s.extensions.verify(ctx, sb)
}

// CheckInherited is Check for a fork, whose settings come from a record and have been tried.
func (s *Service) CheckInherited(ctx context.Context, settings api.SandboxSettings) error {
	settings.Mounts = api.WithoutKeys(settings.Mounts)
	_, err := s.checkDraft(ctx, settings)
	return err
}

func (s *Service) checkDraft(ctx context.Context, settings api.SandboxSettings) (store.Sandbox, error) {
	sb, err := s.draft(ctx, settings)
	if err != nil {
		return sb, err
	}
	return sb, cmp.Or(s.opts.Policy.CheckHooks(ctx, s.db.Reader, sb.Workspace, settings), s.checkDriver(sb))
}

// draft returns the record that the actor's sandbox would have, if the settings are valid and theirs to ask for.
func (s *Service) draft(ctx context.Context, settings api.SandboxSettings) (store.Sandbox, error) {
	actor, err := auth.From(ctx)
	if err == nil {
		err = checkMounter(actor, settings.Mounts)
	}
	sb := store.Sandbox{Workspace: actor.Workspace, Owner: actor.ID, Settings: settings}
	if err := cmp.Or(err, s.validate(settings)); err != nil {
		return sb, err
	}
	err = s.extensions.admit(ctx, s.db.Reader, store.Sandbox{}, &sb)
	sb.Settings = s.complete(sb.Settings)
	return sb, err
}

func (s *Service) complete(settings api.SandboxSettings) api.SandboxSettings {
	settings.Driver = cmp.Or(settings.Driver, s.opts.Driver.Name())
	settings.Image = cmp.Or(settings.Image, s.caps.DefaultImage)
	if kind := settings.Scope.Kind; kind == api.ScopeSession || kind == api.ScopeJob {
		settings.Lifecycle.Ephemeral = true
	}
	return settings
}

// Provide returns the sandbox that a blueprint's binding finds, or else makes it and begins its
// start. Its outcome is created also if an earlier attempt made it. It checks no actor.
func (s *Service) Provide(ctx context.Context, tx *store.Tx, b Blueprint) (store.Sandbox, api.Outcome, error) {
	if earlier, err := tx.Sandbox(ctx, b.ID); !store.IsNotFound(err) {
		return earlier, api.OutcomeCreated, err
	}
	if b.Binding != "" {
		if bound, err := tx.BoundSandbox(ctx, b.Binding); !store.IsNotFound(err) {
			return bound, api.OutcomeConnected, err
		}
	}
	sb := store.Sandbox{ID: b.ID, Workspace: b.Workspace, Owner: b.Owner, Binding: b.Binding, Settings: b.Settings, ForkedFrom: b.ForkedFrom, CreatedAt: store.Now()}
	var warm bool
	var err error
	if b.AnyID && s.warmth.Pool != nil {
		sb, warm, err = s.admitWarm(ctx, tx, sb)
	}
	if !warm && err == nil {
		err = s.admitNew(ctx, tx, &sb)
	}
	if err != nil {
		return sb, "", err
	}
	tx.Finally(func(committed bool) {
		if committed {
			s.tend(sb, false)
		}
	})
	if err := tx.AddSandbox(ctx, sb); err != nil {
		return sb, "", err
	}
	if s.db.Replicated() {
		if _, err := tx.TakeLease(ctx, sb.ID); err != nil {
			return sb, "", err
		}
	}
	if b.Record != nil {
		if err := b.Record(tx, sb); err != nil {
			return sb, "", err
		}
	}
	return sb, api.OutcomeCreated, s.extensions.changed(ctx, tx, store.Sandbox{}, sb)
}

// admitNew completes the record of a sandbox that is about to be added, or refuses it.
func (s *Service) admitNew(ctx context.Context, tx *store.Tx, sb *store.Sandbox) error {
	if err := s.extensions.admit(ctx, tx.Reader, store.Sandbox{}, sb); err != nil {
		return err
	}
	sb.Settings = s.complete(sb.Settings)
	return cmp.Or(s.opts.Policy.CheckHooks(ctx, tx.Reader, sb.Workspace, sb.Settings), checkNameFree(ctx, tx, *sb), s.beginStart(ctx, tx, sb))
}

// Connect wakes a sandbox that Provide returned, and waits for it. A start that fails is no error:
// the sandbox is then failed, with its reason.
func (s *Service) Connect(ctx context.Context, sb store.Sandbox, outcome api.Outcome, wait time.Duration) (view api.Sandbox, err error) {
	release, _ := s.hold(sb.ID) // for the caller, who can't until it has the reply
	defer release()
	if deadline := time.Now().Add(wait); outcome == api.OutcomeCreated || sb.State == api.StateFailed {
		sb, _, err = s.await(ctx, sb, deadline)
	} else {
		sb, _, err = s.drive(ctx, sb.ID, deadline, s.wake)
	}
	if err == nil && sb.Deleted() {
		err = notFound(sb.ID)
	}
	view = s.View(sb)
	view.Outcome = outcome
	return view, err
}

func (s *Service) checkDriver(sb store.Sandbox) error {
	return cmp.Or(s.checkDriverName(sb), s.opts.Driver.Check(s.spec(sb)))
}

func (s *Service) checkDriverName(sb store.Sandbox) error {
	if name := s.opts.Driver.Name(); sb.Settings.Driver != name {
		return api.Errorf(api.CodeUnsupported, "driver: this server runs %q, not %.80q", name, sb.Settings.Driver)
	}
	return nil
}

func checkNameFree(ctx context.Context, tx *store.Tx, sb store.Sandbox) error {
	if sb.Settings.Name == "" {
		return nil
	}
	other, err := tx.SandboxNamed(ctx, store.Scope{Workspace: sb.Workspace, Owner: sb.Owner}, sb.Settings.Name)
	switch {
	case store.IsNotFound(err):
		return nil
	case err == nil && other.ID != sb.ID:
		return api.Errorf(api.CodeExists, "name: sandbox %s is already called %q", other.ID, sb.Settings.Name)
	default:
		return err
	}
}
