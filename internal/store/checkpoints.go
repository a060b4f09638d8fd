package store

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
)

// CheckpointState is where a checkpoint is in its life.
type CheckpointState string

// The states of a checkpoint, in order.
const (
	CheckpointMaking CheckpointState = "making"
	CheckpointReady  CheckpointState = "ready"
	CheckpointGone   CheckpointState = "gone"
)

// Checkpoint is a checkpoint's record, or its tombstone.
type Checkpoint struct {
	api.Checkpoint
	State    CheckpointState
	Reason   string // why it is gone
	HasFiles bool   // the driver may hold some
}

const (
	checkpointColumns = "id, workspace_id, owner_id, sandbox_id, name, kind, step, last_step, image, persist, created_at, state, reason, has_files"
	selectCheckpoints = "SELECT " + checkpointColumns + " FROM checkpoints"

	// erasable matches the checkpoints that have files, but no use and no sandbox that waits to be made from them.
	erasable = "has_files AND state <> 'ready' AND id NOT IN (SELECT seed FROM sandboxes WHERE seed <> '')"
)

func checkpointFields(c *Checkpoint) []any {
	return []any{&c.ID, &c.Workspace, &c.Owner, &c.SandboxID, &c.Name, &c.Kind, &c.Step, &c.LastStep, &c.Image, &c.Persist,
		micros{&c.CreatedAt}, &c.State, &c.Reason, &c.HasFiles}
}

// Checkpoint returns a record in any state.
func (r Reader) Checkpoint(ctx context.Context, id string) (Checkpoint, error) {
	return one(ctx, r, checkpointFields, selectCheckpoints+` WHERE id = $1`, id)
}

// CheckpointNamed returns the checkpoint that has a name among a sandbox's, or else the last that had it.
func (r Reader) CheckpointNamed(ctx context.Context, sandbox, name string) (Checkpoint, error) {
	return one(ctx, r, checkpointFields, selectCheckpoints+` WHERE sandbox_id = $1 AND name = $2 AND state <> 'making'
		ORDER BY state = 'ready' DESC, created_at DESC LIMIT 1`, sandbox, name)
}

// CheckpointAt returns the checkpoint of a step, or else the newest that holds no later step's
// work. It may be gone, unless it was only taken for a fork.
func (r Reader) CheckpointAt(ctx context.Context, sandbox string, step int64) (Checkpoint, error) {
	return one(ctx, r, checkpointFields, selectCheckpoints+` WHERE sandbox_id = $1 AND (step = $2 OR last_step <= $2)
		AND (state = 'ready' OR state = 'gone' AND kind <> 'fork')
		ORDER BY step = $2 DESC, last_step DESC, state = 'ready' DESC, created_at DESC LIMIT 1`, sandbox, step)
}

// Checkpoints lists the ready checkpoints in a scope, newest first; if sandbox isn't empty, only its.
func (r Reader) Checkpoints(ctx context.Context, scope Scope, sandbox string, p api.Paging) (api.Page[api.Checkpoint], error) {
	w := scope.where("owner_id")
	w.add("state = 'ready'")
	w.narrow("sandbox_id", sandbox)
	records, err := listing[Checkpoint]{selectCheckpoints, [2]string{"created_at", "id"}, checkpointFields,
		func(c Checkpoint) (time.Time, string) { return c.CreatedAt, c.ID }}.page(ctx, r, w, p)
	page := api.Page[api.Checkpoint]{NextCursor: records.NextCursor}
	for _, c := range records.Items {
		page.Items = append(page.Items, c.Checkpoint)
	}
	return page, err
}

// LiveCheckpoints returns those of a sandbox that aren't gone, newest first.
func (r Reader) LiveCheckpoints(ctx context.Context, sandbox string) ([]Checkpoint, error) {
	return all(ctx, r, checkpointFields,
		selectCheckpoints+` WHERE sandbox_id = $1 AND state IN ('making', 'ready') ORDER BY created_at DESC, id DESC`, sandbox)
}

