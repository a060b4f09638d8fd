package scope

import (
	"cmp"
	"context"
	"path"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/command"
	"github.com/sandlot/sandlot/internal/conversation"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
)

// Run runs a command in the sandbox that is named, or else in the one that its conversation decides.
func (s *Service) Run(ctx context.Context, id, named string, req api.CommandRequest) (*command.Handle, error) {
	describe := func() (string, error) {
		if named == "" && req.Conversation != "" {
			return "the conversation's sandbox", nil
		}
		sb, err := s.sandboxes.Find(ctx, named)
		return "sandbox " + sb.ID, err
	}
	place := func() (command.Placement, error) {
		if req.Conversation == "" {
			sb, err := s.sandboxes.Find(ctx, named)
			return command.Placement{Sandbox: sb}, err
		}
		chosen, err := s.selectFor(ctx, req.Conversation, named)
		if err == nil && chosen.checkout.ID != "" {
			chosen.sandbox, err = s.checkouts.Open(ctx, chosen.checkout)
		}
		if err != nil {
			return command.Placement{}, err
		}
		return command.Placement{Sandbox: chosen.sandbox, Dir: chosen.folder(), Record: func(tx *store.Tx, c store.Command) error { return chosen.record(ctx, tx, c) }}, nil
	}
	return s.commands.Start(ctx, id, command.Destination{Describe: describe, Place: place}, req)
}

// RunIn is Run for a conversation that is named apart from the request.
func (s *Service) RunIn(ctx context.Context, id, conversation string, req api.ConversationCommand) (*command.Handle, error) {
	if err := check.That(cmp.Or(req.Conversation, conversation) == conversation, "conversation", "differs from the one in the path"); err != nil {
		return nil, err
	}
	req.Conversation = conversation
	return s.Run(ctx, id, req.Sandbox, req.CommandRequest)
}

// SandboxOf finds or makes a conversation's sandbox and wakes it, as a command would.
func (s *Service) SandboxOf(ctx context.Context, conversation string, wait time.Duration) (api.Sandbox, error) {
	chosen, err := s.selectFor(ctx, conversation, "")
	if err == nil {
		err = s.db.Write(ctx, func(tx *store.Tx) error {
			return cmp.Or(tx.NoteUse(ctx, chosen.conversation.Key, chosen.sandbox.ID),
				chosen.record(ctx, tx, store.Command{Instance: chosen.sandbox.Instance, Request: api.CommandRequest{Cwd: chosen.folder()}}))
		})
	}
	if err != nil {
		return api.Sandbox{}, err
	}
	view, err := s.sandboxes.Connect(ctx, chosen.sandbox, chosen.outcome, wait)
	if err == nil && view.State == api.StateRunning && chosen.checkout.ID != "" {
		_, err = s.checkouts.Open(ctx, chosen.checkout)
	}
	return view, err
}

// folder returns the path of the conversation's checkout, or "".
func (s *selection) folder() string {
	if s.checkout.ID == "" {
		return ""
	}
	return s.checkouts.Abs(s.checkout.Path)
}

// selectFor decides in one transaction, so that concurrent first uses get one sandbox.
func (s *Service) selectFor(ctx context.Context, name, named string) (*selection, error) {
	actor, err := auth.From(ctx)
	chosen := &selection{Service: s, actor: actor, outcome: api.OutcomeConnected, why: api.DecisionDetails{Rejected: []api.Rejection{}}}
	if err == nil && named != "" {
		var sb store.Sandbox
		sb, err = s.sandboxes.Find(ctx, named)
		chosen.choose(sb, api.RuleNamed, "the request named it")
	}
	if err != nil {
		return nil, err
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		if chosen.conversation, err = conversation.Join(ctx, tx, name); err != nil {
			return err
		}
		if err := chosen.decide(ctx, tx); err != nil {
			return err
		}
		if chosen.why.Rule == api.RuleRefused {
			return chosen.record(ctx, tx, store.Command{})
		}
		chosen.checkout, err = s.checkouts.OfConversation(ctx, tx, chosen.sandbox, chosen.conversation, actor.ID)
		return err
	})
	if err == nil && chosen.why.Rule == api.RuleRefused {
		err = api.Errorf(api.CodeAmbiguousSandbox, "%s", chosen.why.Reason)
	}
	return chosen, err
}

// record writes the decision, with the command that it led to, if any.
func (s *selection) record(ctx context.Context, tx *store.Tx, c store.Command) error {
	d := api.Decision{
		ID: ident.New(), Conversation: s.conversation.ID, User: s.actor.ID, CommandID: c.ID, SandboxID: s.sandbox.ID,
		CreatedAt: store.Now(), DecisionDetails: s.why,
	}
	if d.InstanceID, d.Path = c.Instance, c.Request.Cwd; !path.IsAbs(d.Path) {
		d.Path = s.checkouts.Abs(d.Path)
	}
	if s.sandbox.HasCheckouts() || s.checkout.ID != "" || len(s.sandbox.Settings.Repos) > 0 {
		in, err := s.checkouts.At(ctx, tx.Reader, s.sandbox.ID, d.Path)
		if err != nil {
			return err
		}
		d.Branch = in.Branch
	}
	return tx.AddDecision(ctx, s.conversation, d)
}

// DecisionFilter narrows a list of decisions.
type DecisionFilter struct {
	Conversation     string
	Sandbox, Command string // by id
	api.WorkFilter
}

// Decisions lists the actor's decisions, or for an admin the workspace's, newest first.
func (s *Service) Decisions(ctx context.Context, f DecisionFilter, p api.Paging) (api.Page[api.Decision], error) {
	actor, err := auth.From(ctx)
	var c store.Conversation
	if err == nil && f.Conversation != "" {
		c, err = conversation.Find(ctx, s.db.Reader, f.Conversation)
	}
	if err != nil {
		return api.Page[api.Decision]{}, err
	}
	return s.db.Decisions(ctx, actor.Reach(), store.DecisionFilter{Conversation: c.Key, Sandbox: f.Sandbox, Command: f.Command, WorkFilter: f.WorkFilter}, p)
}

// Sweep forgets the decisions from before a time.
func (s *Service) Sweep(ctx context.Context, before time.Time) error {
	return s.db.Write(ctx, func(tx *store.Tx) error { return tx.DeleteDecisionsBefore(ctx, before) })
}
