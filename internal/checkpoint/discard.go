package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/store"
)

// Delete discards a checkpoint, and erases its files unless a fork is still being made from them.
func (s *Service) Delete(ctx context.Context, id string) error {
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		c, err := find(ctx, tx.Reader, id)
		if err != nil || c.State != store.CheckpointReady {
			return cmp.Or(err, notFound(id))
		}
		if actor, _ := auth.From(ctx); actor.ID != c.Owner {
			if err := actor.RequireAdmin("delete somebody else's checkpoint"); err != nil {
				return err
			}
		}
		return s.discard(ctx, tx, c, "it was deleted")
	})
	if err != nil {
		return err
	}
	return s.erase(ctx, id)
}

func (s *Service) discard(ctx context.Context, tx *store.Tx, c store.Checkpoint, reason string) error {
	tx.Finally(func(committed bool) {
		if abandon, ok := s.making.Load(c.ID); ok && committed {
			abandon.(context.CancelFunc)()
		}
		s.erasable.Broadcast()
	})
	return tx.DiscardCheckpoint(ctx, c, reason)
}

func (s *Service) discardByID(ctx context.Context, id, reason string) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		c, err := tx.Checkpoint(ctx, id)
		if err != nil {
			return err
		}
		return s.discard(ctx, tx, c, reason)
	})
}

// discardAll discards a sandbox's checkpoints, apart from those with a name if keepNamed.
func (s *Service) discardAll(ctx context.Context, tx *store.Tx, sandbox string, keepNamed bool, reason string) error {
	live, err := tx.LiveCheckpoints(ctx, sandbox)
	for i := 0; i < len(live) && err == nil; i++ {
		if c := live[i]; !keepNamed || c.Name == "" {
			err = s.discard(ctx, tx, c, reason)
		}
	}
	return err
}

func (s *Service) stopAsked(ctx context.Context, tx *store.Tx, sb store.Sandbox, req api.StopRequest) error {
	if !req.DiscardCheckpoints {
		return nil
	}
	return s.discardAll(ctx, tx, sb.ID, false, "a stop discarded it")
}

func (s *Service) changed(ctx context.Context, tx *store.Tx, old, sb store.Sandbox) error {
	if old.Seed != "" && old.Seed != sb.Seed {
		tx.Finally(func(bool) { s.erasable.Broadcast() })
	}
	switch {
	case sb.Intent == old.Intent || !sb.Intent.Deletes():
		return nil
	case sb.Intent == store.IntentPurge:
		return s.discardAll(ctx, tx, sb.ID, false, "its sandbox was purged")
	default:
		return s.discardAll(ctx, tx, sb.ID, true, "its sandbox was deleted, and it had no name")
	}
}

// Erase frees the files of a sandbox's discarded checkpoints. It checks no actor.
func (s *Service) Erase(ctx context.Context, sandbox string) error {
	ids, err := s.db.ErasableCheckpoints(ctx, sandbox)
	for _, id := range ids {
		err = errors.Join(err, s.erase(ctx, id))
	}
	return err
}

// Sweep has the erasing that failed, or that an earlier server left, tried again.
func (s *Service) Sweep(ctx context.Context, _ time.Time) (err error) {
	s.erasable.Broadcast()
	s.firstSweep.Do(func() { err = s.finishEmptyingTrash(ctx) })
	return err
}

// reap erases files as they lose their use, so that no step or stop has to wait for that.
func (s *Service) reap(ctx context.Context) {
	_ = s.erasable.Until(ctx, func() bool {
		ids, err := s.db.ErasableCheckpoints(ctx, "")
		for _, id := range ids {
			if _, underWay := s.making.Load(id); !underWay && !s.busy.HeldElsewhere(ctx, id) {
				err = errors.Join(err, s.erase(ctx, id))
			}
		}
		if err != nil && ctx.Err() == nil {
			s.opts.Log.Warn("erasing checkpoints needs another attempt", "error", err)
		}
		return false
	})
}

func (s *Service) erase(ctx context.Context, id string) error {
	unlock, err := s.busy.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	return s.eraseLocked(ctx, id)
}

// eraseLocked frees a checkpoint's files, if nothing needs them. The caller holds the id.
func (s *Service) eraseLocked(ctx context.Context, id string) error {
	if erasable, err := s.db.IsCheckpointErasable(ctx, id); !erasable {
		return err
	}
	if s.suspensions.Load() > 0 {
		if c, err := s.db.Checkpoint(ctx, id); err != nil || c.State != store.CheckpointMaking { // no backup has one that was never ready
			return err
		}
	}
	storage, err := s.sandboxes.Checkpointer()
	if err == nil {
		err = storage.RemoveCheckpoint(ctx, id)
	}
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) error { return tx.NoteCheckpointErased(ctx, id) })
}
