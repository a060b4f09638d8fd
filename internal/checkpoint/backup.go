package checkpoint

import (
	"context"
	"errors"
	"io"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// The methods here are for backups, and check no actor.

// ErrNoVolume means that a volume was erased before it could be exported.
var ErrNoVolume = errors.New("its sandbox has no volume any longer")

// SuspendErasing keeps the files of discarded checkpoints until resume is called.
func (s *Service) SuspendErasing() (resume func()) {
	s.suspensions.Add(1)
	return func() {
		s.suspensions.Add(-1)
		s.erasable.Broadcast()
	}
}

// Named returns the checkpoints that some records need, and their volumes too if asked.
func (s *Service) Named(ctx context.Context, r store.Reader, volumes bool) (named []driver.Holding, _ error) {
	storage, err := s.sandboxes.Checkpointer()
	if err != nil {
		if volumes {
			return nil, api.Errorf(api.CodeUnsupported, "%v, so it can't export volumes; leave them out with --no-volumes", err)
		}
		return nil, nil
	}
	holdings, err := storage.Holdings(ctx)
	for i := 0; i < len(holdings) && err == nil; i++ {
		var needed bool
		if h := holdings[i]; h.Checkpoint {
			needed, err = needsCheckpoint(ctx, r, h.ID)
		} else if volumes {
			needed, err = needsVolume(ctx, r, h.ID)
		}
		if needed {
			named = append(named, holdings[i])
		} else if store.IsNotFound(err) {
			err = nil
		}
	}
	return named, err
}

func needsCheckpoint(ctx context.Context, r store.Reader, id string) (bool, error) {
	if c, err := r.Checkpoint(ctx, id); err != nil || c.State == store.CheckpointReady {
		return err == nil, err
	}
	return r.IsSeed(ctx, id)
}

func needsVolume(ctx context.Context, r store.Reader, id string) (bool, error) {
	if !ident.Valid(id) { // a shared folder's
		return true, nil
	}
	sb, err := r.Sandbox(ctx, id)
	return err == nil && sb.Seed == "" && (!sb.Deleted() || sb.InTrash), err
}

// ExportHolding writes a checkpoint, or a volume as it is at one moment, as the driver's tar file.
func (s *Service) ExportHolding(ctx context.Context, h driver.Holding, w io.Writer) error {
	storage, err := s.sandboxes.Checkpointer()
	if err != nil {
		return err
	}
	if h.Checkpoint {
		return storage.Export(ctx, h.ID, w)
	}
	passing := derive("backup", h.ID) // it has no record, so gc takes any that a crash leaves, or else the next backup
	unlock, err := s.busy.Lock(ctx, passing)
	if err != nil {
		return err
	}
	defer unlock()
	if err := storage.RemoveCheckpoint(ctx, passing); err != nil {
		return err
	}
	if ident.Valid(h.ID) {
		_, err = s.sandboxes.Snapshot(ctx, sandbox.Snapshot{Sandbox: h.ID, Checkpoint: passing, Patient: true, Trashed: true, Begin: func() error { return nil }})
	} else {
		err = storage.Checkpoint(ctx, h.ID, passing, func() (func(), error) { return func() {}, nil })
	}
	if err == nil {
		err = storage.Export(ctx, passing, w)
	} else if sb, readErr := s.db.Sandbox(ctx, h.ID); readErr == nil && (sb.Deleted() && !sb.InTrash || sb.Settings.Lifecycle.Ephemeral && sb.Instance == "") {
		err = ErrNoVolume
	}
	return errors.Join(err, storage.RemoveCheckpoint(context.WithoutCancel(ctx), passing))
}
