package sandbox

import (
	"cmp"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/store"
)

// View shows a record with the defaults that apply to it.
func (s *Service) View(sb store.Sandbox) api.Sandbox {
	view := api.Sandbox{
		ID: sb.ID, SandboxSettings: sb.Settings, Workspace: sb.Workspace, Owner: sb.Owner,
		State: sb.State, Reason: sb.Reason, InstanceID: sb.Instance, Step: sb.Step, CreatedAt: sb.CreatedAt, ForkedFrom: sb.ForkedFrom,
		Unsaved: sb.Unsaved(), SaveError: sb.Saving.Error,
	}
	view.Resources, view.Lifecycle = s.spec(sb).Resources, s.lifecycle(sb)
	view.Mounts = api.WithoutKeys(view.Mounts)
	view.Orphaned = sb.Settings.Scope.Kind != "" && sb.Binding == "" && !sb.Intent.Deletes()
	if end := s.endOfLife(sb); !end.IsZero() {
		view.ExpiresAt = &end
	}
	if sb.Instance != "" && !sb.ReadyAt.IsZero() {
		view.ReadyAt = &sb.ReadyAt
	}
	if !sb.LastActiveAt.IsZero() {
		view.LastActiveAt = &sb.LastActiveAt
	}
	return view
}

// lifecycle returns a sandbox's with the defaults filled in. Its idle times are never nil.
func (s *Service) lifecycle(sb store.Sandbox) api.Lifecycle {
	l, idlePause, idleStop := sb.Settings.Lifecycle, s.opts.IdlePauseMS, s.opts.IdleStopMS
	if l.Ephemeral {
		idlePause, idleStop = 0, 0 // heartbeats tell whether it is wanted, and a pause would suspend them
		l.HeartbeatIntervalMS = cmp.Or(l.HeartbeatIntervalMS, api.DefaultHeartbeatIntervalMS)
		l.MaxLifetimeMS = cmp.Or(l.MaxLifetimeMS, s.opts.MaxLifetimeMS)
	}
	l.MaxLifetimeMS = cmp.Or(l.MaxLifetimeMS, s.caps.MaxLifetime.Milliseconds())
	if sb.Settings.Scope.Kind == api.ScopeJob {
		idleStop = api.DefaultJobIdleStopMS
	}
	l.IdlePauseMS, l.IdleStopMS = cmp.Or(l.IdlePauseMS, &idlePause), cmp.Or(l.IdleStopMS, &idleStop)
	l.MaxLifetimeMS = min(l.MaxLifetimeMS, s.opts.MaxLifetimeMS) // the cap may have been lowered since
	return l
}

func (s *Service) spec(sb store.Sandbox) driver.Spec {
	r := sb.Settings.Resources
	if s.caps.CPULimit.OK {
		r.CPUs = cmp.Or(r.CPUs, s.opts.Defaults.CPUs)
	}
	if s.caps.MemoryLimit.OK {
		r.MemoryMB = cmp.Or(r.MemoryMB, s.opts.Defaults.MemoryMB)
	}
	if s.caps.PIDLimit.OK {
		r.PIDs = cmp.Or(r.PIDs, s.opts.Defaults.PIDs)
	}
	root := s.opts.AllowRoot && s.caps.Root.OK && !sb.Settings.Hardened
	return driver.Spec{
		Sandbox: sb.ID, Instance: sb.Instance, Image: sb.Settings.Image, Resources: r, Mounts: sb.Settings.Mounts,
		AllowRoot: root, Sudo: root && sb.Settings.Sudo, Hardened: sb.Settings.Hardened, Persist: sb.Settings.Persist,
	}
}

// CheckRoot refuses to run commands as root, unless the operator and the driver both allow it.
func (s *Service) CheckRoot() error { return s.requireRoot("user: root") }

// OwnAccount reports whether commands run as Sandlot's `user`, and not as an account that the machine came with.
func (s *Service) OwnAccount() bool { return s.caps.Shield.OK }

// checkSudo refuses settings that ask for sudo where nobody may be root.
func (s *Service) checkSudo(settings api.SandboxSettings) error {
	switch {
	case !settings.Sudo:
		return nil
	case settings.Hardened:
		return api.Errorf(api.CodeInvalid, "sudo: a hardened sandbox has no root; leave one of the two out")
	default:
		return s.requireRoot("sudo: root")
	}
}

func (s *Service) requireRoot(what string) error {
	switch {
	case s.opts.AllowRoot:
		return s.caps.Root.Require(what)
	case s.caps.Root.OK:
		return api.Errorf(api.CodeForbidden, "%s isn't allowed; the operator can set allow_root under [sandbox]", what)
	default:
		return api.Errorf(api.CodeForbidden, "%s isn't allowed, and allow_root can't be set here: %s", what, s.caps.Root.Why)
	}
}
