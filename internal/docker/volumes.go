package docker

import (
	"context"
	"errors"
	"net"
	"slices"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/volume"
	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/tenant/stow"
)

// A sandbox's volume is two of Docker's, since before version 26 it can't mount a part of one.
var volumeParts = []struct {
	role role
	path string
}{{roleWorkspace, api.WorkspaceDir}, {roleHome, api.HomeDir}}

var ownFolders = []string{api.WorkspaceDir, api.HomeDir}

type volumeState int

const (
	volumeMissing volumeState = iota
	volumePending             // a checkpoint waits to replace it
	volumeKept
)

func (d *Driver) volumeState(ctx context.Context, sandbox string) (volumeState, error) {
	if pending, err := d.Pending(ctx, sandbox); pending || err != nil {
		return volumePending, err
	}
	if kept, err := d.hasVolume(ctx, d.name(sandbox, string(roleWorkspace))); kept || err != nil {
		return volumeKept, err
	}
	return volumeMissing, nil
}

func (d *Driver) hasVolume(ctx context.Context, name string) (bool, error) {
	_, err := d.engine.VolumeInspect(ctx, name, client.VolumeInspectOptions{})
	return err == nil, d.explain("looking for a volume", unlessMissing(err))
}

// volumeMounts has the engine make a missing volume, from what the image has in its folders.
func (d *Driver) volumeMounts(sandbox string, state volumeState) (mounts []mount.Mount) {
	for _, part := range volumeParts {
		mounts = append(mounts, mount.Mount{
			Type: mount.TypeVolume, Source: d.name(sandbox, string(part.role)), Target: part.path,
			VolumeOptions: &mount.VolumeOptions{NoCopy: state != volumeMissing, Labels: d.labels(part.role, LabelSandbox, sandbox)},
		})
	}
	return mounts
}

// RemoveVolume implements driver.Driver.
func (d *Driver) RemoveVolume(ctx context.Context, sandbox string) error {
	leftovers, err := d.containers(ctx, d.own(LabelSandbox+"="+sandbox)) // which would keep it in use
	for _, c := range leftovers {
		err = errors.Join(err, d.remove(ctx, c.ID))
	}
	if err != nil {
		return err
	}
	for _, part := range volumeParts {
		_, err := d.engine.VolumeRemove(ctx, d.name(sandbox, string(part.role)), client.VolumeRemoveOptions{})
		if err := unlessMissing(err); err != nil {
			return d.explain("removing its volume", err)
		}
	}
	return d.Forget(ctx, sandbox)
}

// Volumes implements stow.Volumes.
func (d *Driver) Volumes(ctx context.Context) (sandboxes []string, err error) {
	all, err := d.volumes(ctx, d.own(LabelSandbox))
	for _, v := range all {
		sandboxes = append(sandboxes, v.Labels[LabelSandbox])
	}
	slices.Sort(sandboxes)
	return slices.Compact(sandboxes), err
}

func (d *Driver) volumes(ctx context.Context, filters client.Filters) ([]volume.Volume, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list, err := d.engine.VolumeList(ctx, client.VolumeListOptions{Filters: filters})
	return list.Items, d.explain("listing volumes", err)
}

// Visit implements stow.Volumes.
func (d *Driver) Visit(ctx context.Context, sandbox string, use func(net.Conn) error) error {
	instances, err := d.containers(ctx, d.having(roleInstance, LabelSandbox+"="+sandbox))
	if err != nil {
		return err
	}
	for _, c := range instances {
		if c.State == container.StateRunning {
			return d.through(ctx, c.ID, use)
		}
	}
	switch kept, err := d.hasVolume(ctx, d.name(sandbox, string(roleWorkspace))); {
	case err != nil:
		return err
	case !kept:
		return stow.ErrNoVolume
	}
	box := d.errandBox(emptyImage, tenant.Orders{Proxy: true, Own: ownFolders}, LabelSandbox, sandbox)
	box.HostConfig.Mounts = append(box.HostConfig.Mounts, d.volumeMounts(sandbox, volumeKept)...)
	return d.errand(ctx, box, d.run, func() error { return d.through(ctx, box.Name, use) })
}
