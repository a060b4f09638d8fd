package command

import (
	"cmp"
	"context"
	"path"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/conversation"
	"github.com/sandlot/sandlot/internal/policy/approval"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// Placement is the sandbox that a command runs in, which its actor has been authorised for.
type Placement struct {
	Sandbox store.Sandbox
	// Dir, if set, is where the command's folder is relative to, in place of the workspace.
	Dir string
	// Record, if set, is part of the transaction that records the command.
	Record func(*store.Tx, store.Command) error
}

// Destination is where a request wants its command to run.
type Destination struct {
	// Describe puts it into words, for a person who is asked to approve. It makes and wakes nothing.
	Describe func() (string, error)
	// Place finds or makes the sandbox.
	Place func() (Placement, error)
}

// maxPlacements bounds how often a command looks for a sandbox, if each is deleted under it.
const maxPlacements = 3

// Start records a command under the given id and has it run, if the policy lets it, waking its
// sandbox if need be. If an earlier attempt recorded that id, it returns that command.
func (s *Service) Start(ctx context.Context, id string, to Destination, req api.CommandRequest) (*Handle, error) {
	actor, err := auth.From(ctx)
	if err := cmp.Or(err, validate(req), checkSubagent(actor, req)); err != nil {
		return nil, err
	}
	if earlier, err := s.Open(ctx, id); api.CodeOf(err) != api.CodeNotFound {
		return earlier, err
	}
	if err := s.checkUser(req); err != nil {
		return nil, err
	}
	if req.Conversation != "" { // before a sandbox is woken for nothing
		if err := conversation.CheckJoinable(ctx, s.db.Reader, req.Conversation); err != nil {
			return nil, err
		}
	}
	c := newCommand(id, actor.Workspace, actor.ID, req)
	c.Foreground = actor.Subagent || req.Background == api.BackgroundNever
	c.Task = !c.Foreground && patience(req) == 0
	approved, err := s.clear(ctx, c, to)
	var h *Handle
	if err == nil && !approved.Ran() {
		h, err = s.launch(ctx, c, to, approved)
	}
	if approved.Ran() {
		auth.Creating(ctx, approved.Command)
		return s.Open(ctx, approved.Command)
	}
	return h, err
}

func (s *Service) launch(ctx context.Context, c store.Command, to Destination, approved *approval.Approval) (*Handle, error) {
	for attempt := 1; ; attempt++ {
		placement, err := to.Place()
		if err != nil {
			return nil, err
		}
		auth.Reached(ctx, placement.Sandbox.ID, placement.Sandbox.ID)
		placed := c
		if placement.Dir != "" && !path.IsAbs(c.Request.Cwd) {
			placed.Request.Cwd = path.Join(placement.Dir, c.Request.Cwd)
		}
		var l *live
		_, err = s.sandboxes.Enter(ctx, placement.Sandbox, func(session sandbox.Session) (err error) {
			l, err = s.admit(ctx, session, placed, approved, placement.Record)
			return err
		})
		if err == nil {
			return &Handle{s: s, command: l.command, live: l}, nil
		}
		if sb, _ := s.db.Sandbox(ctx, placement.Sandbox.ID); !sb.Deleted() && !sb.Intent.Deletes() || attempt == maxPlacements {
			return nil, err
		}
	}
}

func newCommand(id, workspace, owner string, req api.CommandRequest) store.Command {
	return store.Command{
		ID: id, Workspace: workspace, Owner: owner, Request: req, Relaunch: req.Relaunch,
		State: api.CommandRunning, Result: api.ResultPending,
	}
}

// admit records the command for the session's instance.
func (s *Service) admit(ctx context.Context, session sandbox.Session, c store.Command, approved *approval.Approval, also func(*store.Tx, store.Command) error) (l *live, err error) {
	// Ask first, so that a mistake is refused and leaves no record.
	if account := otherAccount(c.Request); account != "" {
		if err := session.Link.Call(ctx, wire.OpAccount, account, nil); err != nil {
			return nil, err
		}
	}
	if req := c.Request; req.Cwd != "" || needsRoot(req) {
		if err := session.Link.Call(ctx, wire.OpCheck, wire.Spec{Cwd: req.Cwd, Root: needsRoot(req)}, nil); err != nil {
			return nil, err
		}
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		if name := c.Request.Conversation; name != "" {
			joined, err := conversation.Join(ctx, tx, name)
			if err != nil {
				return err
			}
			c.Conversation, c.ConversationName, c.Generation = joined.Key, joined.ID, joined.Generation
		}
		if err := cmp.Or(approved.Spend(ctx, tx, c), checkRoom(ctx, tx, session.Sandbox.ID, c)); err != nil {
			return err
		}
		if l, err = s.record(ctx, tx, session, c); err != nil || also == nil {
			return err
		}
		return also(tx, l.command)
	})
	return l, err
}

func checkRoom(ctx context.Context, tx *store.Tx, sandbox string, c store.Command) error {
	if running, err := tx.CountUnsettledCommands(ctx, sandbox); err != nil || running >= api.MaxRunningCommands {
		return cmp.Or(err, api.Errorf(api.CodeExhausted, "the sandbox already runs %d commands, which is its limit", running))
	}
	if !c.Relaunch {
		return nil
	}
	if services, err := tx.CommandsToRelaunch(ctx, sandbox); err != nil || len(services) >= api.MaxRelaunches {
		return cmp.Or(err, api.Errorf(api.CodeExhausted, "relaunch: the sandbox already has %d such services, which is its limit; stop one", len(services)))
	}
	return nil
}

// record adds a command, and has its collection begin if the transaction commits.
func (s *Service) record(ctx context.Context, tx *store.Tx, session sandbox.Session, c store.Command) (l *live, err error) {
	steps := 1
	if c.Request.ReadOnly {
		steps = 0
	}
	c.Sandbox, c.Instance, c.StartedAt = session.Sandbox.ID, session.Sandbox.Instance, store.Now()
	ranCode := c.StartedAt
	if c.Hook != "" {
		ranCode = time.Time{}
	}
	if c.Step, err = session.Admit(ctx, tx, steps, ranCode); err != nil {
		return nil, err
	}
	if held, err := tx.Holds(ctx, c.Sandbox); !held {
		return s.delegateOnCommit(tx, c), cmp.Or(err, tx.AddCommand(ctx, c))
	}
	return s.collectOnCommit(tx, c, &session), tx.AddCommand(ctx, c)
}

func (s *Service) setLive(id string, l *live) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live[id] = l; l == nil {
		delete(s.live, id)
	}
}
