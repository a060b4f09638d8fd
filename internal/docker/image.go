package docker

import (
	"cmp"
	"context"

	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/image/oci"
)

// imageOf puts a spec's image into the engine if need be, and returns what the engine calls it.
func (d *Driver) imageOf(ctx context.Context, spec driver.Spec) (string, error) {
	if spec.Root != nil {
		return d.loadRoot(ctx, spec)
	}
	name := cmp.Or(spec.Image, d.opts.Image)
	found, presence, err := d.findImage(ctx, name)
	switch {
	case err != nil || presence == driver.ImagePresent:
		return found.ID, err
	case presence == driver.ImageAbsent:
		return "", api.Errorf(api.CodeNotFound, "the Docker engine has no image %s, and may not pull it; "+
			"run `docker pull`, or see docker.registries and images.auto_pull", name)
	}
	spec.Waiting("the Docker engine is pulling " + name)
	defer spec.Waiting("")
	return name, d.PullImage(ctx, name)
}

// FindImage implements driver.ImageFinder.
func (d *Driver) FindImage(ctx context.Context, name string) (driver.ImagePresence, error) {
	_, presence, err := d.findImage(ctx, name)
	return presence, err
}

// findImage overlooks the images that a driver has loaded, since each may be private to some user.
func (d *Driver) findImage(ctx context.Context, name string) (found image.InspectResponse, _ driver.ImagePresence, _ error) {
	ref, err := oci.ParseReference(name)
	if err != nil || ref.Registry == ownRegistry {
		return found, driver.ImageAbsent, err
	}
	// With its tag, a name can't be taken for the start of an image's id.
	found, exists, err := d.inspectImage(ctx, ref.String())
	switch {
	case err != nil || exists && found.Config != nil && found.Config.Labels[labelTopLayer] != "":
		return found, driver.ImageAbsent, err
	case exists:
		return found, driver.ImagePresent, nil
	case d.opts.MayPull != nil && d.opts.MayPull(ref.Registry):
		return found, driver.ImagePullable, nil
	}
	return found, driver.ImageAbsent, nil
}

func (d *Driver) inspectImage(ctx context.Context, name string) (_ image.InspectResponse, exists bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, err := d.engine.ImageInspect(ctx, name)
	return found.InspectResponse, err == nil, d.explain("looking for the image "+name, unlessMissing(err))
}

// PullImage implements driver.ImageFinder. It sends no credentials, or every user would have the operator's.
func (d *Driver) PullImage(ctx context.Context, name string) error {
	progress, err := d.engine.ImagePull(ctx, name, client.ImagePullOptions{})
	if err == nil {
		defer progress.Close()
		err = progress.Wait(ctx)
	}
	if err == nil || ctx.Err() != nil || client.IsErrConnectionFailed(err) {
		return d.explain("pulling "+name, err)
	}
	return api.Errorf(api.CodeUnavailable, "the Docker engine couldn't pull %s: %s; check the name, and fetch a private image with "+
		"`sandlot image pull` or `docker pull` first", name, enginesWords(err))
}
