package store

import (
	"context"
	"time"
)

// Key is the record of an idempotency key.
type Key struct {
	Workspace, User, Name string
	Fingerprint           []byte // of the request
	Resource              string // the id for whatever the request creates
	Status                int    // 0 until there is a reply
	CreatedAt             time.Time
	Body                  []byte
}

const (
	keyColumns = "workspace_id, user_id, name, fingerprint, resource_id, status, created_at, body"
	whereKey   = " WHERE workspace_id = $1 AND user_id = $2 AND name = $3"
)

func keyFields(k *Key) []any {
	return []any{&k.Workspace, &k.User, &k.Name, &k.Fingerprint, &k.Resource, &k.Status, micros{&k.CreatedAt}, &k.Body}
}

// ClaimKey adds k, or returns the record that is there already.
func (tx *Tx) ClaimKey(ctx context.Context, k Key) (_ Key, fresh bool, err error) {
	existing, err := one(ctx, tx.Reader, keyFields, `SELECT `+keyColumns+` FROM idempotency_keys`+whereKey, k.Workspace, k.User, k.Name)
	if !IsNotFound(err) {
		return existing, false, err
	}
	return k, true, tx.insert(ctx, "idempotency_keys", keyColumns, keyFields(&k))
}

// AnswerKey stores k's status and body.
func (tx *Tx) AnswerKey(ctx context.Context, k Key) error {
	return tx.exec(ctx, `UPDATE idempotency_keys SET status = $4, body = $5`+whereKey, k.Workspace, k.User, k.Name, k.Status, k.Body)
}

// SetKeyResource stores k's resource.
func (tx *Tx) SetKeyResource(ctx context.Context, k Key) error {
	return tx.exec(ctx, `UPDATE idempotency_keys SET resource_id = $4`+whereKey, k.Workspace, k.User, k.Name, k.Resource)
}

// DeleteKey frees a key for another request.
func (tx *Tx) DeleteKey(ctx context.Context, k Key) error {
	return tx.exec(ctx, `DELETE FROM idempotency_keys`+whereKey, k.Workspace, k.User, k.Name)
}

// DeleteKeysBefore forgets old keys.
func (tx *Tx) DeleteKeysBefore(ctx context.Context, t time.Time) error {
	return tx.exec(ctx, `DELETE FROM idempotency_keys WHERE created_at < $1`, micros{&t})
}
