package module

import (
	"context"
	"errors"
	"net"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/store"
)

// Each function here needs the lock of the machine's sandbox.

// rest ends whatever runs on a machine, and keeps its files in the best way that the module has.
func (d *Driver) rest(ctx context.Context, m store.Machine) error {
	var err error
	if d.can.Stop.OK {
		if err = d.change(ctx, module.MethodStop, m.Binding); err == nil {
			m.Instance, m.Suspended = "", false
			return d.put(ctx, m)
		}
	} else if err = d.evacuate(ctx, m); err == nil {
		return d.discard(ctx, m)
	}
	if isGone(err) {
		return d.lose(ctx, m)
	}
	return err
}

// evacuate copies the files out of a machine that can't be stopped.
func (d *Driver) evacuate(ctx context.Context, m store.Machine) error {
	if pending, err := d.tars.Pending(ctx, m.Sandbox); pending || err != nil {
		return err // it never got them, or they have been copied
	}
	if d.can.LiveCheckpoint.OK && !m.Suspended {
		err := d.snapshot(ctx, m, store.SnapshotClaim{ID: m.Sandbox})
		if err == nil || isGone(err) {
			return err
		}
		d.opts.Log.Warn("a stopping sandbox got no snapshot, so its files are copied through the guest", "sandbox", m.Sandbox, "error", err)
	}
	// A new guest ends all that the last one left running, and answers even if that one has hung.
	g, err := d.wake(ctx, m.Binding, m.Instance, d.guest(m.Instance, false))
	if err != nil {
		return err
	}
	return g.use(ctx, func(conn net.Conn) error { return d.tars.Park(ctx, m.Sandbox, conn) })
}

// awake calls work while a machine runs, and leaves it as it was.
func (d *Driver) awake(ctx context.Context, m store.Machine, work func() error) error {
	if hasInstance(m) && !m.Suspended {
		return work()
	}
	back := func() error { return d.change(ctx, module.MethodPause, m.Binding) }
	if !m.Suspended {
		m.Instance, back = newVisit(), func() error { return d.rest(ctx, m) }
		if err := d.put(ctx, m); err != nil {
			return err
		}
	}
	_, err := d.open(ctx, m.Instance, module.Open{Binding: m.Binding, Wake: true})
	if isGone(err) && !m.Suspended { // the record stays, so that the next start reports the loss
		m.Instance = ""
		return errors.Join(err, d.put(ctx, m))
	}
	if err == nil {
		err = work()
	}
	return errors.Join(err, back())
}
