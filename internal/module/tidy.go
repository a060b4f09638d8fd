package module

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	namePrefix = "sandlot-"
	// tidyEvery is the longest time from one look at what the provider has to the next, and tidyGap the shortest.
	tidyEvery = 10 * time.Minute
	tidyGap   = 5 * time.Second
)

// newName returns that of a machine or a snapshot, which tells whose it is.
func newName(id string) string { return namePrefix + id + "-" + ident.New()[:8] }

func ownerOf(name string) (id string, ok bool) {
	rest, named := strings.CutPrefix(name, namePrefix)
	id, _, _ = strings.Cut(rest, "-")
	return id, named && ident.Valid(id)
}

func (d *Driver) tidySoon() {
	select {
	case d.untidy <- struct{}{}:
	default:
	}
}

func (d *Driver) keepTidy() {
	for {
		if err := d.Tidy(d.life); err != nil && d.life.Err() == nil {
			d.opts.Log.Warn("what is left over at the provider needs another attempt", "error", err)
		}
		gap := time.After(tidyGap)
		select {
		case <-d.untidy:
		case <-time.After(tidyEvery):
		case <-d.life.Done():
		}
		select {
		case <-gap:
		case <-d.life.Done():
			return
		}
	}
}

// Tidy removes what crashes and lost replies have left at the provider, and the snapshots that
// nothing claims. The driver also does this by itself.
func (d *Driver) Tidy(ctx context.Context) error {
	machines, err := d.opts.DB.Machines(ctx, d.name)
	if err != nil {
		return err
	}
	return errors.Join(d.endVisits(ctx, machines), d.destroyOrphans(ctx, machines), d.removeUnclaimed(ctx))
}

func (d *Driver) endVisits(ctx context.Context, machines []store.Machine) (err error) {
	for _, m := range machines {
		if m.Instance != "" && !hasInstance(m) {
			err = errors.Join(err, d.Destroy(ctx, m.Instance))
		}
	}
	return err
}

func (d *Driver) destroyOrphans(ctx context.Context, machines []store.Machine) error {
	listed, err := d.list(ctx)
	bound := map[string]bool{}
	for _, m := range machines {
		bound[m.Binding] = true
	}
	for _, found := range listed {
		sandbox, ours := ownerOf(found.Name)
		if !ours || bound[found.Binding] {
			continue
		}
		// Whoever is making a machine holds this lock until it has its record.
		err = errors.Join(err, d.exclusive(ctx, sandbox, func(ctx context.Context) error {
			if m, err := d.opts.DB.Machine(ctx, d.name, sandbox); m.Binding == found.Binding || unlessMissing(err) != nil {
				return err
			}
			if missed, err := d.opts.DB.MissedMachine(ctx, d.name, sandbox); missed == found.Binding || unlessMissing(err) != nil {
				return err // the sandbox's next start takes it back
			}
			if lost, err := d.opts.DB.MachineWasLost(ctx, d.name, found.Binding); lost || err != nil {
				return cmp.Or(err, fmt.Errorf("the machine %s had vanished, and is back; take its files at the provider, and delete it there", found.Name))
			}
			d.opts.Log.Info("destroying a machine that no sandbox owns", "name", found.Name)
			return d.destroy(ctx, found.Binding)
		}))
	}
	return err
}

func (d *Driver) list(ctx context.Context) ([]module.Machine, error) {
	var listing module.Listing
	err := d.call(ctx, changeTimeout, module.MethodList, struct{}{}, &listing)
	return listing.Machines, err
}

// tryRemovingUnclaimed is for those who expect files to be erased by now. What it can't do is left to keepTidy.
func (d *Driver) tryRemovingUnclaimed(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, tidyGap)
	defer cancel()
	if d.removeUnclaimed(ctx) != nil {
		d.tidySoon()
	}
}

// removeUnclaimed may be refused for as long as a machine that came from the snapshot exists.
func (d *Driver) removeUnclaimed(ctx context.Context) error {
	references, err := d.opts.DB.UnclaimedSnapshots(ctx, d.name)
	for _, reference := range references {
		refusal := d.call(ctx, changeTimeout, module.MethodRemoveCheckpoint, module.Saved{Checkpoint: reference}, nil)
		if refusal == nil {
			refusal = d.opts.DB.Write(ctx, func(tx *store.Tx) error { return tx.DeleteMachineSnapshot(ctx, d.name, reference) })
		}
		err = errors.Join(err, refusal)
	}
	return err
}
