package egress

import (
	"cmp"
	"context"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/netrule"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// checkEnforceable refuses a policy that restricts anything, if programs can go round the tunnel.
func (s *Service) checkEnforceable(what string, n api.Network) error {
	if !netrule.Restricts(n) {
		return nil
	}
	return s.opts.Sandboxes.RequireNetworkPolicy(what)
}

// Unenforced is the extension for a driver that can't enforce a policy. It refuses a sandbox that would have
// a policy, even one that its workspace was given under another driver.
func (s *Service) Unenforced() sandbox.Extension {
	return sandbox.Extension{Admit: func(ctx context.Context, r store.Reader, _ store.Sandbox, sb *store.Sandbox) error {
		levels, err := store.NetworkPolicy.Along(ctx, r, store.Scope{Workspace: sb.Workspace})
		return cmp.Or(err, s.checkEnforceable("a network policy", sb.Settings.Network), s.checkEnforceable("the workspace's network policy", levels.Workspace))
	}}
}
