package repo

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/repo/git"
	"github.com/sandlot/sandlot/internal/repo/mirror"
	"github.com/sandlot/sandlot/internal/store"
)

// PushBranch is Push for a branch that is within the actor's reach.
func (s *Service) PushBranch(ctx context.Context, name, branch string) (api.Branch, error) {
	rp, _, err := s.reachBranch(ctx, name, branch)
	if err != nil {
		return api.Branch{}, err
	}
	return s.Push(ctx, rp, branch)
}

// Push passes a branch's kept head upstream. The push outlasts ctx, and even the server. Its
// outcome is in the branch's record, and is an event.
func (s *Service) Push(ctx context.Context, rp api.Repo, branch string) (api.Branch, error) {
	b, err := s.branch(ctx, rp, branch)
	if err != nil {
		return b.Branch, err
	}
	err = s.edit(ctx, b.ID, func(_ *store.Tx, b *store.Branch) error {
		if b.Head == "" {
			return api.Errorf(api.CodeConflict, "no commit of %s has reached the server yet; push from its sandbox, or stop that", branch)
		}
		b.Offered, b.PushState, b.PushError = b.Head, api.PushPending, ""
		return nil
	})
	if err == nil {
		err = await(ctx, s.publish(rp, b.ID))
	}
	if latest, readErr := s.db.BranchByID(ctx, b.ID); readErr == nil {
		b = latest
	}
	if err != nil {
		return b.Branch, fmt.Errorf("pushing %s: %w", branch, err)
	}
	return b.Branch, nil
}

func (s *Service) edit(ctx context.Context, id string, edit func(*store.Tx, *store.Branch) error) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		b, err := tx.BranchByID(ctx, id)
		if err == nil {
			err = edit(tx, &b)
		}
		if err != nil {
			return err
		}
		b.UpdatedAt = store.Now()
		return tx.PutBranch(ctx, b)
	})
}

// publish begins to pass a branch's offered commit upstream.
func (s *Service) publish(rp api.Repo, id string) <-chan error {
	return s.detach(func(ctx context.Context) error {
		unlock, err := s.pushing.Lock(ctx, id)
		if ctx.Err() != nil && err != nil {
			return errStopping
		} else if err != nil {
			return err
		}
		defer unlock()
		b, err := s.db.BranchByID(ctx, id)
		if err != nil || b.PushState == api.PushDone { // by a push that was waiting before this one
			return err
		}
		failure := s.within(ctx, func(ctx context.Context) error { return s.passOn(ctx, rp, b) })
		if errors.Is(failure, errStopping) {
			return failure
		}
		if err := s.settle(ctx, rp, b, failure); err != nil || failure != nil {
			return errors.Join(failure, err)
		}
		_ = s.Fetch(ctx, rp) // so that the next push is judged against this one
		return nil
	})
}

// passOn moves upstream's branch to the offered commit, if that loses nobody else's.
func (s *Service) passOn(ctx context.Context, rp api.Repo, b store.Branch) error {
	remote, ref := s.remote(rp, rp.URL), git.Heads+b.Name
	offer, err := remote.Advertise(ctx, git.ReceivePack)
	if err != nil {
		return err
	}
	// The pack leaves out what the mirror says that upstream has, and the tip must be there to be judged.
	if err := s.Fetch(ctx, rp); err != nil {
		return err
	}
	v, err := s.view(ctx, rp, b)
	if err != nil {
		return err
	}
	defer v.Close()
	tip := offer.IDs[ref]
	ours := tip != "" && (tip == b.Pushed || tip == b.Sent)
	if !ours {
		b.Theirs = tip
	}
	if err := requireKept(ctx, v, b); err != nil {
		return err
	}
	err = s.edit(ctx, b.ID, func(_ *store.Tx, record *store.Branch) error {
		if record.Sent, record.Theirs = b.Offered, b.Theirs; ours {
			record.Pushed = tip
		}
		return nil
	})
	if err != nil || tip == b.Offered {
		return err
	}
	if err := v.SendLarge(ctx, remote, b.ID, b.Offered); err != nil {
		return err
	}
	spool, err := v.Spool()
	if err != nil {
		return err
	}
	defer spool.Close()
	return remote.Push(ctx, offer, ref, b.Offered, spool, func(w io.Writer) error { return v.Pack(ctx, b.Offered, w) })
}

// requireKept refuses an offer that would drop commits which others put on the branch upstream.
func requireKept(ctx context.Context, v *mirror.View, b store.Branch) error {
	if b.Theirs == "" {
		return nil
	}
	kept, err := v.Contains(ctx, b.Theirs, b.Offered)
	if _, unknown := errors.AsType[*git.Error](err); unknown || err == nil && !kept {
		return api.Errorf(api.CodeConflict, "upstream's %s has somebody else's commits, up to %.12s, which this push would drop; fetch, merge or rebase onto them, and push again", b.Name, b.Theirs)
	}
	return err
}

// settle records the outcome of a push.
func (s *Service) settle(ctx context.Context, rp api.Repo, tried store.Branch, failure error) error {
	return s.edit(ctx, tried.ID, func(tx *store.Tx, b *store.Branch) error {
		state, event := api.PushDone, api.Event{
			Type: api.EventBranchPushed, Workspace: rp.Workspace, Owner: b.Owner, SandboxID: b.Sandbox,
			EventDetails: api.EventDetails{Repo: rp.Name, Branch: b.Name, Commit: tried.Offered},
		}
		if failure != nil {
			state, event.Type, event.Reason = api.PushFailed, api.EventBranchPushFailed, s.public(failure)
		} else {
			b.Pushed = tried.Offered
		}
		if b.Offered == tried.Offered {
			b.PushState, b.PushError = state, event.Reason
		}
		return tx.AddEvent(ctx, event)
	})
}
