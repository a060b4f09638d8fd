// Package scope is the service that finds or makes the sandbox for a user, a conversation, a
// topic, a session or a job, and records why it chose that one.
package scope

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/checkout"
	"github.com/sandlot/sandlot/internal/command"
	"github.com/sandlot/sandlot/internal/conversation"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// Service decides where work happens.
type Service struct {
	db        *store.DB
	sandboxes *sandbox.Service
	commands  *command.Service
	checkouts *checkout.Service
}

// New returns the service.
func New(db *store.DB, sandboxes *sandbox.Service, commands *command.Service) *Service {
	return &Service{db: db, sandboxes: sandboxes, commands: commands}
}

// UseCheckouts sets where conversations get their checkouts. It comes before any call.
func (s *Service) UseCheckouts(checkouts *checkout.Service) { s.checkouts = checkouts }

// Create makes a sandbox with the given id and starts it. If the settings have a scope that has
// one already, it wakes that one instead, provided that the settings don't contradict it.
func (s *Service) Create(ctx context.Context, id string, settings api.SandboxSettings, wait time.Duration) (api.Sandbox, error) {
	sb, outcome, err := s.provide(ctx, id, settings)
	if err == nil && outcome == api.OutcomeConnected {
		err = agree(settings, s.sandboxes.View(sb))
	}
	if err != nil {
		return api.Sandbox{}, err
	}
	auth.Creating(ctx, sb.ID)
	return s.sandboxes.Connect(ctx, sb, outcome, wait)
}

func (s *Service) provide(ctx context.Context, id string, settings api.SandboxSettings) (sb store.Sandbox, outcome api.Outcome, err error) {
	actor, err := auth.From(ctx)
	if err := cmp.Or(err, s.sandboxes.Check(ctx, settings)); err != nil {
		return sb, "", err
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		home, err := homeOf(ctx, tx, actor, settings.Scope)
		if err == nil {
			sb, outcome, err = s.sandboxes.Provide(ctx, tx, home.blueprint(id, actor.Workspace, settings))
		}
		if err != nil {
			return err
		}
		return tx.NoteUse(ctx, home.conversation, sb.ID)
	})
	return sb, outcome, err
}

// RunInJob runs a command in a job's sandbox, which it makes if there is none.
func (s *Service) RunInJob(ctx context.Context, id, key string, req api.JobCommand) (*command.Handle, error) {
	req.SandboxDefaults.Scope = api.Scope{Kind: api.ScopeJob, Key: key}
	describe := func() (string, error) {
		shown := req.SandboxDefaults
		shown.Mounts = api.WithoutKeys(shown.Mounts)
		settings, err := json.Marshal(shown)
		return "a job's sandbox with the settings " + string(settings), err
	}
	place := func() (command.Placement, error) {
		sb, _, err := s.provide(ctx, ident.New(), req.SandboxDefaults)
		return command.Placement{Sandbox: sb}, err
	}
	return s.commands.Start(ctx, id, command.Destination{Describe: describe, Place: place}, req.CommandRequest)
}

// home is whose a scope's sandbox is, and how it is found again.
type home struct {
	owner        string
	binding      store.Binding
	scope        api.Scope
	conversation string // the key of the one that it is for, if any
}

func (h home) blueprint(id, workspace string, settings api.SandboxSettings) sandbox.Blueprint {
	settings.Scope = h.scope
	return sandbox.Blueprint{ID: id, AnyID: true, Workspace: workspace, Owner: h.owner, Binding: h.binding, Settings: settings}
}

// homeOf resolves a scope that the actor names.
func homeOf(ctx context.Context, tx *store.Tx, actor auth.Actor, scope api.Scope) (h home, err error) {
	switch scope.Kind {
	case "":
		h = home{owner: actor.ID}
	case api.ScopePersonal:
		h = personal(actor.Workspace, actor.ID)
	case api.ScopeConversation:
		var c store.Conversation
		c, err = conversation.Join(ctx, tx, scope.Key)
		h = ofConversation(c)
	case api.ScopeTopic:
		var t store.Topic
		if t, err = conversation.JoinTopic(ctx, tx, scope.Key, scope.Title); err == nil && t.SandboxMode == api.ModeCreator && t.Owner != actor.ID {
			err = actor.RequireAdmin("reach the sandbox of a topic's creator outside its conversations")
		}
		h = ofTopic(t)
	default:
		h = home{owner: actor.ID, binding: store.Bind(scope.Kind, actor.Workspace, actor.ID, scope.Key), scope: scope}
	}
	h.scope.Title = cmp.Or(h.scope.Title, scope.Title)
	return h, err
}

func personal(workspace, user string) home {
	return home{owner: user, binding: store.Bind(api.ScopePersonal, workspace, user), scope: api.Scope{Kind: api.ScopePersonal, Key: user}}
}

func ofConversation(c store.Conversation) home {
	return home{owner: c.Owner, binding: c.Binding(), scope: api.Scope{Kind: api.ScopeConversation, Key: c.ID, Title: c.Title}, conversation: c.Key}
}

func ofTopic(t store.Topic) home {
	if t.SandboxMode == api.ModeCreator {
		return personal(t.Workspace, t.Owner)
	}
	return home{owner: t.Owner, binding: t.Binding(), scope: api.Scope{Kind: api.ScopeTopic, Key: t.ID, Title: t.Title}}
}
