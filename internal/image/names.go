package image

import (
	"cmp"
	"context"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/store"
)

// find returns the image that a user means by a name, an id or a digest.
func find(ctx context.Context, r store.Reader, user store.Scope, name string) (store.ImageName, error) {
	ref, err := oci.ParseReference(name)
	if err != nil {
		return store.ImageName{}, err
	}
	found, err := r.ImageNamed(ctx, user, ref.String())
	if !store.IsNotFound(err) {
		return found, err
	}
	if ref.Digest == "" && len(name) != ident.Size && oci.Digest(name).Validate() != nil {
		return found, errAbsent(name)
	}
	visible, err := r.ImageNamesFor(ctx, user)
	for _, n := range visible {
		sameManifest := ref.Digest != "" && n.Manifest == ref.Digest && strings.HasPrefix(n.Name, ref.Base()+":")
		if n.ID == name || n.Digest == oci.Digest(name) || sameManifest {
			return n, nil
		}
	}
	return found, cmp.Or(err, errAbsent(name))
}

func errAbsent(name string) error {
	return api.Errorf(api.CodeNotFound, "there is no image %.200q here; pull, load or build it", name)
}

func isAbsent(err error) bool { return api.CodeOf(err) == api.CodeNotFound }

// findFor is find that also lets an admin reach a member's image by its id.
func findFor(ctx context.Context, r store.Reader, actor auth.Actor, name string) (store.ImageName, error) {
	n, err := find(ctx, r, actor.Own(), name)
	if isAbsent(err) {
		if other, err := r.ImageName(ctx, name); err == nil && actor.Reach().Covers(other.Workspace, other.Owner) {
			return other, nil
		}
	}
	return n, err
}

// parseNewName reads a name that content is about to get.
func (s *Service) parseNewName(name string) (oci.Reference, error) {
	ref, err := oci.ParseReference(name)
	switch {
	case err != nil:
	case s.supplied(name) || name == scratch:
		err = api.Errorf(api.CodeInvalid, "%q has a meaning of its own; give it a tag, or choose another", name)
	case ref.Digest != "":
		err = api.Errorf(api.CodeInvalid, "only a pull can give an image a name with a digest")
	}
	return ref, about("name", err)
}

func view(n store.ImageName) api.Image {
	layers := []string{}
	for _, id := range n.Config.Layers {
		layers = append(layers, string(id))
	}
	return api.Image{ID: n.ID, Name: n.Name, Digest: string(n.Digest), ManifestDigest: string(n.Manifest), Source: n.Source, Owner: n.Owner,
		SizeBytes: n.Bytes, Layers: layers, Env: n.Config.Env, Sandboxes: n.Sandboxes, CreatedAt: n.CreatedAt}
}

// Get returns an image by its name, its id or its digest.
func (s *Service) Get(ctx context.Context, name string) (api.Image, error) {
	actor, err := auth.From(ctx)
	if err != nil {
		return api.Image{}, err
	}
	n, err := findFor(ctx, s.db.Reader, actor, name)
	return view(n), err
}

// List lists the workspace's images and the actor's own, newest first. With all, an admin gets every member's.
func (s *Service) List(ctx context.Context, all bool, p api.Paging) (page api.Page[api.Image], err error) {
	actor, err := auth.From(ctx)
	scope := actor.Own()
	if err == nil && all {
		scope, err = actor.Reach(), actor.RequireAdmin("list everyone's images")
	}
	if err != nil {
		return page, err
	}
	names, err := s.db.ImageNames(ctx, scope, p)
	for _, n := range names.Items {
		page.Items = append(page.Items, view(n))
	}
	page.NextCursor = names.NextCursor
	return page, err
}

// record gives names to images whose layers the job holds: to all, or to none. One that exists is moved.
func (j *job) record(ctx context.Context, names ...store.ImageName) (recorded []store.ImageName, err error) {
	for i := range names {
		if names[i].Bytes, err = j.layers.Measure(names[i].Config.Layers); err != nil {
			return nil, err
		}
	}
	err = j.db.WriteSynced(ctx, func(tx *store.Tx) error {
		for _, n := range names {
			n.ID, n.Scope, n.CreatedAt = ident.New(), j.shelf(), store.Now()
			switch old, err := tx.ImageNamed(ctx, n.Scope, n.Name); {
			case err != nil && !store.IsNotFound(err):
				return err
			case err == nil && old.Scope == n.Scope:
				if n.ID = old.ID; old.Digest == n.Digest {
					n.CreatedAt = old.CreatedAt
				}
			}
			if err := tx.PutImageName(ctx, n); err != nil {
				return err
			}
			stored, err := tx.ImageName(ctx, n.ID)
			if err != nil {
				return err
			}
			recorded = append(recorded, stored)
		}
		count, err := tx.CountImageNames(ctx, j.shelf())
		if count > api.MaxImages {
			return api.Errorf(api.CodeExhausted, "a workspace, and each of its members, may have %d images; remove some", api.MaxImages)
		}
		return err
	})
	return recorded, err
}

func (j *job) recordOne(ctx context.Context, n store.ImageName) (store.ImageName, error) {
	recorded, err := j.record(ctx, n)
	if err != nil {
		return n, err
	}
	return recorded[0], nil
}

// Remove removes a name, and the layers that nothing else needs.
func (s *Service) Remove(ctx context.Context, name string) error {
	actor, err := auth.Principal(ctx, "remove an image")
	if err != nil {
		return err
	}
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		n, err := findFor(ctx, tx.Reader, actor, name)
		if err == nil && n.Owner != actor.ID {
			err = actor.RequireAdmin("remove one of the workspace's images")
		}
		if err != nil {
			return err
		}
		if n.Source == api.ImageTemplate {
			return api.Errorf(api.CodeConflict, "%s is a build of a template, and goes when that is deleted", n.Name)
		}
		if s.isDefault(n) {
			return api.Errorf(api.CodeConflict, "%s is the workspace's default image; choose another first", n.Name)
		}
		switch sandbox, err := tx.SandboxOnlyOn(ctx, n); {
		case err == nil:
			return api.Errorf(api.CodeConflict, "%s is in use by sandbox %s; delete that first", n.Name, sandbox)
		case !store.IsNotFound(err):
			return err
		}
		return tx.RemoveImageName(ctx, n.ID)
	})
	if err != nil {
		return err
	}
	return s.Reclaim(context.WithoutCancel(ctx))
}
