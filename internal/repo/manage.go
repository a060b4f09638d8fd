package repo

import (
	"context"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/store"
)

// Find returns a repository that the actor may use, by name or id.
func (s *Service) Find(ctx context.Context, r store.Reader, name string) (api.Repo, error) {
	actor, err := auth.From(ctx)
	if err != nil {
		return api.Repo{}, err
	}
	return find(ctx, r, actor.Workspace, name, actor.User)
}

// FindFor returns a repository that a sandbox's owner may use, or the actor if there is one.
func (s *Service) FindFor(ctx context.Context, r store.Reader, sb store.Sandbox, name string) (api.Repo, error) {
	users, err := usersOf(ctx, r, sb)
	if err != nil {
		return api.Repo{}, err
	}
	return find(ctx, r, sb.Workspace, name, users...)
}

// usersOf returns those by whose rights a sandbox gets things: its owner, and the actor if there is one.
func usersOf(ctx context.Context, r store.Reader, sb store.Sandbox) ([]api.User, error) {
	owner, err := r.Member(ctx, sb.Workspace, sb.Owner)
	if err != nil && !store.IsNotFound(err) {
		return nil, err
	}
	owner.ID = sb.Owner
	actor, _ := auth.From(ctx)
	return []api.User{owner, actor.User}, nil
}

func find(ctx context.Context, r store.Reader, workspace, name string, users ...api.User) (api.Repo, error) {
	rp, err := r.FindRepo(ctx, workspace, name)
	if store.IsNotFound(err) || err == nil && !rp.Shared && !manages(rp.Owner, users...) {
		return api.Repo{}, notFound(name)
	}
	return rp, err
}

func notFound(name string) error {
	return api.Errorf(api.CodeNotFound, "there is no repository %.100q", name)
}

// manages reports whether one of the users is a thing's owner, or an admin.
func manages(owner string, users ...api.User) bool {
	return slices.ContainsFunc(users, func(u api.User) bool { return u.ID == owner || u.Role == api.RoleAdmin })
}

// reach is Find for the calls of users.
func (s *Service) reach(ctx context.Context, name string) (api.Repo, auth.Actor, error) {
	rp, err := s.Find(ctx, s.db.Reader, name)
	if err == nil {
		auth.Reached(ctx, name, rp.ID)
	}
	actor, _ := auth.From(ctx)
	return rp, actor, err
}

// shown keeps the layout of the server's machine to its operators.
func shown(actor auth.Actor, rp api.Repo) api.Repo {
	if rp.Local && !actor.Operator {
		rp.URL = ""
	}
	return rp
}

// Get returns a repository that the actor may use.
func (s *Service) Get(ctx context.Context, name string) (api.Repo, error) {
	rp, actor, err := s.reach(ctx, name)
	return shown(actor, rp), err
}

// List lists the repositories that the actor may use.
func (s *Service) List(ctx context.Context, p api.Paging) (api.Page[api.Repo], error) {
	actor, err := auth.From(ctx)
	if err != nil {
		return api.Page[api.Repo]{}, err
	}
	page, err := s.db.Repos(ctx, actor.Reach(), p)
	for i, rp := range page.Items {
		page.Items[i] = shown(actor, rp)
	}
	return page, err
}

// Refresh fetches a repository that the actor may use.
func (s *Service) Refresh(ctx context.Context, name string) (api.Repo, error) {
	rp, _, err := s.reach(ctx, name)
	if err == nil {
		err = s.Fetch(ctx, rp)
	}
	if err != nil {
		return api.Repo{}, err
	}
	return s.Get(ctx, rp.ID)
}

// Remove removes a repository that no sandbox has, with its mirror. Only with force may work that
// upstream lacks go with it.
func (s *Service) Remove(ctx context.Context, name string, force bool) error {
	if _, err := auth.Principal(ctx, "manage repositories"); err != nil {
		return err
	}
	rp, actor, err := s.reach(ctx, name)
	if err != nil {
		return err
	}
	if !manages(rp.Owner, actor.User) {
		return api.Errorf(api.CodeForbidden, "only whoever registered %s, or an admin, may remove it", rp.Name)
	}
	branches, err := s.db.AllBranches(ctx, rp.ID)
	if err == nil && !force {
		err = s.requirePushed(ctx, rp, branches)
	}
	if err != nil {
		return err
	}
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		latest, err := tx.AllBranches(ctx, rp.ID)
		for i := 0; i < len(latest) && err == nil; i++ {
			b := latest[i]
			err = requireFree(ctx, tx.Reader, b)
			if err == nil && !force && !slices.ContainsFunc(branches, func(seen store.Branch) bool { return seen.ID == b.ID && seen.UpdatedAt.Equal(b.UpdatedAt) }) {
				err = api.Errorf(api.CodeConflict, "the branch %s has just changed; try again", b.Name)
			}
		}
		for i := 0; i < len(s.guards) && err == nil; i++ {
			err = s.guards[i](ctx, tx, rp)
		}
		if err != nil {
			return err
		}
		return tx.DeleteRepo(ctx, rp.ID)
	})
	if err == nil {
		s.erase(ctx, rp.ID)
	}
	return err
}

// requirePushed refuses if one of the branches has commits that upstream never got.
func (s *Service) requirePushed(ctx context.Context, rp api.Repo, branches []store.Branch) error {
	for _, b := range branches {
		if err := requireFree(ctx, s.db.Reader, b); err != nil {
			return err
		}
		v, err := s.view(ctx, rp, b)
		if err != nil {
			return err
		}
		upstream, safe := slices.DeleteFunc(append(v.Refs.Tips(), b.Pushed), isEmpty), true
		for _, commit := range work(b) {
			if safe && commit != b.Pushed {
				safe, err = v.Contains(ctx, commit, upstream...)
			}
		}
		v.Close()
		if err != nil {
			return err
		}
		if !safe {
			return api.Errorf(api.CodeConflict, "the branch %s has work that only the server keeps; push or discard it first, or use force", b.Name)
		}
	}
	return nil
}

func isEmpty(s string) bool { return s == "" }
