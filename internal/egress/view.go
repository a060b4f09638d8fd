package egress

import (
	"cmp"
	"context"
	"errors"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/netrule"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// Policies returns the policies that apply in the actor's workspace.
func (s *Service) Policies(ctx context.Context) (api.NetworkPolicies, error) {
	actor, err := auth.From(ctx)
	if err != nil {
		return api.NetworkPolicies{}, err
	}
	return s.policies(ctx, actor.Workspace)
}

func (s *Service) policies(ctx context.Context, workspace string) (api.NetworkPolicies, error) {
	levels, err := store.NetworkPolicy.Along(ctx, s.db.Reader, store.Scope{Workspace: workspace})
	return api.NetworkPolicies{Organisation: s.opts.Organisation, Workspace: levels.Workspace}, err
}

// SetPolicy replaces the policy of the actor's workspace, and cuts the connections that it denies.
func (s *Service) SetPolicy(ctx context.Context, n api.Network) (api.NetworkPolicies, error) {
	const what = "set the network policy"
	actor, err := auth.Principal(ctx, what)
	if err := cmp.Or(err, actor.RequireAdmin(what), netrule.Validate("", n), s.checkEnforceable("a network policy", n)); err != nil {
		return api.NetworkPolicies{}, err
	}
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		s.announce(tx, actor.Workspace)
		return store.NetworkPolicy.Edit(ctx, tx, store.Scope{Workspace: actor.Workspace}, func(stored *api.Network) error {
			*stored = n
			return nil
		})
	})
	return api.NetworkPolicies{Organisation: s.opts.Organisation, Workspace: n}, err
}

// Describe returns a sandbox's network, all but its mode. It checks no actor.
func (s *Service) Describe(ctx context.Context, sb store.Sandbox) (api.SandboxNetwork, error) {
	policies, err := s.policies(ctx, sb.Workspace)
	s.mu.Lock()
	defer s.mu.Unlock()
	return api.SandboxNetwork{
		NetworkPolicies: policies, Sandbox: sb.Settings.Network, Hardened: sb.Settings.Hardened,
		Connections: s.open[sb.ID], MaxConnections: s.opts.MaxConnections,
	}, err
}

// View returns a sandbox's network as it is now, and wakes nothing.
func (s *Service) View(ctx context.Context, ref string) (api.SandboxNetwork, error) {
	session, err := s.opts.Sandboxes.Peek(ctx, ref)
	if err != nil && !errors.Is(err, sandbox.ErrSuspended) {
		return api.SandboxNetwork{}, err
	}
	view, err := s.Describe(ctx, session.Sandbox)
	var mode wire.EgressMode
	if session.Link != nil && session.Link.Call(ctx, wire.OpEgressMode, wire.None{}, &mode) == nil {
		if view.Mode = api.EgressRedirect; mode.Proxy != "" {
			view.Mode = api.EgressProxy
		}
	}
	return view, err
}

// Decisions lists what became of a sandbox's connections, newest first.
func (s *Service) Decisions(ctx context.Context, ref string, f api.NetworkDecisionFilter, p api.Paging) (api.Page[api.NetworkDecision], error) {
	sb, err := s.opts.Sandboxes.Find(ctx, ref)
	if err := cmp.Or(err, check.OneOf("verdict", f.Verdict, api.NetworkAllowed, api.NetworkDenied, api.NetworkFailed)); err != nil {
		return api.Page[api.NetworkDecision]{}, err
	}
	if target, ok := netrule.ParseHost(f.Host); ok {
		f.Host = target.Host()
	}
	s.journal.flush()
	return s.db.NetworkDecisions(ctx, sb.ID, f, p)
}
