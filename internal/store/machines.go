package store

import "context"

// Machine ties a sandbox to the machine that a driver module keeps for it.
type Machine struct {
	Sandbox     string
	Driver      string
	Binding     string // how the module finds it
	Instance    string // that may be on it; empty while it is at rest
	Suspended   bool   // for a pause
	OpenNetwork bool   // the provider lets that instance out
}

const machineColumns = "id, driver, binding, instance_id, suspended, open_network"

func machineFields(m *Machine) []any {
	return []any{&m.Sandbox, &m.Driver, &m.Binding, &m.Instance, &m.Suspended, &m.OpenNetwork}
}

// Machine returns a sandbox's.
func (r Reader) Machine(ctx context.Context, driver, sandbox string) (Machine, error) {
	return one(ctx, r, machineFields, `SELECT `+machineColumns+` FROM machines WHERE driver = $1 AND id = $2`, driver, sandbox)
}

// MachineOfInstance returns the one that an instance is on.
func (r Reader) MachineOfInstance(ctx context.Context, driver, instance string) (Machine, error) {
	return one(ctx, r, machineFields, `SELECT `+machineColumns+` FROM machines WHERE driver = $1 AND instance_id = $2 AND instance_id <> ''`, driver, instance)
}

// Machines lists a driver's.
func (r Reader) Machines(ctx context.Context, driver string) ([]Machine, error) {
	return all(ctx, r, machineFields, `SELECT `+machineColumns+` FROM machines WHERE driver = $1`, driver)
}

// PutMachine adds or replaces a record. The machine is then not lost, and no other is missed.
func (tx *Tx) PutMachine(ctx context.Context, m Machine) error {
	if err := tx.exec(ctx, `DELETE FROM lost_machines WHERE driver = $1 AND binding = $2`, m.Driver, m.Binding); err != nil {
		return err
	}
	if err := tx.GiveUpMachine(ctx, m.Driver, m.Sandbox); err != nil {
		return err
	}
	return tx.upsert(ctx, "machines", machineColumns, machineFields(&m))
}

// DeleteMachine forgets a sandbox's, if it has one.
func (tx *Tx) DeleteMachine(ctx context.Context, driver, sandbox string) error {
	return tx.exec(ctx, `DELETE FROM machines WHERE driver = $1 AND id = $2`, driver, sandbox)
}

// LoseMachine forgets one that its provider says is gone, and notes that it once had a sandbox's files.
func (tx *Tx) LoseMachine(ctx context.Context, m Machine) error {
	if err := tx.exec(ctx, `INSERT INTO lost_machines (driver, binding, sandbox) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, m.Driver, m.Binding, m.Sandbox); err != nil {
		return err
	}
	return tx.DeleteMachine(ctx, m.Driver, m.Sandbox)
}

// MissedMachine returns the binding of the one that a sandbox has lost, and not yet replaced.
func (r Reader) MissedMachine(ctx context.Context, driver, sandbox string) (string, error) {
	return one(ctx, r, scalar[string], `SELECT binding FROM lost_machines WHERE driver = $1 AND sandbox = $2`, driver, sandbox)
}

// GiveUpMachine parts a sandbox from the one that it misses, if any.
func (tx *Tx) GiveUpMachine(ctx context.Context, driver, sandbox string) error {
	return tx.exec(ctx, `UPDATE lost_machines SET sandbox = '' WHERE driver = $1 AND sandbox = $2`, driver, sandbox)
}

// MachineWasLost reports whether LoseMachine was told of a binding.
func (r Reader) MachineWasLost(ctx context.Context, driver, binding string) (bool, error) {
	return one(ctx, r, scalar[bool], `SELECT EXISTS (SELECT 1 FROM lost_machines WHERE driver = $1 AND binding = $2)`, driver, binding)
}

// BusyDrivers lists the modules that have an instance.
func (r Reader) BusyDrivers(ctx context.Context) ([]string, error) {
	return all(ctx, r, scalar[string], `SELECT DISTINCT driver FROM machines WHERE instance_id <> ''`)
}

// SnapshotClaim keeps a provider's snapshot for a checkpoint, or for a sandbox whose next machine starts from it.
type SnapshotClaim struct {
	ID         string
	Checkpoint bool
	Driver     string
	Reference  string
	Missed     bool // a start has failed for want of it
}

const snapshotClaimColumns = "id, is_checkpoint, driver, reference, missed"

func snapshotClaimFields(c *SnapshotClaim) []any {
	return []any{&c.ID, &c.Checkpoint, &c.Driver, &c.Reference, &c.Missed}
}

// SnapshotClaim returns that of a checkpoint or a sandbox.
func (r Reader) SnapshotClaim(ctx context.Context, driver, id string) (SnapshotClaim, error) {
	return one(ctx, r, snapshotClaimFields, `SELECT `+snapshotClaimColumns+` FROM snapshot_claims WHERE driver = $1 AND id = $2`, driver, id)
}

// SnapshotClaims lists a driver's.
func (r Reader) SnapshotClaims(ctx context.Context, driver string) ([]SnapshotClaim, error) {
	return all(ctx, r, snapshotClaimFields, `SELECT `+snapshotClaimColumns+` FROM snapshot_claims WHERE driver = $1`, driver)
}

// PutSnapshotClaim adds or replaces a claim, and records its snapshot.
func (tx *Tx) PutSnapshotClaim(ctx context.Context, c SnapshotClaim) error {
	err := tx.exec(ctx, `INSERT INTO machine_snapshots (driver, reference) VALUES ($1, $2) ON CONFLICT DO NOTHING`, c.Driver, c.Reference)
	if err != nil {
		return err
	}
	return tx.upsert(ctx, "snapshot_claims", snapshotClaimColumns, snapshotClaimFields(&c))
}

// DeleteSnapshotClaim drops a claim, if there is one. Its snapshot stays on record.
func (tx *Tx) DeleteSnapshotClaim(ctx context.Context, driver, id string) error {
	return tx.exec(ctx, `DELETE FROM snapshot_claims WHERE driver = $1 AND id = $2`, driver, id)
}

// UnclaimedSnapshots lists the references of those that are left to remove.
func (r Reader) UnclaimedSnapshots(ctx context.Context, driver string) ([]string, error) {
	return all(ctx, r, scalar[string], `SELECT reference FROM machine_snapshots s WHERE driver = $1
		AND NOT EXISTS (SELECT 1 FROM snapshot_claims c WHERE c.driver = s.driver AND c.reference = s.reference)`, driver)
}

// DeleteMachineSnapshot forgets one that the provider no longer has.
func (tx *Tx) DeleteMachineSnapshot(ctx context.Context, driver, reference string) error {
	return tx.exec(ctx, `DELETE FROM machine_snapshots WHERE driver = $1 AND reference = $2`, driver, reference)
}
