package auth

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/store"
)

// Me returns the actor.
func (s *Service) Me(ctx context.Context) (api.User, error) {
	actor, err := Caller(ctx)
	return actor.User, err
}

// manager returns the actor if they may do what to the workspace's members: an admin, or a service
// token that acts for nobody.
func manager(ctx context.Context, what string) (Actor, error) {
	actor, err := Caller(ctx)
	return actor, cmp.Or(err, actor.RefuseSubagent(what), actor.RequireAdmin(what))
}

// CreateUser adds a member to the actor's workspace: the user that the request names by id, or else
// a new one with the given id. If there is one with that id already, it is returned.
func (s *Service) CreateUser(ctx context.Context, id string, req api.UserRequest) (user api.User, err error) {
	actor, err := manager(ctx, "add users")
	err = cmp.Or(err,
		actor.spareAdmins(req.Role),
		check.That((req.Name == "") != (req.ID == ""), "name", "give either a new user's name, or an existing user's id"),
		check.Line("name", req.Name, api.MaxTitleSize),
		check.That(strings.TrimSpace(req.Name) == req.Name, "name", "must not start or end with a space"),
		checkMember(req.Role, req.ExternalID),
	)
	if err != nil {
		return user, err
	}
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		if user, err = tx.Member(ctx, actor.Workspace, id); !store.IsNotFound(err) {
			return err
		}
		add := tx.AddUser
		if user = (api.User{ID: id, Name: req.Name, CreatedAt: store.Now()}); req.ID != "" {
			add = tx.AddMember
			if user, err = tx.User(ctx, req.ID); err != nil {
				return orNotFound(err, "id: there is no user %.80q", req.ID)
			}
			Creating(ctx, user.ID)
		}
		user.Workspace, user.Role, user.ExternalID = actor.Workspace, cmp.Or(req.Role, api.RoleMember), req.ExternalID
		if _, err := tx.MemberNamed(ctx, user.Workspace, user.Name); !store.IsNotFound(err) {
			return cmp.Or(err, api.Errorf(api.CodeExists, "name: the workspace already has a user %q", user.Name))
		}
		if err := requireDistinct(ctx, tx.Reader, user); err != nil {
			return err
		}
		return add(ctx, user)
	})
	return user, err
}

func checkMember(role api.Role, externalID string) error {
	return cmp.Or(
		check.OneOf("role", role, api.RoleAdmin, api.RoleMember),
		check.Line("external_id", externalID, api.MaxTitleSize),
		check.That(strings.TrimSpace(externalID) == externalID, "external_id", "must not start or end with a space, which a header would lose"),
		check.That(externalID != api.Me, "external_id", "must not be %q, which stands for the caller", api.Me),
	)
}

// requireDistinct keeps ids and external ids apart, so that either finds one member.
func requireDistinct(ctx context.Context, r store.Reader, user api.User) error {
	for _, ref := range []string{user.ID, user.ExternalID} {
		switch other, err := r.MemberKnownAs(ctx, user.Workspace, ref); {
		case err == nil && other.ID != user.ID:
			return api.Errorf(api.CodeExists, "external_id: %q already stands for the user %s", ref, other.ID)
		case err != nil && !store.IsNotFound(err):
			return err
		}
	}
	return nil
}

// Users lists the actor's workspace.
func (s *Service) Users(ctx context.Context, p api.Paging) (api.Page[api.User], error) {
	actor, err := manager(ctx, "list users")
	if err != nil {
		return api.Page[api.User]{}, err
	}
	return s.db.Members(ctx, actor.Workspace, p)
}

// User returns the member with the id or external id ref.
func (s *Service) User(ctx context.Context, ref string) (api.User, error) {
	actor, err := manager(ctx, "look users up")
	if err != nil {
		return api.User{}, err
	}
	return findMember(ctx, s.db.Reader, actor.Workspace, ref)
}

// UpdateUser changes a member's role or external id. The calls that a demoted admin has open end.
func (s *Service) UpdateUser(ctx context.Context, ref string, patch api.UserPatch) (user api.User, err error) {
	actor, err := manager(ctx, "change users")
	if err != nil {
		return user, err
	}
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		old, err := findMember(ctx, tx.Reader, actor.Workspace, ref)
		user = old
		user.Role, user.ExternalID = cmp.Or(patch.Role, old.Role), *cmp.Or(patch.ExternalID, &old.ExternalID)
		if err := cmp.Or(err, actor.spareAdmins(old.Role, user.Role), checkMember(user.Role, user.ExternalID)); err != nil {
			return err
		}
		if err := requireDistinct(ctx, tx.Reader, user); err != nil {
			return err
		}
		return cmp.Or(tx.UpdateMember(ctx, user), requireAnAdmin(ctx, tx.Reader, user.Workspace))
	})
	if err == nil && patch.ExternalID != nil {
		s.dismissIdentity(user)
	}
	if err == nil && user.Role != api.RoleAdmin {
		s.dismiss(errDemoted, func(a Actor) bool {
			return a.token.User == user.ID && a.Workspace == user.Workspace && (a.Role == api.RoleAdmin || a.token.Service)
		})
	}
	return user, err
}

// RemoveUser takes a member out of the workspace, revokes their tokens that were made there, and
// ends their open calls. What they own stays, for the admins.
func (s *Service) RemoveUser(ctx context.Context, ref string) error {
	actor, err := manager(ctx, "remove users")
	if err != nil {
		return err
	}
	var user api.User
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		user, err = findMember(ctx, tx.Reader, actor.Workspace, ref)
		if err := cmp.Or(err, actor.spareAdmins(user.Role)); err != nil {
			return err
		}
		return cmp.Or(tx.RemoveMember(ctx, user.Workspace, user.ID), requireAnAdmin(ctx, tx.Reader, user.Workspace))
	})
	if err == nil {
		removed := store.Scope{Workspace: user.Workspace, Owner: user.ID}
		s.dismiss(api.Errorf(api.CodeUnauthenticated, "the user has been removed from the workspace"), func(a Actor) bool {
			return removed.Covers(a.Workspace, a.ID) || removed.Covers(a.token.Workspace, a.token.User) ||
				removed.Covers(a.session.Workspace, a.session.User)
		})
	}
	return err
}

// requireAnAdmin fails a transaction that has left a workspace without one.
func requireAnAdmin(ctx context.Context, r store.Reader, workspace string) error {
	admins, err := r.Admins(ctx, workspace)
	if err == nil && len(admins) == 0 {
		return api.Errorf(api.CodeConflict, "this is the workspace's last admin; make somebody else one first")
	}
	return err
}

// spareAdmins refuses a service token what concerns an admin, by which it could grow stronger.
func (a Actor) spareAdmins(concerned ...api.Role) error {
	if a.token.Service && slices.Contains(concerned, api.RoleAdmin) {
		return api.Errorf(api.CodeForbidden, "a service token may not manage admins or their tokens")
	}
	return nil
}

func findMember(ctx context.Context, r store.Reader, workspace, ref string) (api.User, error) {
	user, err := r.MemberKnownAs(ctx, workspace, ref)
	if err == nil {
		Reached(ctx, ref, user.ID)
	}
	return user, orNotFound(err, "the workspace has no user with the id or external_id %.80q", ref)
}

// orNotFound puts the store's ErrNotFound into words.
func orNotFound(err error, format string, args ...any) error {
	if store.IsNotFound(err) {
		return api.Errorf(api.CodeNotFound, format, args...)
	}
	return err
}
