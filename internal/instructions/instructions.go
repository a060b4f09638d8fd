// Package instructions is the service that tells an agent how to work in its sandbox.
package instructions

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/policy"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/variable"
)

// Service writes instructions.
type Service struct {
	sandboxes *sandbox.Service
	variables *variable.Service
	policies  *policy.Service
	sections  []string
	network   func(context.Context, store.Sandbox) (api.SandboxNetwork, error)
}

// New returns the service.
func New(sandboxes *sandbox.Service, variables *variable.Service, policies *policy.Service) *Service {
	return &Service{sandboxes: sandboxes, variables: variables, policies: policies}
}

// Add appends a section of Markdown to every sandbox's instructions. It comes before any call.
func (s *Service) Add(section string) { s.sections = append(s.sections, section) }

// Get returns the instructions for the actor's agent in a sandbox. It wakes nothing.
func (s *Service) Get(ctx context.Context, ref string) (api.Instructions, error) {
	actor, err := auth.From(ctx)
	if err != nil {
		return api.Instructions{}, err
	}
	sb, err := s.sandboxes.Find(ctx, ref)
	if err != nil {
		return api.Instructions{}, err
	}
	names, namesErr := s.variables.Names(ctx, actor.Own())
	policies, policiesErr := s.policies.Get(ctx)
	network, networkErr := s.network(ctx, sb)
	if err := errors.Join(namesErr, policiesErr, networkErr); err != nil {
		return api.Instructions{}, err
	}
	names = slices.AppendSeq(names, maps.Keys(sb.Settings.Env))
	slices.Sort(names)
	f := facts{sandbox: s.sandboxes.View(sb), root: s.sandboxes.CheckRoot() == nil, policies: policies, network: network, variables: slices.Compact(names)}
	f.hasCheckouts, f.machinesAccount = sb.HasCheckouts(), !s.sandboxes.OwnAccount()
	return api.Instructions{SandboxID: sb.ID, Markdown: strings.Join(append([]string{f.render()}, s.sections...), "\n")}, nil
}
