package conform

import (
	"context"
	"errors"
	"fmt"
	"slices"

	protocol "github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/module"
)

// protocolCases test the answers that the server needs only after a fault, which the suite for all
// drivers therefore never meets.
var protocolCases = []struct {
	name string
	run  func(context.Context, *module.Driver) error
}{
	{"AnUnknownMethodIsRefused", anUnknownMethodIsRefused},
	{"AMachineIsListedUntilItIsGone", aMachineIsListedUntilItIsGone},
	{"AStoppedMachineIsNotWokenUnasked", aStoppedMachineIsNotWokenUnasked},
	{"ARemovedCheckpointIsUnavailable", aRemovedCheckpointIsUnavailable},
}

func anUnknownMethodIsRefused(ctx context.Context, d *module.Driver) error {
	return expect("an unknown method", d.Module().Call(ctx, "from_a_later_version", struct{}{}, nil), protocol.CodeUnsupported)
}

func aMachineIsListedUntilItIsGone(ctx context.Context, d *module.Driver) error {
	name := newName()
	return withMachine(ctx, d, protocol.Create{Name: name}, func(machine protocol.Bound) error {
		present := func(want bool) error {
			var status protocol.Status
			listed, err := list(ctx, d)
			if err := errors.Join(err, d.Module().Call(ctx, protocol.MethodStatus, machine, &status)); err != nil {
				return err
			}
			if slices.Contains(listed, protocol.Machine{Name: name, Binding: machine.Binding}) != want || (status.State != protocol.Gone) != want {
				return fmt.Errorf("the machine %s, bound as %s, is %s, and the list has %v", name, machine.Binding, status.State, listed)
			}
			return nil
		}
		if err := present(true); err != nil {
			return err
		}
		return errors.Join(
			d.Module().Call(ctx, protocol.MethodDestroy, machine, nil),
			present(false),
			expect("opening a destroyed machine", d.Module().Call(ctx, protocol.MethodOpen, protocol.Open{Binding: machine.Binding, Terms: d.Terms(), Wake: true}, nil), protocol.CodeNotFound),
		)
	})
}

func aStoppedMachineIsNotWokenUnasked(ctx context.Context, d *module.Driver) error {
	m := d.Module()
	if !m.Description().Capabilities.Stop.OK {
		return skip("the module doesn't declare stop")
	}
	return withMachine(ctx, d, protocol.Create{Name: newName()}, func(machine protocol.Bound) error {
		var status protocol.Status
		err := errors.Join(
			m.Call(ctx, protocol.MethodStop, machine, nil),
			m.Call(ctx, protocol.MethodStop, machine, nil),
			expect("opening it", m.Call(ctx, protocol.MethodOpen, protocol.Open{Binding: machine.Binding, Terms: d.Terms()}, nil), protocol.CodeConflict),
			m.Call(ctx, protocol.MethodStatus, machine, &status),
		)
		if status.State != protocol.Stopped && status.State != protocol.Paused {
			err = errors.Join(err, fmt.Errorf("its state is %q", status.State))
		}
		return err
	})
}

func aRemovedCheckpointIsUnavailable(ctx context.Context, d *module.Driver) error {
	m := d.Module()
	can := m.Description().Capabilities
	if !can.Checkpoint.OK && !can.LiveCheckpoint.OK {
		return skip("the module takes no snapshots")
	}
	var saved protocol.Saved
	err := withMachine(ctx, d, protocol.Create{Name: newName()}, func(machine protocol.Bound) error {
		if can.Checkpoint.OK {
			if err := m.Call(ctx, protocol.MethodStop, machine, nil); err != nil {
				return err
			}
		}
		return m.Call(ctx, protocol.MethodCheckpoint, protocol.Checkpoint{Binding: machine.Binding, Name: newName()}, &saved)
	})
	for i := 0; i < 2 && err == nil; i++ {
		err = m.Call(ctx, protocol.MethodRemoveCheckpoint, saved, nil)
	}
	if err != nil {
		return err
	}
	err = withMachine(ctx, d, protocol.Create{Name: newName(), Checkpoint: saved.Checkpoint}, func(protocol.Bound) error { return nil })
	return expect("creating from a removed checkpoint", err, protocol.CodeCheckpointUnavailable)
}

// newName returns one that the driver takes for nobody's, and so leaves alone.
func newName() string { return "check-" + ident.New() }

func withMachine(ctx context.Context, d *module.Driver, create protocol.Create, use func(protocol.Bound) error) error {
	ctx = context.WithoutCancel(ctx) // or else a machine could be left
	var machine protocol.Bound
	create.Terms = d.Terms()
	if err := d.Module().Call(ctx, protocol.MethodCreate, create, &machine); err != nil {
		return err
	}
	return errors.Join(d.Module().CheckStorable("binding", machine.Binding), use(machine), d.Module().Call(ctx, protocol.MethodDestroy, machine, nil))
}

func list(ctx context.Context, d *module.Driver) ([]protocol.Machine, error) {
	var listing protocol.Listing
	err := d.Module().Call(ctx, protocol.MethodList, struct{}{}, &listing)
	return listing.Machines, err
}

func expect(what string, err error, want protocol.Code) error {
	if code := protocol.CodeOf(err); code != want {
		return fmt.Errorf("%s gave the code %q (%v), want %s", what, code, fmt.Sprint(err), want)
	}
	return nil
}
