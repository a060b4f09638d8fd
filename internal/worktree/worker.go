package worktree

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/command"
	"github.com/sandlot/sandlot/internal/store"
)

const startWorker = "start a worker"

// StartWorker runs a command under the given id in an active worktree's checkout. Like any command,
// it wakes the sandbox.
func (s *Service) StartWorker(ctx context.Context, id, worktree string, req api.WorkerRequest) (_ *command.Handle, err error) {
	defer s.noteMismatch(ctx, &err)
	w, err := s.find(ctx, worktree)
	if err != nil {
		return nil, err
	}
	if rest, within := strings.CutPrefix(s.checkouts.Abs(req.Cwd)+"/", w.Path+"/"); within && path.IsAbs(req.Cwd) {
		req.Cwd = path.Join(".", rest)
	}
	if err := checkInside("cwd", req.Cwd); err != nil {
		return nil, err
	}
	if req.Cwd = path.Join(w.Path, req.Cwd); req.Background == "" && req.WaitMS == nil {
		req.Background = api.BackgroundNow
	}
	return s.opts.Commands.Start(ctx, id, command.Destination{
		Describe: func() (string, error) {
			return fmt.Sprintf("worktree %s in sandbox %s", w.ID, w.Sandbox), requireState(w, startWorker, api.WorktreeActive)
		},
		Place: func() (command.Placement, error) { return s.placeWorker(ctx, w, req.Sandbox) },
	}, req.CommandRequest)
}

func (s *Service) placeWorker(ctx context.Context, w store.Worktree, named string) (p command.Placement, _ error) {
	if named != "" && named != w.Sandbox {
		sb, err := s.sandboxes.Find(ctx, named)
		if err != nil {
			return p, err
		}
		if sb.ID != w.Sandbox {
			return p, refuse(w, "can't %s: worktree %s is in sandbox %s, and the request named %s", startWorker, w.ID, w.Sandbox, sb.ID).on(sb.ID)
		}
	}
	looking, cancel := context.WithCancel(ctx) // from here on, only the command keeps the sandbox awake
	defer cancel()
	p.Record = func(tx *store.Tx, c store.Command) error { return recordWorker(ctx, tx, w.ID, c) }
	err := s.within(looking, w.ID, action{name: startWorker, wakes: true}, func(ctx context.Context, in *inside) error {
		in.noteOffBranch(ctx)
		p.Sandbox = in.session.Sandbox
		return nil
	})
	return p, err
}

// recordWorker is in the transaction that records the command, so none starts after an archive.
func recordWorker(ctx context.Context, tx *store.Tx, id string, c store.Command) error {
	w, err := tx.Worktree(ctx, id)
	if err := cmp.Or(err, requireState(w, startWorker, api.WorktreeActive)); err != nil {
		return err
	}
	w.Worker = c.ID
	d := placementOf("it is the sandbox of the worker's worktree")
	d.CommandID, d.Conversation, d.Path = c.ID, c.ConversationName, c.Request.Cwd
	return cmp.Or(tx.PutWorktree(ctx, w), decideIn(ctx, tx, c.Conversation, w, d))
}
