package auth

import (
	"cmp"
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	secretPrefix = "sl_"
	secretSize   = len(secretPrefix) + 52
	firstAdmin   = "admin"
)

// CreateToken makes a token with the given id, which is no stronger than the actor's and lasts no
// longer. Its secret can't be had again.
func (s *Service) CreateToken(ctx context.Context, id string, req api.TokenRequest) (api.Token, error) {
	actor, err := Principal(ctx, "make tokens")
	if err := cmp.Or(err, check.Line("name", req.Name, api.MaxTitleSize)); err != nil {
		return api.Token{}, err
	}
	token := api.Token{ID: id, Name: req.Name, Workspace: actor.Workspace, Subagent: req.Subagent, Service: req.Service}
	if token.ExpiresAt, err = expiry(req, actor.token.ExpiresAt); err != nil {
		return api.Token{}, err
	}
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		if _, err := tx.Token(ctx, id); !store.IsNotFound(err) {
			return cmp.Or(err, api.Errorf(api.CodeExists, "this request already made token %s, whose secret is shown only once", id))
		}
		holder, err := tokenHolder(ctx, tx.Reader, actor, req)
		if err != nil {
			return err
		}
		// Whoever makes a token sees its secret, and mustn't get its user's rights in other workspaces.
		token.User, token.Confined = holder.ID, actor.token.Confined || req.Service || holder.ID != actor.ID && !actor.Operator
		token, err = issue(ctx, tx, token)
		return err
	})
	return token, err
}

// tokenHolder returns whose the requested token will be, if the actor may make it.
func tokenHolder(ctx context.Context, r store.Reader, actor Actor, req api.TokenRequest) (api.User, error) {
	ref := cmp.Or(req.User, actor.ID)
	own := ref == actor.ID || ref == actor.ExternalID
	var err error
	switch {
	case req.Service:
		err = cmp.Or(actor.RequireAdmin("make a service token"),
			check.That(own && !req.Subagent, "service", "can't be combined with subagent, or with another user"))
	case !own:
		err = actor.RequireAdmin("make a token for another user")
	}
	if err != nil {
		return api.User{}, err
	}
	holder, err := findMember(ctx, r, actor.Workspace, ref)
	return holder, cmp.Or(err, actor.spareAdmins(holder.Role))
}

// expiry returns when a new token ends, given when its maker does. The zero time is never.
func expiry(req api.TokenRequest, latest time.Time) (time.Time, error) {
	now, at := store.Now(), req.ExpiresAt.UTC().Truncate(time.Microsecond)
	err := cmp.Or(
		check.Range("expires_in_ms", req.ExpiresInMS, 1, api.MaxDurationMS),
		check.That(at.IsZero() || req.ExpiresInMS == 0, "expires_at", "can't be combined with expires_in_ms"),
		check.That(at.IsZero() || at.After(now) && at.Sub(now).Milliseconds() <= api.MaxDurationMS, "expires_at", "must be within the coming year"),
	)
	if req.ExpiresInMS != 0 {
		at = now.Add(time.Duration(req.ExpiresInMS) * time.Millisecond)
	}
	switch {
	case err != nil || at.IsZero():
		return latest, err
	case !latest.IsZero() && at.After(latest):
		return at, api.Errorf(api.CodeForbidden, "a token can't outlive the one that makes it, which expires at %s", latest.Format(time.RFC3339))
	}
	return at, nil
}

func issue(ctx context.Context, tx *store.Tx, token api.Token) (api.Token, error) {
	token.Token, token.CreatedAt = secretPrefix+newSecret(), store.Now()
	return token, tx.AddToken(ctx, token, hash(token.Token))
}

// IssueAdminToken returns a new secret of the oldest operator, making the default workspace and
// its admin if need be. It is for whoever can write to the data folder, and checks no actor.
func (s *Service) IssueAdminToken(ctx context.Context) (secret string, err error) {
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		workspace, err := tx.Workspace(ctx, api.DefaultWorkspace)
		if store.IsNotFound(err) {
			workspace = store.Workspace{ID: ident.New(), Name: api.DefaultWorkspace, CreatedAt: store.Now()}
			admin := api.User{ID: ident.New(), Name: firstAdmin, Role: api.RoleAdmin, Workspace: workspace.ID, CreatedAt: workspace.CreatedAt}
			err = cmp.Or(tx.AddWorkspace(ctx, workspace), tx.AddUser(ctx, admin))
		}
		if err != nil {
			return err
		}
		admins, err := tx.Admins(ctx, workspace.ID) // a workspace keeps its last one
		if err != nil {
			return err
		}
		token, err := issue(ctx, tx, api.Token{ID: ident.New(), Name: "admin.token", User: admins[0].ID, Workspace: workspace.ID})
		secret = token.Token
		return err
	})
	return secret, err
}

// Tokens lists the tokens within the actor's reach, without their secrets.
func (s *Service) Tokens(ctx context.Context, p api.Paging) (api.Page[api.Token], error) {
	actor, err := From(ctx)
	if err != nil {
		return api.Page[api.Token]{}, err
	}
	return s.db.Tokens(ctx, actor.Reach(), p)
}

// RevokeToken ends a token at once, and its open calls.
func (s *Service) RevokeToken(ctx context.Context, id string) error {
	actor, err := Principal(ctx, "revoke tokens")
	if err != nil {
		return err
	}
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		token, err := tx.Token(ctx, id)
		if store.IsNotFound(err) || err == nil && !actor.Reach().Covers(token.Workspace, token.User) {
			return api.Errorf(api.CodeNotFound, "there is no token %.20q", id)
		}
		if err != nil {
			return err
		}
		holder, err := tx.Member(ctx, token.Workspace, token.User)
		if err := cmp.Or(err, actor.spareAdmins(holder.Role)); err != nil {
			return err
		}
		return tx.DeleteToken(ctx, id)
	})
	if err == nil {
		s.dismiss(errRevoked, func(a Actor) bool { return a.token.ID == id })
	}
	return err
}
