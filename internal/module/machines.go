package module

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
)

// Each function here needs the lock of the sandbox that it is about.

// visitMark begins the id of an instance that runs only for a copy. No other id has that digit.
const visitMark = "0"

func newVisit() string { return visitMark + ident.New()[1:] }

// hasInstance reports whether a machine has an instance that its sandbox asked for.
func hasInstance(m store.Machine) bool {
	return m.Instance != "" && !strings.HasPrefix(m.Instance, visitMark)
}

// occupy starts a guest on a sandbox's volume, in place of any other.
func (d *Driver) occupy(ctx context.Context, sandbox, instance string) (gate, error) {
	pending, err := d.tars.Pending(ctx, sandbox)
	if err != nil {
		return nil, err
	}
	m, err := d.opts.DB.Machine(ctx, d.name, sandbox)
	if store.IsNotFound(err) && !pending {
		m, err = d.regain(ctx, sandbox)
	}
	fresh := store.IsNotFound(err)
	if fresh {
		m, err = d.makeMachine(ctx, sandbox)
	}
	if err != nil {
		return nil, err
	}
	m.Instance, m.Suspended, m.OpenNetwork = instance, false, !d.terms.CloseNetwork
	if err := d.put(ctx, m); err != nil {
		return nil, err
	}
	g, err := d.wake(ctx, m.Binding, instance, d.guest(instance, pending))
	if err == nil && pending {
		err = g.use(ctx, func(conn net.Conn) error { return d.tars.Fill(ctx, sandbox, conn) })
	}
	switch {
	case err == nil:
		return g, d.release(ctx, sandbox)
	case fresh: // it has nothing that its source lacks, and may be unfit for a guest
		return nil, errors.Join(err, d.discard(ctx, m))
	case !isGone(err):
		return nil, err
	}
	if err := d.lose(ctx, m); err != nil {
		return nil, err
	}
	if _, err := d.opts.DB.SnapshotClaim(ctx, d.name, sandbox); err == nil || pending { // a crash came between its copy and its end
		return d.occupy(ctx, sandbox, instance)
	}
	return nil, api.Errorf(api.CodeConflict, "the sandbox's machine has vanished at the provider, with its files; %s", afterALoss)
}

const afterALoss = "restore a checkpoint, or the next start is empty"

// regain returns a sandbox's vanished machine if that is back, and has its latest files.
func (d *Driver) regain(ctx context.Context, sandbox string) (store.Machine, error) {
	binding, err := d.opts.DB.MissedMachine(ctx, d.name, sandbox)
	if err != nil {
		return store.Machine{}, err
	}
	if _, err := d.opts.DB.SnapshotClaim(ctx, d.name, sandbox); !store.IsNotFound(err) {
		return store.Machine{}, cmp.Or(err, store.ErrNotFound)
	}
	state, err := d.status(ctx, binding)
	if state == module.Gone {
		err = store.ErrNotFound
	}
	return store.Machine{Sandbox: sandbox, Driver: d.name, Binding: binding}, err
}

// makeMachine makes one from the snapshot that a sandbox claims, if any.
func (d *Driver) makeMachine(ctx context.Context, sandbox string) (store.Machine, error) {
	claim, err := d.opts.DB.SnapshotClaim(ctx, d.name, sandbox)
	if unlessMissing(err) != nil {
		return store.Machine{}, err
	}
	binding, err := d.create(ctx, sandbox, claim.Reference)
	switch {
	case module.CodeOf(err) != module.CodeCheckpointUnavailable || claim.Reference == "":
	case claim.Missed:
		binding, err = d.create(ctx, sandbox, "")
	default: // the claim stays for the next start, since a snapshot may come back as a machine may
		claim.Missed = true
		err = errors.Join(fmt.Errorf("the snapshot of the sandbox's files is gone (%w); %s", err, afterALoss), d.claim(ctx, claim))
	}
	return store.Machine{Sandbox: sandbox, Driver: d.name, Binding: binding}, err
}

// create returns the binding of a new machine, which is named for the lock that is held.
func (d *Driver) create(ctx context.Context, lock, snapshot string) (string, error) {
	var made module.Bound
	err := d.call(ctx, changeTimeout, module.MethodCreate, module.Create{Name: newName(lock), Checkpoint: snapshot, Terms: d.terms}, &made)
	if err == nil {
		err = d.module.CheckStorable("binding", made.Binding)
	}
	if err != nil {
		d.tidySoon() // it may have been made all the same
	}
	return made.Binding, err
}

func (d *Driver) discard(ctx context.Context, m store.Machine) error {
	if err := d.destroy(ctx, m.Binding); err != nil {
		return err
	}
	return d.forget(ctx, m.Sandbox)
}

func (d *Driver) destroy(ctx context.Context, binding string) error {
	if err := d.change(ctx, module.MethodDestroy, binding); !isGone(err) {
		return err
	}
	return nil
}

func (d *Driver) change(ctx context.Context, method module.Method, binding string) error {
	return d.call(ctx, changeTimeout, method, module.Bound{Binding: binding}, nil)
}

// status needs no lock.
func (d *Driver) status(ctx context.Context, binding string) (module.State, error) {
	var status module.Status
	if err := d.call(ctx, askTimeout, module.MethodStatus, module.Bound{Binding: binding}, &status); isGone(err) {
		return module.Gone, nil
	} else if err != nil {
		return "", err
	}
	switch status.State {
	case module.Running, module.Paused, module.Stopped, module.Gone:
		return status.State, nil
	}
	return "", module.Errorf(module.CodeFailed, "the module %s gave the unknown state %.40q", d.name, status.State)
}

// put is synced, since a machine that has no record is destroyed.
func (d *Driver) put(ctx context.Context, m store.Machine) error {
	return d.opts.DB.WriteSynced(ctx, func(tx *store.Tx) error { return tx.PutMachine(ctx, m) })
}

// lose forgets a machine that has vanished. It may come back, as each would after a spell with
// another account's credentials, and is then regained or left alone.
func (d *Driver) lose(ctx context.Context, m store.Machine) error {
	d.opts.Log.Warn("a sandbox's machine has vanished at the provider", "sandbox", m.Sandbox, "binding", m.Binding)
	return d.opts.DB.WriteSynced(ctx, func(tx *store.Tx) error { return tx.LoseMachine(ctx, m) })
}

func (d *Driver) forget(ctx context.Context, sandbox string) error {
	return d.opts.DB.WriteSynced(ctx, func(tx *store.Tx) error { return tx.DeleteMachine(ctx, d.name, sandbox) })
}
