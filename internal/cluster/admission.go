package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/sandlot/sandlot/internal/store"
)

var errUnvetted = errors.New("another replica has joined meanwhile")

// enter adds the record, once every other replica has proved fit to work with, or dead.
func (n *Node) enter(ctx context.Context) error {
	fit := map[int64]bool{}
	for {
		others, err := n.db.Replicas(ctx)
		for i := 0; i < len(others) && err == nil; i++ {
			err = n.vet(ctx, others[i])
			fit[others[i].ID] = true
		}
		if err != nil {
			return err
		}
		self, err := n.db.Join(ctx, n.self, func(others []store.Replica) error {
			for _, other := range others {
				if !fit[other.ID] {
					return errUnvetted
				}
			}
			return nil
		})
		if err == nil {
			n.self = self
		}
		if !errors.Is(err, errUnvetted) {
			return err
		}
	}
}

// vet returns why this server can't work with another. If that one is dead it is expelled instead,
// which may take its whole term to show.
func (n *Node) vet(ctx context.Context, other store.Replica) error {
	if other.Name == n.opts.Predecessor {
		if expelled, err := n.expel(ctx, other); expelled || err != nil {
			return err
		}
	}
	objection := n.object(ctx, other)
	if objection == nil {
		return nil
	}
	n.opts.Log.Info("waiting to see whether another server still runs", "replica", other.ID, "objection", objection)
	for began := time.Now(); ; {
		select {
		case <-time.After(beatInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
		if n.isDead(ctx, other, time.Since(began)) {
			if expelled, err := n.expel(ctx, other); expelled || err != nil {
				return err
			}
		}
		roster, err := n.db.Replicas(ctx)
		switch now, there := find(roster, other.ID); {
		case err != nil || !there:
			return err
		case now.Beats != other.Beats:
			return fmt.Errorf("another server is running on this database, and %w", objection)
		}
	}
}

func (n *Node) object(ctx context.Context, other store.Replica) error {
	switch ours, theirs := n.self.Traits, other.Traits; {
	case ours.Alone != "":
		return fmt.Errorf("this one can't be a replica: %s", ours.Alone)
	case theirs.Alone != "":
		return fmt.Errorf("that one can't have replicas: %s", theirs.Alone)
	case ours.Driver != theirs.Driver:
		return fmt.Errorf("its driver is %s, not %s; give all replicas the same", theirs.Driver, ours.Driver)
	case ours.Site != theirs.Site:
		return fmt.Errorf("its %s driver keeps sandboxes elsewhere (%s, not %s); point all replicas at the same", ours.Driver, theirs.Site, ours.Site)
	case ours.Key != theirs.Key:
		return errors.New("its key for secrets is another; copy its secrets.key here, and name that as key_file under [secrets]")
	}
	if _, err := n.opts.Blobs.Size(ctx, markerOf(other)); errors.Is(err, fs.ErrNotExist) {
		return errors.New("it keeps its blobs elsewhere; give all replicas the same bucket or shared folder under [blobs]")
	} else if err != nil {
		return fmt.Errorf("its blobs can't be checked: %w", err)
	}
	return n.greet(ctx, other)
}

// markerOf names the blob by which a replica shows the others that they share its blob store.
func markerOf(r store.Replica) string { return "replicas/" + r.Name }

func (n *Node) unmark(ctx context.Context, r store.Replica) {
	_ = n.opts.Blobs.Delete(ctx, markerOf(r)) // at worst a few bytes stay
}

func find(roster []store.Replica, id int64) (store.Replica, bool) {
	for _, r := range roster {
		if r.ID == id {
			return r, true
		}
	}
	return store.Replica{}, false
}
