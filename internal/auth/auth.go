package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

// Trail takes the audit trail's entries. Add must not wait for the database.
type Trail interface {
	Add(api.AuditEntry)
}

// Service admits calls, and manages workspaces, their members and tokens.
type Service struct {
	db    *store.DB
	trail Trail

	// admitting is held shared from the reading of a token until its call is in open, so that a
	// dismissal, which holds it alone, misses no call that was admitted on earlier records.
	admitting sync.RWMutex
	open      sync.Map // the set of every *Call that hasn't ended
}

// New returns the service.
func New(db *store.DB, trail Trail) *Service {
	s := &Service{db: db, trail: trail}
	db.Hear(newsRights, func(ctx context.Context, _ string) { s.reviewAll(ctx) })
	return s
}

// Credentials is what a caller presents.
type Credentials struct {
	Secret    string
	Session   *SessionProof // in place of Secret
	Workspace string        // an id or a name, in place of the token's own
	User      string        // the id or external id of the member for whom a service token acts
}

// Accepts reports whether a secret is that of a token which hasn't been revoked.
func (s *Service) Accepts(ctx context.Context, secret string) (bool, error) {
	_, err := s.token(ctx, secret)
	if api.CodeOf(err) == api.CodeUnauthenticated {
		return false, nil
	}
	return err == nil, err
}

func (s *Service) token(ctx context.Context, secret string) (api.Token, error) {
	token, err := s.db.TokenByHash(ctx, hash(api.TokenOfKey(secret)))
	if store.IsNotFound(err) {
		err = errUnknownToken
	}
	return token, err
}

var errUnknownToken = api.Errorf(api.CodeUnauthenticated, "the token is unknown or has been revoked")

// actor returns for whom a token calls, given the rest of the credentials.
func (s *Service) actor(ctx context.Context, token api.Token, c Credentials) (Actor, error) {
	if !token.ExpiresAt.IsZero() && !time.Now().Before(token.ExpiresAt) {
		return Actor{}, errExpired(token)
	}
	standing, err := s.db.Standing(ctx, cmp.Or(c.Workspace, token.Workspace), token.User)
	if store.IsNotFound(err) || err == nil && token.Confined && standing.Workspace != token.Workspace {
		return Actor{}, errNoWorkspace(c.Workspace)
	}
	if err != nil {
		return Actor{}, err
	}
	actor := Actor{User: standing.User, Subagent: token.Subagent, Operator: standing.Operator && !token.Confined, token: token}
	switch {
	case token.Service && actor.Role != api.RoleAdmin:
		return Actor{}, api.Errorf(api.CodeForbidden, "the service token's user is no longer an admin")
	case c.User == "":
		actor.backend = token.Service
		return actor, nil
	case !token.Service:
		return Actor{}, api.Errorf(api.CodeForbidden, "%s: only a service token may act for a user", api.HeaderUser)
	}
	actor.User, err = findMember(ctx, s.db.Reader, actor.Workspace, c.User)
	actor.Role = api.RoleMember
	return actor, err
}

func errExpired(token api.Token) error {
	return api.Errorf(api.CodeUnauthenticated, "the token expired at %s", token.ExpiresAt.Format(time.RFC3339))
}

// hash needs no salt or stretching: a secret is random, and far too long to guess.
func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}
