package docker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
)

// grace is how long something that nothing uses yet is left to whichever server made it.
const grace = 10 * time.Minute

// Sweep removes what the installation no longer needs of the engine by now: the errands that a crash
// has left, the guests of other builds, and the copies of images that have been erased.
func (d *Driver) Sweep(ctx context.Context, now time.Time) error {
	before := now.Add(-grace)
	return errors.Join(d.sweepErrands(ctx, before), d.sweepGuests(ctx, before), d.sweepRoots(ctx, before))
}

func (d *Driver) sweepErrands(ctx context.Context, before time.Time) error {
	errands, err := d.containers(ctx, d.having(roleErrand))
	for _, c := range errands {
		if c.Created >= before.Unix() {
			continue
		}
		if found, gone := d.engine.ContainerInspect(ctx, c.ID, client.ContainerInspectOptions{}); gone == nil && len(found.Container.ExecIDs) == 0 {
			err = errors.Join(err, d.remove(ctx, c.ID))
		}
	}
	return err
}

func (d *Driver) sweepGuests(ctx context.Context, before time.Time) error {
	guests, err := d.volumes(ctx, d.having(roleGuest))
	for _, v := range guests {
		if made, _ := time.Parse(time.RFC3339, v.CreatedAt); v.Name != d.guest.name && made.Before(before) {
			_, refusal := d.engine.VolumeRemove(ctx, v.Name, client.VolumeRemoveOptions{})
			err = errors.Join(err, d.explain("removing an old guest", unlessInUse(refusal)))
		}
	}
	return err
}

func (d *Driver) sweepRoots(ctx context.Context, before time.Time) error {
	roots, err := d.engine.ImageList(ctx, client.ImageListOptions{Filters: d.having(roleRoot)})
	err = d.explain("listing images", err)
	for _, root := range roots.Items {
		if _, missing := os.Lstat(root.Labels[labelTopLayer]); errors.Is(missing, fs.ErrNotExist) && root.Created < before.Unix() {
			_, refusal := d.engine.ImageRemove(ctx, root.ID, client.ImageRemoveOptions{})
			err = errors.Join(err, d.explain("removing an image", unlessInUse(refusal)))
		}
	}
	return err
}

func unlessInUse(err error) error {
	if errdefs.IsConflict(err) {
		return nil
	}
	return unlessMissing(err)
}
