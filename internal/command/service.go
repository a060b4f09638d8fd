// Package command is the service that runs commands, and collects their output and exit status
// whether or not anybody is waiting for them.
package command

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/conversation"
	"github.com/sandlot/sandlot/internal/outlog"
	"github.com/sandlot/sandlot/internal/policy"
	"github.com/sandlot/sandlot/internal/policy/approval"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/variable"
)

// Options is what the service is made of.
type Options struct {
	DB            *store.DB
	Logs          *outlog.Logs
	Sandboxes     *sandbox.Service
	Conversations *conversation.Service
	Variables     *variable.Service
	Policy        *policy.Service
	Log           *slog.Logger
}

// Service manages commands.
type Service struct {
	db            *store.DB
	logs          *outlog.Logs
	sandboxes     *sandbox.Service
	conversations *conversation.Service
	variables     *variable.Service
	policy        *policy.Service
	approvals     *approval.Service
	log           *slog.Logger

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	working sync.WaitGroup

	mu      sync.Mutex
	live    map[string]*live // every command that isn't settled, and is collected here
	mirrors map[string]*live // some of the others
}

// New returns the service. Adopt makes it take over what is stored.
func New(o Options) *Service {
	s := &Service{
		db: o.DB, logs: o.Logs, sandboxes: o.Sandboxes, conversations: o.Conversations, variables: o.Variables,
		policy: o.Policy, approvals: approval.New(o.DB, o.Conversations), log: o.Log, live: map[string]*live{}, mirrors: map[string]*live{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.hearOthers()
	return s
}

// Close stops collecting. Commands carry on, and their guests keep what they print.
func (s *Service) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.working.Wait()
}

// Busy reports whether any command is still to be settled.
func (s *Service) Busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.live) > 0
}

// Adopt collects every unsettled command that has no collector: what an earlier server left, and
// later what a commit left that only seemed to fail. It first comes before any call.
func (s *Service) Adopt(ctx context.Context) error {
	return s.db.Write(ctx, func(tx *store.Tx) error { return s.Inherit(ctx, tx) })
}

// Inherit is Adopt as a part of a transaction.
func (s *Service) Inherit(ctx context.Context, tx *store.Tx) error {
	unsettled, err := tx.HeldCommands(ctx)
	for _, old := range unsettled {
		if s.find(old.ID) != nil {
			continue
		}
		c := old
		c.Task = !c.Foreground // its caller is gone, so nobody would hear of its end otherwise
		if err := tx.UpdateCommand(ctx, old, c); err != nil {
			return err
		}
		s.collectOnCommit(tx, c, nil)
	}
	return err
}

// Open returns a command to an actor who started it or may work in its sandbox.
func (s *Service) Open(ctx context.Context, id string) (*Handle, error) {
	actor, err := auth.From(ctx)
	if err != nil {
		return nil, err
	}
	c, err := s.db.Command(ctx, id)
	if err == nil && !actor.Reach().Covers(c.Workspace, c.Owner) {
		var sb store.Sandbox
		admitted := false
		if sb, err = s.db.Sandbox(ctx, c.Sandbox); err == nil {
			admitted, err = sandbox.Admits(ctx, s.db.Reader, sb, actor)
		}
		if !admitted {
			err = cmp.Or(err, store.ErrNotFound)
		}
	}
	if store.IsNotFound(err) {
		return nil, api.Errorf(api.CodeNotFound, "there is no command %.80q", id)
	}
	if err == nil && c.Task {
		err = actor.RefuseSubagent("reach a background task")
	}
	if err != nil {
		return nil, err
	}
	return s.handle(c), nil
}

func (s *Service) find(id string) *live {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live[id]
}

// edit returns the part of a transaction that changes a command, unless it is settled.
func edit(ctx context.Context, l *live, change func(*store.Command)) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		old, err := tx.Command(ctx, l.command.ID)
		if err != nil || old.Settled() {
			return err
		}
		c := old
		c.PID = cmp.Or(c.PID, l.status().pid)
		change(&c)
		return tx.UpdateCommand(ctx, old, c)
	}
}
