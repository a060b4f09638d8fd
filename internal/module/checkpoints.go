package module

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"net"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/tenant/stow"
)

// A checkpoint is a snapshot where the module can take one, and otherwise a tar file that the guest
// writes. A snapshot gets such a file too, the first time that its content is read.

var errNoSnapshot = errors.New("the module can't take a snapshot of it")

// Checkpoint implements driver.Checkpointer.
func (d *Driver) Checkpoint(ctx context.Context, sandbox, checkpoint string, hold driver.Hold) error {
	claim := store.SnapshotClaim{ID: checkpoint, Checkpoint: true}
	err := d.exclusive(ctx, sandbox, func(ctx context.Context) error {
		if pending, err := d.tars.Pending(ctx, sandbox); pending || err != nil {
			return cmp.Or(err, errNoSnapshot)
		}
		switch m, err := d.opts.DB.Machine(ctx, d.name, sandbox); {
		case store.IsNotFound(err):
			return d.share(ctx, sandbox, claim)
		case err != nil:
			return err
		case m.Instance == "" && d.can.Checkpoint.OK:
			return d.snapshot(ctx, m, claim)
		case d.can.LiveCheckpoint.OK:
			return d.awake(ctx, m, func() error { return d.snapshot(ctx, m, claim) })
		}
		return errNoSnapshot
	})
	if errors.Is(err, errNoSnapshot) || store.IsNotFound(err) {
		return d.tars.Checkpoint(ctx, sandbox, checkpoint, hold)
	}
	return err
}

// Clone implements driver.Checkpointer. The machine is made at the sandbox's next start.
func (d *Driver) Clone(ctx context.Context, checkpoint, sandbox string) error {
	return d.exclusive(ctx, sandbox, func(ctx context.Context) error {
		if _, err := d.opts.DB.SnapshotClaim(ctx, d.name, checkpoint); store.IsNotFound(err) {
			if err := d.tars.Clone(ctx, checkpoint, sandbox); err != nil {
				return err
			}
			return errors.Join(d.release(ctx, sandbox), d.abandon(ctx, sandbox))
		} else if err != nil {
			return err
		}
		// A provider may drop a snapshot unasked, so no files are given up for one that hasn't just worked.
		has, err := d.hasVolume(ctx, sandbox)
		if has {
			err = d.borrow(ctx, sandbox, checkpoint, func(string) error { return nil })
		}
		if err == nil {
			err = d.share(ctx, checkpoint, store.SnapshotClaim{ID: sandbox})
		}
		if err != nil {
			return err
		}
		return errors.Join(d.abandon(ctx, sandbox), d.tars.Forget(ctx, sandbox))
	})
}

// abandon parts a sandbox from its machine, even if the provider doesn't answer.
func (d *Driver) abandon(ctx context.Context, sandbox string) error {
	m, err := d.opts.DB.Machine(ctx, d.name, sandbox)
	if err == nil {
		err = d.forget(ctx, sandbox)
	}
	if err == nil && d.destroy(ctx, m.Binding) != nil {
		d.tidySoon()
	}
	return unlessMissing(err)
}

func (d *Driver) hasVolume(ctx context.Context, sandbox string) (bool, error) {
	_, noMachine := d.opts.DB.Machine(ctx, d.name, sandbox)
	_, noClaim := d.opts.DB.SnapshotClaim(ctx, d.name, sandbox)
	pending, err := d.tars.Pending(ctx, sandbox)
	return noMachine == nil || noClaim == nil || pending, errors.Join(unlessMissing(noMachine), unlessMissing(noClaim), err)
}

// RemoveCheckpoint implements driver.Checkpointer.
func (d *Driver) RemoveCheckpoint(ctx context.Context, checkpoint string) error {
	defer d.tryRemovingUnclaimed(ctx)
	return errors.Join(d.release(ctx, checkpoint), d.tars.RemoveCheckpoint(ctx, checkpoint))
}

