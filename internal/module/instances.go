package module

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/store"
)

// Start implements driver.Driver.
func (d *Driver) Start(ctx context.Context, spec driver.Spec) error {
	if err := d.Check(spec); err != nil {
		return err
	}
	return d.exclusive(ctx, spec.Sandbox, func(ctx context.Context) error {
		d.starting.Store(spec.Instance, spec.Sandbox)
		defer d.starting.Delete(spec.Instance)
		_, err := d.occupy(ctx, spec.Sandbox, spec.Instance)
		return err
	})
}

// Connect implements driver.Driver.
func (d *Driver) Connect(ctx context.Context, instance string) (net.Conn, error) {
	m, err := d.opts.DB.MachineOfInstance(ctx, d.name, instance)
	if err != nil {
		return nil, fmt.Errorf("instance %s: %w", instance, err)
	}
	if m.Suspended {
		return nil, api.Errorf(api.CodeUnavailable, "instance %s is suspended", instance)
	}
	g, err := d.open(ctx, instance, module.Open{Binding: m.Binding})
	if module.CodeOf(err) == module.CodeConflict && d.wakeIfPausedByProvider(ctx, instance) == nil {
		g, err = d.open(ctx, instance, module.Open{Binding: m.Binding})
	}
	if err != nil {
		return nil, explain(err)
	}
	return g(ctx)
}

// wakeIfPausedByProvider is for a machine whose timeout passed while the server was down, and whose
// guest still has output to hand over.
func (d *Driver) wakeIfPausedByProvider(ctx context.Context, instance string) error {
	return d.onInstance(ctx, instance, func(ctx context.Context, m store.Machine) error {
		if state, err := d.status(ctx, m.Binding); state != module.Paused || m.Suspended {
			return err
		}
		_, err := d.open(ctx, instance, module.Open{Binding: m.Binding, Wake: true})
		return err
	})
}

// Destroy implements driver.Driver.
func (d *Driver) Destroy(ctx context.Context, instance string) error {
	return unlessMissing(d.onInstance(ctx, instance, d.rest))
}

// Suspend implements driver.Suspender.
func (d *Driver) Suspend(ctx context.Context, instance string) error {
	return d.onInstance(ctx, instance, func(ctx context.Context, m store.Machine) error {
		m.Suspended = true
		if err := d.put(ctx, m); err != nil {
			return err
		}
		return d.change(ctx, module.MethodPause, m.Binding)
	})
}

// Wake implements driver.Suspender.
func (d *Driver) Wake(ctx context.Context, instance string) error {
	return d.onInstance(ctx, instance, func(ctx context.Context, m store.Machine) error {
		if !m.Suspended {
			return nil
		}
		if _, err := d.wake(ctx, m.Binding, instance, nil); err != nil {
			return err
		}
		m.Suspended = false
		return d.put(ctx, m)
	})
}

// Instances implements driver.Driver. Machines that no record has are keepTidy's to find.
func (d *Driver) Instances(ctx context.Context) (instances []string, _ error) {
	machines, err := d.opts.DB.Machines(ctx, d.name)
	for _, m := range machines {
		if hasInstance(m) {
			instances = append(instances, m.Instance)
		}
	}
	return instances, err
}

// RemoveVolume implements driver.Driver.
func (d *Driver) RemoveVolume(ctx context.Context, sandbox string) error {
	return d.exclusive(ctx, sandbox, func(ctx context.Context) error {
		m, err := d.opts.DB.Machine(ctx, d.name, sandbox)
		if err == nil {
			err = d.discard(ctx, m)
		}
		if unlessMissing(err) != nil {
			return err
		}
		defer d.tryRemovingUnclaimed(ctx)
		return errors.Join(d.tars.Forget(ctx, sandbox), d.release(ctx, sandbox),
			d.opts.DB.Write(ctx, func(tx *store.Tx) error { return tx.GiveUpMachine(ctx, d.name, sandbox) }))
	})
}

// onInstance does work on an instance's machine, under its sandbox's lock.
func (d *Driver) onInstance(ctx context.Context, instance string, work func(context.Context, store.Machine) error) error {
	sandbox, starting := d.starting.Load(instance)
	if !starting {
		m, err := d.opts.DB.MachineOfInstance(ctx, d.name, instance)
		if err != nil {
			return err
		}
		sandbox = m.Sandbox
	}
	return d.exclusive(ctx, sandbox.(string), func(ctx context.Context) error {
		m, err := d.opts.DB.MachineOfInstance(ctx, d.name, instance)
		if err != nil {
			return err
		}
		return work(ctx, m)
	})
}

func unlessMissing(err error) error {
	if store.IsNotFound(err) {
		return nil
	}
	return err
}
