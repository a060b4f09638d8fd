package store

import "context"

// Spare is a warm instance, and the id of the sandbox that it will become.
type Spare struct {
	Instance, Sandbox string
	Server            int64  // the epoch of the only one that may give it to a sandbox
	Image             string // the digest of an image that it keeps from being erased, or empty
}

const spareColumns = "instance_id, sandbox_id, server, image_digest"

func spareFields(s *Spare) []any { return []any{&s.Instance, &s.Sandbox, &s.Server, &s.Image} }

// Spares returns a server's own, and those of servers that have gone.
func (r Reader) Spares(ctx context.Context, server int64) ([]Spare, error) {
	return all(ctx, r, spareFields, `SELECT `+spareColumns+` FROM spares WHERE server = $1 OR server NOT IN (SELECT id FROM replicas)`, server)
}

// IsSpare reports whether a spare has that sandbox's id.
func (r Reader) IsSpare(ctx context.Context, sandbox string) (bool, error) {
	n, err := one(ctx, r, scalar[int], `SELECT count(*) FROM spares WHERE sandbox_id = $1`, sandbox)
	return n > 0, err
}

// AddSpare records a spare that is yet to be started.
func (tx *Tx) AddSpare(ctx context.Context, s Spare) error {
	return tx.insert(ctx, "spares", spareColumns, spareFields(&s))
}

// MoveSpare stores a spare's new server.
func (tx *Tx) MoveSpare(ctx context.Context, s Spare) error {
	return tx.execOne(ctx, `UPDATE spares SET server = $2 WHERE instance_id = $1`, s.Instance, s.Server)
}

// DeleteSpare returns ErrNotFound unless the spare is still its server's.
func (tx *Tx) DeleteSpare(ctx context.Context, s Spare) error {
	return tx.execOne(ctx, `DELETE FROM spares WHERE instance_id = $1 AND server = $2`, s.Instance, s.Server)
}
