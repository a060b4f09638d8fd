package store

import (
	"context"

	"github.com/sandlot/sandlot/internal/ident"
)

// Installation identifies a database, and the resources that belong to it.
type Installation struct {
	ID    string
	Epoch int64 // higher for each server that starts, and each lease that is taken
}

// InstallationID returns ErrNotFound for a database on which no server has started.
func (r Reader) InstallationID(ctx context.Context) (string, error) {
	return one(ctx, r, scalar[string], `SELECT id FROM installation`)
}

// BeginEpoch records that a server has started.
func (db *DB) BeginEpoch(ctx context.Context) (in Installation, err error) {
	err = db.WriteSynced(ctx, func(tx *Tx) error {
		in, err = tx.nextEpoch(ctx)
		return err
	})
	return in, err
}

func (tx *Tx) nextEpoch(ctx context.Context) (Installation, error) {
	fields := func(in *Installation) []any { return []any{&in.ID, &in.Epoch} }
	if in, err := one(ctx, tx.Reader, fields, `UPDATE installation SET epoch = epoch + 1 RETURNING id, epoch`); !IsNotFound(err) {
		return in, err
	}
	in := Installation{ID: ident.New(), Epoch: 1}
	return in, tx.insert(ctx, "installation", "id, epoch", fields(&in))
}
