package store

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Session is a browser's sign-in, with the hashes of the two halves of its credential.
type Session struct {
	api.Session
	KeyHash, CookieHash []byte
}

const sessionColumns = "id, key_hash, cookie_hash, workspace_id, user_id, token_id, identity, created_at, expires_at"

func sessionFields(s *Session) []any {
	return []any{&s.ID, &s.KeyHash, &s.CookieHash, &s.Workspace, &s.User, &s.Token, &s.Identity, micros{&s.CreatedAt}, micros{&s.ExpiresAt}}
}

// AddSession adds a session. It deletes its member's oldest beyond api.MaxSessions, and returns their ids.
func (tx *Tx) AddSession(ctx context.Context, s Session) (ended []string, err error) {
	if err := tx.insert(ctx, "sessions", sessionColumns, sessionFields(&s)); err != nil {
		return nil, err
	}
	return all(ctx, tx.Reader, scalar[string], `DELETE FROM sessions WHERE workspace_id = $1 AND user_id = $2 AND id NOT IN
		(SELECT id FROM sessions WHERE workspace_id = $1 AND user_id = $2 ORDER BY created_at DESC LIMIT $3) RETURNING id`,
		s.Workspace, s.User, api.MaxSessions)
}

// SessionByKey returns the session whose key has this hash, even if it has expired.
func (r Reader) SessionByKey(ctx context.Context, hash []byte) (Session, error) {
	return one(ctx, r, sessionFields, `SELECT `+sessionColumns+` FROM sessions WHERE key_hash = $1`, hash)
}

// CheckSession returns ErrNotFound for a session that has been ended.
func (r Reader) CheckSession(ctx context.Context, id string) error {
	_, err := one(ctx, r, scalar[string], `SELECT id FROM sessions WHERE id = $1`, id)
	return err
}

// DeleteSession deletes a session, if it is there.
func (tx *Tx) DeleteSession(ctx context.Context, id string) error {
	return tx.exec(ctx, `DELETE FROM sessions WHERE id = $1`, id)
}

// SignInLink stands for a token in a workspace, once.
type SignInLink struct {
	Hash             []byte
	Token, Workspace string
	ExpiresAt        time.Time
}

const linkColumns = "hash, token_id, workspace_id, expires_at"

func linkFields(l *SignInLink) []any {
	return []any{&l.Hash, &l.Token, &l.Workspace, micros{&l.ExpiresAt}}
}

// AddSignInLink adds a link, and deletes its token's oldest beyond api.MaxSignInLinks.
func (tx *Tx) AddSignInLink(ctx context.Context, l SignInLink) error {
	if err := tx.insert(ctx, "sign_in_links", linkColumns, linkFields(&l)); err != nil {
		return err
	}
	return tx.exec(ctx, `DELETE FROM sign_in_links WHERE token_id = $1 AND hash NOT IN
		(SELECT hash FROM sign_in_links WHERE token_id = $1 ORDER BY expires_at DESC LIMIT $2)`, l.Token, api.MaxSignInLinks)
}

// TakeSignInLink deletes and returns the link whose secret has this hash, unless it has expired by now.
func (tx *Tx) TakeSignInLink(ctx context.Context, hash []byte, now time.Time) (SignInLink, error) {
	return one(ctx, tx.Reader, linkFields, `DELETE FROM sign_in_links WHERE hash = $1 AND expires_at > $2 RETURNING `+linkColumns, hash, micros{&now})
}

// DeleteExpiredSignIns deletes the sessions and the links that have expired by now.
func (tx *Tx) DeleteExpiredSignIns(ctx context.Context, now time.Time) error {
	if err := tx.exec(ctx, `DELETE FROM sessions WHERE expires_at <= $1`, micros{&now}); err != nil {
		return err
	}
	return tx.exec(ctx, `DELETE FROM sign_in_links WHERE expires_at <= $1`, micros{&now})
}

// MemberWithExternalID returns a member of any workspace who has this external id: the default
// workspace's if there is one, and else the oldest workspace's.
func (r Reader) MemberWithExternalID(ctx context.Context, externalID string) (api.User, error) {
	return one(ctx, r, memberFields, selectMembers+` JOIN workspaces w ON w.id = m.workspace_id
		WHERE m.external_id = $1 AND m.external_id <> '' ORDER BY w.name <> $2, w.created_at, w.id LIMIT 1`, externalID, api.DefaultWorkspace)
}
