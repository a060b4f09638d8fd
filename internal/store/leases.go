package store

import (
	"context"
	"time"
)

// Lease gives one replica a sandbox: its instance, its guest's connection and its commands.
//
// While the sandbox exists, it ends only with its holder's record. Since each write checks that
// record, a former holder can write nothing, and the guest refuses it by its fence.
type Lease struct {
	Holder Replica
	Fence  int64 // higher than every earlier holder's; the epoch of the connection to the guest
}

// Lease returns a sandbox's, or ErrNotFound if nobody holds it.
func (r Reader) Lease(ctx context.Context, sandbox string) (Lease, error) {
	return one(ctx, r, func(l *Lease) []any { return append(replicaFields(&l.Holder), &l.Fence) },
		`SELECT `+replicaColumns+`, fence FROM leases JOIN replicas ON id = replica_id WHERE sandbox_id = $1`, sandbox)
}

// Holds reports whether a sandbox is this server's to look after. A single server has them all.
func (tx *Tx) Holds(ctx context.Context, sandbox string) (bool, error) {
	if !tx.db.Replicated() {
		return true, nil
	}
	return one(ctx, tx.Reader, scalar[bool], `SELECT EXISTS (SELECT 1 FROM leases WHERE sandbox_id = $1 AND replica_id = $2)`, sandbox, tx.db.self.ID)
}

// TakeLease gives this replica a sandbox that nobody holds.
func (tx *Tx) TakeLease(ctx context.Context, sandbox string) (Lease, error) {
	in, err := tx.nextEpoch(ctx)
	if err != nil {
		return Lease{}, err
	}
	return Lease{Holder: tx.db.self, Fence: in.Epoch}, tx.insert(ctx, "leases", "sandbox_id, replica_id, fence", []any{sandbox, tx.db.self.ID, in.Epoch})
}

// HeldCommands returns the unsettled commands that are this server's to collect.
func (tx *Tx) HeldCommands(ctx context.Context) ([]Command, error) {
	if !tx.db.Replicated() {
		return tx.UnsettledCommands(ctx)
	}
	return all(ctx, tx.Reader, commandFields,
		selectCommands+` WHERE settled_at = 0 AND sandbox_id IN (SELECT sandbox_id FROM leases WHERE replica_id = $1)`, tx.db.self.ID)
}

// LastSandboxOf returns where the latest command of the conversation with a key ran.
func (r Reader) LastSandboxOf(ctx context.Context, conversation string) (string, error) {
	return one(ctx, r, scalar[string],
		`SELECT sandbox_id FROM commands WHERE conversation_id = $1 AND conversation_id <> '' ORDER BY started_at DESC LIMIT 1`, conversation)
}

// VacantSandboxes returns those of TendedSandboxes that nobody holds.
func (r Reader) VacantSandboxes(ctx context.Context) ([]Sandbox, error) {
	return all(ctx, r, sandboxFields, `SELECT * FROM (`+selectTended+`) s WHERE NOT EXISTS (SELECT 1 FROM leases WHERE sandbox_id = s.id)`)
}

// HeldSandboxes returns those of TendedSandboxes that are this server's to look after.
func (db *DB) HeldSandboxes(ctx context.Context) ([]Sandbox, error) {
	if !db.Replicated() {
		return db.TendedSandboxes(ctx)
	}
	return all(ctx, db.Reader, sandboxFields, `SELECT s.* FROM (`+selectTended+`) s JOIN leases ON sandbox_id = s.id WHERE replica_id = $1`, db.self.ID)
}

// DropLeases gives up this replica's leases of the sandboxes that were deleted by a time, and have nothing left.
func (tx *Tx) DropLeases(ctx context.Context, by time.Time) error {
	return tx.exec(ctx, `DELETE FROM leases WHERE replica_id = $1 AND EXISTS (SELECT 1 FROM sandboxes
		WHERE id = sandbox_id AND deleted_at <> 0 AND deleted_at <= $2 AND NOT in_trash AND instance_id = '')`, tx.db.self.ID, micros{&by})
}
