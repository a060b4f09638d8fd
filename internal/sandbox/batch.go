package sandbox

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/store"
)

// InitAll starts the sandboxes of the actor's workspace ahead of their use, apart from those that
// are orphaned or ephemeral.
func (s *Service) InitAll(ctx context.Context, wait time.Duration) (api.Batch, error) {
	wanted := func(sb store.Sandbox) bool {
		return !s.View(sb).Orphaned && !sb.Settings.Lifecycle.Ephemeral && !sb.Intent.Deletes()
	}
	batch, err := s.batch(ctx, "start all sandboxes", wait, func(ctx context.Context, tx *store.Tx, sb *store.Sandbox) error {
		if !wanted(*sb) {
			return nil
		}
		return s.wake(ctx, tx, sb)
	})
	for i, item := range batch.Items {
		if item.State != api.StateFailed || item.Error != nil {
			continue
		}
		if sb, err := s.db.Sandbox(ctx, item.SandboxID); err == nil && wanted(sb) {
			batch.Items[i].Error = api.AsError(errFailedToStart(sb.ID, sb.Reason))
		}
	}
	return batch, err
}

// StopAll stops every sandbox of the actor's workspace.
func (s *Service) StopAll(ctx context.Context, wait time.Duration) (api.Batch, error) {
	return s.batch(ctx, "stop all sandboxes", wait, s.askStop(api.StopRequest{}))
}

// DestroyAll deletes every sandbox of the actor's workspace. Their volumes go to the trash.
func (s *Service) DestroyAll(ctx context.Context, wait time.Duration) (api.Batch, error) {
	return s.batch(ctx, "delete all sandboxes", wait, s.remove(store.IntentDelete, ""))
}

func (s *Service) batch(ctx context.Context, what string, wait time.Duration, e edit) (api.Batch, error) {
	actor, err := auth.Principal(ctx, what)
	if err := cmp.Or(err, actor.RequireAdmin(what)); err != nil {
		return api.Batch{}, err
	}
	var all []store.Sandbox
	for p := (api.Paging{Limit: api.MaxPageSize}); ; {
		page, err := s.db.Sandboxes(ctx, actor.Reach(), store.SandboxFilter{}, p)
		if err != nil {
			return api.Batch{}, err
		}
		if all, p.Cursor = append(all, page.Items...), page.NextCursor; p.Cursor == "" {
			return s.driveAll(ctx, all, wait, e), nil
		}
	}
}

// driveAll submits the edit for every sandbox before it waits for any. One's failure stops no other.
func (s *Service) driveAll(ctx context.Context, all []store.Sandbox, wait time.Duration, e edit) api.Batch {
	deadline, errs := time.Now().Add(wait), make([]error, len(all))
	batch := api.Batch{Items: make([]api.BatchItem, len(all))}
	for i, sb := range all {
		batch.Items[i].SandboxID = sb.ID
		all[i], errs[i] = s.submit(ctx, sb.ID, e)
	}
	for i, sb := range all {
		item, err := &batch.Items[i], errs[i]
		switch {
		case errors.Is(err, errBusy):
			sb, item.Confirmed, err = s.drive(ctx, item.SandboxID, deadline, e)
		case err == nil:
			sb, item.Confirmed, err = s.await(ctx, sb, deadline)
		}
		if item.State = sb.State; err != nil {
			item.Error = api.AsError(err)
		}
	}
	return batch
}

// StopInstances stops every instance that it holds, for a server that is about to exit.
func (s *Service) StopInstances(ctx context.Context, wait time.Duration) error {
	tended, err := s.db.HeldSandboxes(ctx)
	errs := []error{err}
	for _, item := range s.driveAll(ctx, tended, wait, endInstance("")).Items {
		if !item.Confirmed {
			errs = append(errs, errors.New("sandbox "+item.SandboxID+" is still "+string(item.State)))
		}
	}
	return errors.Join(errs...)
}
