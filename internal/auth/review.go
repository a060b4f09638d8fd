package auth

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

// newsRights says that somebody has lost a right, whose open calls may be on any replica.
const newsRights store.News = "rights"

// Identify returns a context with the actor that credentials stand for. It admits no call, and is
// only for choosing the replica that will.
func (s *Service) Identify(ctx context.Context, c Credentials) (context.Context, error) {
	token, err := s.token(ctx, c.Secret)
	if err != nil {
		return nil, err
	}
	actor, err := s.actor(ctx, token, c)
	return With(ctx, actor), err
}

// Sweep ends the open calls that would no longer be admitted, in case a replica didn't live to say so.
func (s *Service) Sweep(ctx context.Context, _ time.Time) error {
	if s.db.Replicated() {
		s.reviewAll(ctx)
	}
	return nil
}

func (s *Service) reviewAll(ctx context.Context) {
	s.admitting.Lock()   // a call that was admitted on earlier records is open after this
	s.admitting.Unlock() //nolint:staticcheck // only the wait is wanted
	for key := range s.open.Range {
		c := key.(*Call)
		switch err := s.readmit(ctx, c.actor); api.CodeOf(err) {
		case "":
			c.review(ctx)
		case api.CodeInternal, api.CodeUnavailable: // the database's return brings another review
		default:
			c.cancel(dismissal{err})
		}
	}
}

// readmit returns why an actor would now be refused, or have fewer rights.
func (s *Service) readmit(ctx context.Context, was Actor) (err error) {
	token, credentials := was.token, Credentials{Workspace: was.Workspace}
	switch {
	case was.session.ID != "":
		if err = s.db.CheckSession(ctx, was.session.ID); store.IsNotFound(err) {
			return errNoSession
		} else if err == nil {
			token, err = s.tokenOf(ctx, was.session, was.Workspace)
		}
	case !token.CreatedAt.IsZero(): // or else it only stands in for a delegate's
		if token, err = s.db.Token(ctx, token.ID); store.IsNotFound(err) {
			return errRevoked
		}
	}
	if err != nil {
		return err
	}
	if token.Service && !was.backend {
		credentials.User = was.ID
	}
	now, err := s.actor(ctx, token, credentials)
	if err == nil && was.Role == api.RoleAdmin && now.Role != api.RoleAdmin {
		return errDemoted
	}
	return err
}

var (
	errRevoked = api.Errorf(api.CodeUnauthenticated, "the token has been revoked")
	errDemoted = api.Errorf(api.CodeForbidden, "the token's user is no longer an admin")
)
