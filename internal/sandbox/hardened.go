package sandbox

import (
	"cmp"
	"context"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/store"
)

// hardenedLimits are for a hardened sandbox that asks for none, on a server that has no default.
var hardenedLimits = api.Resources{CPUs: 2, MemoryMB: 2048, PIDs: 1024}

// HardenedMode is the extension that hardens new sandboxes.
func (s *Service) HardenedMode() Extension {
	return Extension{Admit: s.admitHardened, Probe: s.probeHardened}
}

// Hardening returns whether the actor's workspace enforces hardened mode.
func (s *Service) Hardening(ctx context.Context) (api.Hardening, error) {
	actor, err := auth.From(ctx)
	if err != nil {
		return api.Hardening{}, err
	}
	levels, err := store.Hardening.Along(ctx, s.db.Reader, store.Scope{Workspace: actor.Workspace})
	return levels.Workspace, err
}

// SetHardening enforces hardened mode in the actor's workspace, or ends that. An instance can't be
// hardened while it runs, so enforcing stops each that isn't.
func (s *Service) SetHardening(ctx context.Context, h api.Hardening) (api.Hardening, error) {
	const what = "enforce hardened mode"
	actor, err := auth.Principal(ctx, what)
	if err := cmp.Or(err, actor.RequireAdmin(what)); err != nil {
		return h, err
	}
	if h.Enforced {
		if err := s.checkHardening(); err != nil {
			return h, err
		}
	}
	workspace := store.Scope{Workspace: actor.Workspace}
	return h, s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		err := store.Hardening.Edit(ctx, tx, workspace, func(stored *api.Hardening) error {
			*stored = h
			return nil
		})
		if err != nil || !h.Enforced {
			return err
		}
		return s.hardenAll(ctx, tx, workspace)
	})
}

func (s *Service) hardenAll(ctx context.Context, tx *store.Tx, within store.Scope) error {
	for p := (api.Paging{Limit: api.MaxPageSize}); ; {
		page, err := tx.Sandboxes(ctx, within, store.SandboxFilter{}, p)
		for _, sb := range page.Items {
			if err == nil && !sb.Settings.Hardened {
				_, err = s.request(ctx, tx, sb.ID, func(_ context.Context, _ *store.Tx, sb *store.Sandbox) error {
					if s.harden(&sb.Settings); sb.Instance != "" {
						beginStop(sb, store.IntentOff, "the workspace now enforces hardened mode")
					}
					return nil
				})
			}
		}
		if p.Cursor = page.NextCursor; err != nil || p.Cursor == "" {
			return err
		}
	}
}

// harden turns the limits that would only apply where they can into ones that were asked for.
func (s *Service) harden(settings *api.SandboxSettings) {
	r, defaults := &settings.Resources, s.opts.Defaults
	r.CPUs = cmp.Or(r.CPUs, defaults.CPUs, hardenedLimits.CPUs)
	r.MemoryMB = cmp.Or(r.MemoryMB, defaults.MemoryMB, hardenedLimits.MemoryMB)
	r.PIDs = cmp.Or(r.PIDs, defaults.PIDs, hardenedLimits.PIDs)
	settings.Hardened, settings.Sudo = true, false
}

func (s *Service) admitHardened(ctx context.Context, r store.Reader, old store.Sandbox, sb *store.Sandbox) error {
	if old.ID != "" {
		return nil // no patch reaches any of this
	}
	if !sb.Settings.Hardened {
		levels, err := store.Hardening.Along(ctx, r, store.Scope{Workspace: sb.Workspace})
		if err != nil || !levels.Workspace.Enforced {
			return err
		}
	}
	s.harden(&sb.Settings)
	return nil
}

func (s *Service) probeHardened(_ context.Context, sb store.Sandbox) []api.Check {
	if !sb.Settings.Hardened {
		return nil
	}
	return []api.Check{Finding("hardened", "all of it can be enforced", s.checkHardening(), "leave it out")}
}

// checkHardening refuses hardened mode unless all of it can be enforced.
func (s *Service) checkHardening() (err error) {
	for _, support := range []driver.Support{s.caps.Hardening, s.caps.Isolation, s.caps.Shield, s.caps.CPULimit, s.caps.MemoryLimit, s.caps.PIDLimit} {
		err = cmp.Or(err, support.Require("hardened mode"))
	}
	return err
}