// Changes implements driver.Checkpointer.
func (d *Driver) Changes(ctx context.Context, from, to string) iter.Seq2[api.Change, error] {
	return func(yield func(api.Change, error) bool) {
		if err := d.fetch(ctx, from, to); err != nil {
			yield(api.Change{}, err)
			return
		}
		d.tars.Changes(ctx, from, to)(yield)
	}
}

// Export implements driver.Checkpointer.
func (d *Driver) Export(ctx context.Context, checkpoint string, w io.Writer) error {
	if err := d.fetch(ctx, checkpoint); err != nil {
		return err
	}
	return d.tars.Export(ctx, checkpoint, w)
}

// Import implements driver.Checkpointer.
func (d *Driver) Import(ctx context.Context, checkpoint string, r io.Reader, maxBytes int64) error {
	return d.tars.Import(ctx, checkpoint, r, maxBytes)
}

// fetch gives each checkpoint that is only a snapshot its tar file.
func (d *Driver) fetch(ctx context.Context, checkpoints ...string) error {
	fetcher := stow.New(stow.Options{Blobs: d.opts.Blobs, Volumes: snapshots{d}})
	for _, id := range checkpoints {
		_, err := d.opts.DB.SnapshotClaim(ctx, d.name, id)
		if err == nil {
			if _, err = d.tars.Size(ctx, driver.Holding{ID: id, Checkpoint: true}); isAbsent(err) {
				err = fetcher.Checkpoint(ctx, id, id, nil)
			}
		}
		if unlessMissing(err) != nil && api.CodeOf(err) != api.CodeExists { // another reader may have been first
			return err
		}
	}
	return nil
}

func isAbsent(err error) bool { return api.CodeOf(err) == api.CodeCheckpointUnavailable }

// Holdings implements driver.Checkpointer.
func (d *Driver) Holdings(ctx context.Context) ([]driver.Holding, error) {
	holdings, err := d.tars.Holdings(ctx)
	if err != nil {
		return nil, err
	}
	claims, err := d.opts.DB.SnapshotClaims(ctx, d.name)
	for _, claim := range claims {
		holdings = append(holdings, driver.Holding{ID: claim.ID, Checkpoint: claim.Checkpoint})
	}
	slices.SortFunc(holdings, func(a, b driver.Holding) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(holdings), err
}

// Size implements driver.Checkpointer. It counts only the checkpoints that the server stores: a
// provider doesn't tell, and no machine is woken to be measured.
func (d *Driver) Size(ctx context.Context, h driver.Holding) (int64, error) {
	if !h.Checkpoint {
		return 0, nil
	}
	size, err := d.tars.Size(ctx, h)
	if isAbsent(err) {
		return 0, nil
	}
	return size, err
}

// volumes shows stow each sandbox's machine.
type volumes struct{ *Driver }

func (v volumes) Volumes(ctx context.Context) (sandboxes []string, _ error) {
	machines, err := v.opts.DB.Machines(ctx, v.name)
	for _, m := range machines {
		sandboxes = append(sandboxes, m.Sandbox)
	}
	return sandboxes, err
}

func (v volumes) Visit(ctx context.Context, sandbox string, use func(net.Conn) error) error {
	return v.locked(ctx, sandbox, func(ctx context.Context) error {
		m, err := v.opts.DB.Machine(ctx, v.name, sandbox)
		if err != nil {
			return cmp.Or(unlessMissing(err), stow.ErrNoVolume)
		}
		return v.awake(ctx, m, func() (err error) {
			var g gate
			if hasInstance(m) {
				g, err = v.open(ctx, m.Instance, module.Open{Binding: m.Binding})
			} else {
				visit := newVisit()
				g, err = v.wake(ctx, m.Binding, visit, v.guest(visit, false))
			}
			if err != nil {
				return err
			}
			return g.use(ctx, use)
		})
	})
}
