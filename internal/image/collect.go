package image

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	sweepInterval = time.Hour
	// stepRetention is how long the result of a build's step is kept after its last use.
	stepRetention = 30 * 24 * time.Hour
)

// Garbage is something that Collect frees. A layer's bytes count for the first that has it.
type Garbage struct {
	Kind  string // "image", "build_cache", or "layer" for one that neither has
	ID    string // an image's name, a workspace's id, or a layer's digest
	Bytes int64
}

// Collect removes the build cache, and the pulled images that no sandbox or checkpoint uses. With
// all it also takes unused images that were loaded or built, and templates' builds without a tag,
// which can't be had again. An empty workspace stands for every one. It checks no actor.
func (s *Service) Collect(ctx context.Context, workspace string, dryRun, all bool) (garbage []Garbage, err error) {
	idle, err := s.layers.List()
	if err != nil {
		return nil, err
	}
	var plan collection
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		if plan, err = s.plan(ctx, tx.Reader, workspace, all); err != nil || dryRun {
			return err
		}
		for _, n := range plan.names {
			remove := tx.RemoveImageName
			if n.Source == api.ImageTemplate {
				remove = tx.DeleteTemplateBuild
			}
			err = cmp.Or(err, remove(ctx, n.ID))
		}
		return cmp.Or(err, tx.DropBuildSteps(ctx, workspace, time.Now()))
	})
	if err != nil {
		return nil, err
	}
	free := func(ids ...oci.Digest) (bytes int64) {
		for _, id := range ids {
			if size, err := s.layers.Size(id); err == nil && !plan.kept[id] && slices.Contains(idle, id) {
				plan.kept[id], bytes = true, bytes+size
			}
		}
		return bytes
	}
	for _, n := range plan.names {
		garbage = append(garbage, Garbage{"image", n.Name, free(n.Config.Layers...)})
	}
	for workspace, layers := range plan.steps {
		garbage = append(garbage, Garbage{"build_cache", workspace, free(layers...)})
	}
	for _, id := range idle {
		if workspace == "" && !plan.kept[id] { // whose it was is unknown
			garbage = append(garbage, Garbage{"layer", string(id), free(id)})
		}
	}
	if dryRun {
		return garbage, nil
	}
	return garbage, s.Reclaim(ctx)
}

// collection is what Collect takes, and the layers that are needed afterwards.
type collection struct {
	names []store.ImageName
	steps map[string][]oci.Digest // by workspace
	kept  map[oci.Digest]bool
}

func (s *Service) plan(ctx context.Context, r store.Reader, workspace string, all bool) (collection, error) {
	names, namesErr := r.AllImageNames(ctx)
	used, usedErr := r.UsedImages(ctx)
	images, imagesErr := r.Images(ctx)
	steps, stepsErr := r.BuildSteps(ctx)
	spare, spareErr := r.SpareBuilds(ctx, "")
	c := collection{steps: map[string][]oci.Digest{}, kept: map[oci.Digest]bool{}}
	needed := map[oci.Digest]bool{}
	for _, u := range used {
		needed[u.Digest] = true
	}
	for _, n := range names {
		unused := !slices.Contains(used, store.UsedImage{Workspace: n.Workspace, Digest: n.Digest}) && !s.isDefault(n)
		if n.Source == api.ImageTemplate {
			unused = unused && slices.ContainsFunc(spare, func(b store.TemplateBuild) bool { return b.ID == n.ID })
		}
		if unused && cmp.Or(workspace, n.Workspace) == n.Workspace && (all || n.Source == api.ImagePulled) {
			c.names = append(c.names, n)
		} else {
			needed[n.Digest] = true
		}
	}
	for _, img := range images {
		for _, id := range img.Config.Layers {
			c.kept[id] = c.kept[id] || needed[img.Digest]
		}
	}
	for _, step := range steps {
		if cmp.Or(workspace, step.Workspace) == step.Workspace {
			c.steps[step.Workspace] = append(c.steps[step.Workspace], step.Layer)
		} else {
			c.kept[step.Layer] = true
		}
	}
	return c, cmp.Or(namesErr, usedErr, imagesErr, stepsErr, spareErr)
}

// Sweep forgets old steps of builds, and erases what deleted sandboxes were the last to need.
func (s *Service) Sweep(ctx context.Context, now time.Time) error {
	s.mu.Lock()
	due := now.Sub(s.swept) >= sweepInterval
	if due {
		s.swept = now
	}
	s.mu.Unlock()
	if !due {
		return nil
	}
	if err := s.db.Write(ctx, func(tx *store.Tx) error { return tx.DropBuildSteps(ctx, "", now.Add(-stepRetention)) }); err != nil {
		return err
	}
	return errors.Join(s.Reclaim(ctx), s.layers.SweepShared(ctx, now, s.wantedLayers(ctx)))
}

// Reclaim erases the content that nothing needs. The record goes first, and for good, so that no
// crash leaves an image without its layers.
func (s *Service) Reclaim(ctx context.Context) error {
	if err := s.db.WriteSynced(ctx, func(tx *store.Tx) error { return tx.DropUnneededImages(ctx) }); err != nil {
		return err
	}
	return s.layers.Sweep(s.wantedLayers(ctx))
}

func (s *Service) wantedLayers(ctx context.Context) func() (map[oci.Digest]bool, error) {
	return func() (map[oci.Digest]bool, error) {
		images, imagesErr := s.db.Images(ctx)
		steps, stepsErr := s.db.BuildSteps(ctx)
		wanted := map[oci.Digest]bool{}
		for _, img := range images {
			for _, id := range img.Config.Layers {
				wanted[id] = true
			}
		}
		for _, step := range steps {
			wanted[step.Layer] = true
		}
		return wanted, cmp.Or(imagesErr, stepsErr)
	}
}