// CountKeptCheckpoints counts those of one owner's checkpoints that are never thinned.
func (r Reader) CountKeptCheckpoints(ctx context.Context, own Scope) (int, error) {
	return one(ctx, r, scalar[int], `SELECT count(*) FROM checkpoints
		WHERE workspace_id = $1 AND owner_id = $2 AND state = 'ready' AND kind IN ('manual', 'imported')`, own.Workspace, own.Owner)
}

// IsSeed reports whether a sandbox waits to be made from a checkpoint.
func (r Reader) IsSeed(ctx context.Context, id string) (bool, error) {
	return one(ctx, r, scalar[bool], `SELECT EXISTS (SELECT 1 FROM sandboxes WHERE seed = $1 AND seed <> '')`, id)
}

// ErasableCheckpoints returns the ids of those whose files can go, unless they are being made
// right now; if sandbox isn't empty, only of its.
func (r Reader) ErasableCheckpoints(ctx context.Context, sandbox string) ([]string, error) {
	if sandbox == "" {
		return all(ctx, r, scalar[string], `SELECT id FROM checkpoints WHERE `+erasable)
	}
	return all(ctx, r, scalar[string], `SELECT id FROM checkpoints WHERE sandbox_id = $1 AND `+erasable, sandbox)
}

// IsCheckpointErasable is ErasableCheckpoints for one.
func (r Reader) IsCheckpointErasable(ctx context.Context, id string) (bool, error) {
	return one(ctx, r, scalar[bool], `SELECT EXISTS (SELECT 1 FROM checkpoints WHERE id = $1 AND `+erasable+`)`, id)
}

// AddCheckpoint records the intent to make one.
func (tx *Tx) AddCheckpoint(ctx context.Context, c api.Checkpoint) error {
	return tx.insert(ctx, "checkpoints", checkpointColumns, checkpointFields(&Checkpoint{Checkpoint: c, State: CheckpointMaking, HasFiles: true}))
}

// FinishCheckpoint makes one ready, with its event. It returns ErrNotFound if it has been discarded.
func (tx *Tx) FinishCheckpoint(ctx context.Context, c api.Checkpoint) error {
	err := tx.execOne(ctx, `UPDATE checkpoints SET state = 'ready', last_step = $1 WHERE id = $2 AND state = 'making' AND reason = ''`, c.LastStep, c.ID)
	if err != nil {
		return err
	}
	return tx.AddEvent(ctx, CheckpointEvent(api.EventCheckpointCreated, c, ""))
}

// DiscardCheckpoint ends a checkpoint that this transaction read, with its event. One that is
// being made can no longer be finished.
func (tx *Tx) DiscardCheckpoint(ctx context.Context, c Checkpoint, reason string) error {
	if c.State != CheckpointReady {
		return tx.exec(ctx, `UPDATE checkpoints SET reason = $1 WHERE id = $2 AND reason = ''`, reason, c.ID)
	}
	if err := tx.exec(ctx, `UPDATE checkpoints SET state = 'gone', reason = $1 WHERE id = $2`, reason, c.ID); err != nil {
		return err
	}
	return tx.AddEvent(ctx, CheckpointEvent(api.EventCheckpointDeleted, c.Checkpoint, reason))
}

// NoteCheckpointErased records that its files are gone. One that was never ready leaves no trace.
func (tx *Tx) NoteCheckpointErased(ctx context.Context, id string) error {
	if err := tx.exec(ctx, `DELETE FROM checkpoints WHERE id = $1 AND state = 'making'`, id); err != nil {
		return err
	}
	return tx.exec(ctx, `UPDATE checkpoints SET has_files = FALSE WHERE id = $1`, id)
}

// CheckpointEvent returns an event about a checkpoint.
func CheckpointEvent(kind api.EventType, c api.Checkpoint, reason string) api.Event {
	return api.Event{Type: kind, Workspace: c.Workspace, Owner: c.Owner, SandboxID: c.SandboxID,
		EventDetails: api.EventDetails{CheckpointID: c.ID, Step: c.Step, Reason: reason}}
}
