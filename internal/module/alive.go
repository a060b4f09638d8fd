package module

import (
	"context"
	"net"
	"time"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/store"
)

// knockTimeout is how long a guest gets to prove who it is, when the question is whether it lives.
const knockTimeout = 10 * time.Second

// Alive implements driver.Driver.
func (d *Driver) Alive(ctx context.Context, instance string) (bool, error) {
	state, err := d.stateOf(ctx, instance)
	if state == module.Running && !d.answers(ctx, instance, instance) {
		return !d.replaceIfKilled(ctx, instance), nil
	}
	return state == module.Running || state == module.Paused, explain(err)
}

// replaceIfKilled has an heir started, which happens only on a machine that has no guest, and ends
// what the last one left running. That the heir answers is evidence; silence, or a module's word, is none.
func (d *Driver) replaceIfKilled(ctx context.Context, instance string) bool {
	heir := visitMark + instance[1:]
	orders := d.orders(heir)
	orders.IfVacant = true
	_ = d.onInstance(ctx, instance, func(ctx context.Context, m store.Machine) error {
		_, err := d.open(ctx, heir, module.Open{Binding: m.Binding, Guest: d.under(orders)})
		return err // which is also what an earlier heir causes
	})
	return d.answers(ctx, instance, heir)
}

// answers reports whether the guest with some key is on an instance's machine. It evicts no server.
func (d *Driver) answers(ctx context.Context, instance, guest string) bool {
	m, err := d.opts.DB.MachineOfInstance(ctx, d.name, instance)
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, knockTimeout)
	defer cancel()
	g, err := d.open(ctx, guest, module.Open{Binding: m.Binding})
	return err == nil && g.use(ctx, func(conn net.Conn) error { conn.Close(); return nil }) == nil
}

// WhyEnded implements driver.Explainer.
func (d *Driver) WhyEnded(ctx context.Context, instance string) string {
	state, _ := d.stateOf(ctx, instance)
	return map[module.State]string{
		module.Running: "its guest was killed; its files are kept",
		module.Stopped: "its machine was stopped at the provider, which has kept its files",
		module.Gone:    "its machine has vanished at the provider, with its files; " + afterALoss,
	}[state]
}

// stateOf returns that of an instance's machine, or nothing if it has none.
func (d *Driver) stateOf(ctx context.Context, instance string) (module.State, error) {
	m, err := d.opts.DB.MachineOfInstance(ctx, d.name, instance)
	if err != nil {
		return "", unlessMissing(err)
	}
	return d.status(ctx, m.Binding)
}
