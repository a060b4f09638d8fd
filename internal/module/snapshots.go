package module

import (
	"context"
	"errors"
	"net"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/store"
)

// A snapshot is what a module calls a checkpoint. Sandlot's checkpoints claim snapshots, and so do
// sandboxes that have no machine yet. One is removed once nothing claims it.

// snapshot has the provider copy a machine, and makes the claim to that.
func (d *Driver) snapshot(ctx context.Context, m store.Machine, claim store.SnapshotClaim) error {
	var saved module.Saved
	err := d.call(ctx, workTimeout/2, module.MethodCheckpoint, module.Checkpoint{Binding: m.Binding, Name: newName(claim.ID)}, &saved)
	if err == nil {
		err = d.module.CheckStorable("checkpoint", saved.Checkpoint)
	}
	if err != nil {
		return err
	}
	claim.Driver, claim.Reference = d.name, saved.Checkpoint
	return d.claim(ctx, claim)
}

func (d *Driver) claim(ctx context.Context, claim store.SnapshotClaim) error {
	return d.opts.DB.WriteSynced(ctx, func(tx *store.Tx) error { return tx.PutSnapshotClaim(ctx, claim) })
}

// share makes a claim to the snapshot of another, or fails with store.ErrNotFound.
func (d *Driver) share(ctx context.Context, from string, claim store.SnapshotClaim) error {
	return d.opts.DB.WriteSynced(ctx, func(tx *store.Tx) error {
		source, err := tx.SnapshotClaim(ctx, d.name, from)
		if err != nil {
			return err
		}
		claim.Driver, claim.Reference = d.name, source.Reference
		return tx.PutSnapshotClaim(ctx, claim)
	})
}

// release drops the claim of a checkpoint or a sandbox, if it has one.
func (d *Driver) release(ctx context.Context, id string) error {
	if _, err := d.opts.DB.SnapshotClaim(ctx, d.name, id); err != nil {
		return unlessMissing(err)
	}
	defer d.tidySoon()
	return d.opts.DB.WriteSynced(ctx, func(tx *store.Tx) error { return tx.DeleteSnapshotClaim(ctx, d.name, id) })
}

// borrow calls work with a machine that is made from a checkpoint's snapshot, and destroyed after.
// It needs the lock that it is told of.
func (d *Driver) borrow(ctx context.Context, lock, checkpoint string, work func(binding string) error) error {
	claim, err := d.opts.DB.SnapshotClaim(ctx, d.name, checkpoint)
	if err != nil {
		return err
	}
	binding, err := d.create(ctx, lock, claim.Reference)
	if err != nil {
		return err
	}
	return errors.Join(work(binding), d.destroy(ctx, binding))
}

// snapshots shows stow each checkpoint's snapshot as a volume.
type snapshots struct{ *Driver }

func (s snapshots) Volumes(context.Context) ([]string, error) { return nil, nil }

func (s snapshots) Visit(ctx context.Context, checkpoint string, use func(net.Conn) error) error {
	visit := newVisit()
	return s.locked(ctx, visit, func(ctx context.Context) error {
		return s.borrow(ctx, visit, checkpoint, func(binding string) error {
			g, err := s.wake(ctx, binding, visit, s.guest(visit, false))
			if err != nil {
				return err
			}
			return g.use(ctx, use)
		})
	})
}
