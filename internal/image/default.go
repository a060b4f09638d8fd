package image

import (
	"cmp"
	"context"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/store"
)

func (s *Service) defaultOf(workspace string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.defaults[workspace], s.opts.Default, s.caps.DefaultImage)
}

func (s *Service) isDefault(n store.ImageName) bool {
	return n.Owner == "" && s.sameImage(s.defaultOf(n.Workspace), n.Name)
}

// sameImage reports whether a setting is a spelling of a stored name.
func (s *Service) sameImage(setting, name string) bool {
	ref, err := oci.ParseReference(setting)
	return err == nil && !s.supplied(setting) && ref.String() == name
}

// Default returns the image of the workspace's sandboxes that name none.
func (s *Service) Default(ctx context.Context) (api.DefaultImage, error) {
	actor, err := auth.From(ctx)
	return api.DefaultImage{Image: s.defaultOf(actor.Workspace)}, err
}

// SetDefault makes that one of the workspace's images, the driver's own, or with "" the server's default.
func (s *Service) SetDefault(ctx context.Context, name string) (api.DefaultImage, error) {
	const what = "choose the workspace's default image"
	actor, err := auth.Principal(ctx, what)
	if err := cmp.Or(err, actor.RequireAdmin(what)); err != nil {
		return api.DefaultImage{}, err
	}
	var presence driver.ImagePresence
	if name != "" {
		if presence, err = s.inDriver(ctx, name); err != nil {
			return api.DefaultImage{}, about("image", err)
		}
	}
	workspace := store.Scope{Workspace: actor.Workspace}
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		if name != "" && name != s.caps.DefaultImage && !s.supplied(name) && presence != driver.ImagePresent {
			n, err := find(ctx, tx.Reader, workspace, name)
			if err != nil {
				return about("image", err)
			}
			if n.Source == api.ImageTemplate {
				return api.Errorf(api.CodeInvalid, "image: %s is a build of a template, and goes with that; build an image FROM it", n.Name)
			}
			name = n.Name
		}
		tx.Announce(newsDefault, "")
		tx.Finally(func(committed bool) {
			if committed {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.defaults[actor.Workspace] = name
			}
		})
		return store.DefaultImage.Edit(ctx, tx, workspace, func(stored *string) error {
			*stored = name
			return nil
		})
	})
	return api.DefaultImage{Image: s.defaultOf(actor.Workspace)}, err
}

const newsDefault store.News = "default image"

// reloadDefaults takes up what another replica has set.
func (s *Service) reloadDefaults(ctx context.Context, _ string) {
	_ = s.db.Write(ctx, func(tx *store.Tx) error { // in turn with SetDefault; after a failure, the database's return brings it back
		defaults, err := tx.DefaultImages(ctx)
		if err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.defaults = defaults
		}
		return err
	})
}
