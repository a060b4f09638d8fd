package store_test

import (
	"testing"

	"github.com/sandlot/sandlot/internal/store"
)

func aSnapshotOutlastsItsLastClaim(t *testing.T, open func() *store.DB) {
	db, ctx := open(), t.Context()
	machine := store.Machine{Sandbox: "box", Driver: "acme", Binding: "b", Instance: "run", Suspended: true}
	claim := store.SnapshotClaim{ID: "box", Driver: "acme", Reference: "first"}
	write(t, db, func(tx *store.Tx) error {
		must(t, tx.PutMachine(ctx, machine))
		equal(t, value(tx.MachineOfInstance(ctx, "acme", "run"))(t), machine)
		equal(t, value(tx.BusyDrivers(ctx))(t), []string{"acme"})
		must(t, tx.LoseMachine(ctx, machine))
		must(t, tx.LoseMachine(ctx, machine))
		equal(t, len(value(tx.Machines(ctx, "acme"))(t)), 0)
		equal(t, value(tx.MachineWasLost(ctx, "acme", "b"))(t), true)

		must(t, tx.PutSnapshotClaim(ctx, claim))
		must(t, tx.PutSnapshotClaim(ctx, store.SnapshotClaim{ID: "saved", Checkpoint: true, Driver: "acme", Reference: "first"}))
		claim.Reference = "second"
		must(t, tx.PutSnapshotClaim(ctx, claim))
		equal(t, len(value(tx.UnclaimedSnapshots(ctx, "acme"))(t)), 0)
		must(t, tx.DeleteSnapshotClaim(ctx, "acme", "saved"))
		equal(t, value(tx.UnclaimedSnapshots(ctx, "acme"))(t), []string{"first"})
		equal(t, value(tx.SnapshotClaims(ctx, "acme"))(t), []store.SnapshotClaim{claim})
		return tx.DeleteMachineSnapshot(ctx, "acme", "first")
	})
	equal(t, len(value(db.UnclaimedSnapshots(ctx, "acme"))(t)), 0)
}
