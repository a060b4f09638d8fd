// Package idempotency makes a request with a key happen once, across retries and restarts.
//
// A key reserves an id before its request runs. A request that creates something uses that id, so
// running it again after a crash finds the first attempt's record and makes no second one.
package idempotency

import (
	"bytes"
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	maxKeySize = 255
	retention  = 24 * time.Hour
)

// Service keeps idempotency keys, for each user in each workspace.
type Service struct {
	db    *store.DB
	turns *store.Locks // by key, while it is claimed
}

// New returns the service.
func New(db *store.DB) *Service { return &Service{db: db, turns: db.Locks("key")} }

// Claim is one attempt's sole hold on a key.
type Claim struct {
	ID     string // for whatever the request creates
	First  bool   // no earlier attempt has begun
	Status int    // of the earlier attempt's reply; 0 if none was kept
	Body   []byte

	// End lets the next attempt in. It may be called more than once.
	End func()

	db  *store.DB
	key store.Key
}

// Claim waits for other attempts with the key, and refuses one whose request differs from theirs.
func (s *Service) Claim(ctx context.Context, name string, fingerprint []byte) (*Claim, error) {
	actor, err := auth.Caller(ctx)
	if err := cmp.Or(err, check.Line(api.HeaderIdempotencyKey, name, maxKeySize)); err != nil {
		return nil, err
	}
	unlock, err := s.turns.Lock(ctx, actor.Workspace+" "+actor.ID+" "+name)
	if err != nil {
		return nil, err
	}
	c := &Claim{db: s.db, End: sync.OnceFunc(unlock)}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		c.key, c.First, err = tx.ClaimKey(ctx, store.Key{
			Workspace: actor.Workspace, User: actor.ID, Name: name, Fingerprint: fingerprint, Resource: ident.New(), CreatedAt: store.Now(),
		})
		return err
	})
	if err == nil && !bytes.Equal(c.key.Fingerprint, fingerprint) {
		err = api.Errorf(api.CodeConflict, "%s: the key %q was used for a different request", api.HeaderIdempotencyKey, name)
	}
	if err != nil {
		c.End()
		return nil, err
	}
	c.ID, c.Status, c.Body = c.key.Resource, c.key.Status, c.key.Body
	return c, nil
}

type claimKey struct{}

// With returns the context for the request that holds the claim.
func (c *Claim) With(ctx context.Context) context.Context {
	return context.WithValue(ctx, claimKey{}, c)
}

// Reserved returns the id for what a request creates. It is empty for a request without a key.
func Reserved(ctx context.Context) string {
	if c, ok := ctx.Value(claimKey{}).(*Claim); ok {
		return c.ID
	}
	return ""
}

// Substitute has later attempts find what a transaction creates under another id, if the first was the reserved one.
func Substitute(ctx context.Context, tx *store.Tx, first, id string) error {
	c, ok := ctx.Value(claimKey{}).(*Claim)
	if !ok || c.ID != first {
		return nil
	}
	key := c.key
	key.Resource = id
	return tx.SetKeyResource(ctx, key)
}

// Answer keeps the reply for later attempts.
func (c *Claim) Answer(ctx context.Context, status int, body []byte) error {
	c.key.Status, c.key.Body = status, body
	return c.db.Write(ctx, func(tx *store.Tx) error { return tx.AnswerKey(ctx, c.key) })
}

// Forget frees the key of a request that was refused, so that a corrected one can use it.
func (c *Claim) Forget(ctx context.Context) error {
	return c.db.Write(ctx, func(tx *store.Tx) error { return tx.DeleteKey(ctx, c.key) })
}

// Sweep forgets the keys that are more than a day old by now.
func (s *Service) Sweep(ctx context.Context, now time.Time) error {
	return s.db.Write(ctx, func(tx *store.Tx) error { return tx.DeleteKeysBefore(ctx, now.Add(-retention)) })
}
