package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Sandbox is a sandbox's record, or its tombstone.
type Sandbox struct {
	ID, Workspace, Owner string
	Binding              Binding // empty for none, and once it is orphaned
	Provisioned          bool    // its volume has been through a whole start
	State                api.State
	Intent               Intent
	Reason               string
	Instance             string    // empty while it has none; having one takes a slot
	CameUp               bool      // the instance has been running
	StartedAt            time.Time // when the instance was asked for
	IdleSince            time.Time
	HeartbeatAt          time.Time
	ReadyAt              time.Time // when the last instance said that it was ready
	Step                 int64
	DiskBytes            int64 // the volume's size, as last measured
	CreatedAt            time.Time
	LastActiveAt         time.Time
	DeletedAt            time.Time
	InTrash              bool
	ForkedFrom           *api.ForkOrigin
	Seed                 string // the checkpoint that its volume is yet to be made from
	Saving               Saving
	Settings             api.SandboxSettings // as they were asked for, without defaults
}

// Outcome is that of the sandbox's next start, or of the one under way.
func (s Sandbox) Outcome() api.Outcome {
	if s.Provisioned {
		return api.OutcomeConnected
	}
	return api.OutcomeCreated
}

// IsPrivateTo reports whether what runs in a sandbox may see a user's other work: it is theirs,
// isn't hardened, and is of no scope that others can share.
func (s Sandbox) IsPrivateTo(user string) bool {
	kind := s.Settings.Scope.Kind
	return s.Owner == user && !s.Settings.Hardened && kind != api.ScopeConversation && kind != api.ScopeTopic
}

// IsUp reports whether the sandbox has an instance that takes calls, if only after a resume.
func (s Sandbox) IsUp() bool {
	return s.Instance != "" && s.State != api.StateStarting && s.State != api.StateStopping
}

// Deleted reports whether the record is a tombstone.
func (s Sandbox) Deleted() bool { return !s.DeletedAt.IsZero() }

const (
	sandboxColumns = `id, workspace_id, owner_id, binding, provisioned, state, intent, reason, instance_id, came_up,
		started_at, idle_since, heartbeat_at, step, disk_bytes, created_at, last_active_at, deleted_at, in_trash, forked_from, seed, settings,
		save_state, save_error, save_failures, save_purge, ready_at`
	selectSandboxes = "SELECT " + sandboxColumns + " FROM sandboxes"
)

func sandboxFields(s *Sandbox) []any {
	return []any{&s.ID, &s.Workspace, &s.Owner, &s.Binding, &s.Provisioned, &s.State, &s.Intent, &s.Reason, &s.Instance, &s.CameUp,
		micros{&s.StartedAt}, micros{&s.IdleSince}, micros{&s.HeartbeatAt}, &s.Step, &s.DiskBytes,
		micros{&s.CreatedAt}, micros{&s.LastActiveAt}, micros{&s.DeletedAt}, &s.InTrash, document{&s.ForkedFrom}, &s.Seed, document{&s.Settings},
		&s.Saving.State, &s.Saving.Error, &s.Saving.Failures, &s.Saving.Purge, micros{&s.ReadyAt}}
}

// Sandbox returns a record or a tombstone.
func (r Reader) Sandbox(ctx context.Context, id string) (Sandbox, error) {
	return one(ctx, r, sandboxFields, selectSandboxes+` WHERE id = $1`, id)
}

// SandboxNamed returns one owner's sandbox by name.
func (r Reader) SandboxNamed(ctx context.Context, own Scope, name string) (Sandbox, error) {
	return one(ctx, r, sandboxFields,
		selectSandboxes+` WHERE workspace_id = $1 AND owner_id = $2 AND name = $3 AND deleted_at = 0 AND name <> ''`, own.Workspace, own.Owner, name)
}

// SandboxFilter narrows a list. Its zero value matches everything.
type SandboxFilter struct {
	IDPrefix string // letters and digits only
	State    api.State
	Scope    api.ScopeKind
	NoJobs   bool
	Orphaned bool // only those
	Labels   []LabelFilter
	Repo     string // among its repos, or the value of its label repo
}

// LabelFilter matches the sandboxes that have a label.
type LabelFilter struct {
	Name, Value string
	AnyValue    bool
}

// Sandboxes lists the sandboxes in a scope, without tombstones.
func (r Reader) Sandboxes(ctx context.Context, scope Scope, f SandboxFilter, p api.Paging) (api.Page[Sandbox], error) {
	w := scope.where("owner_id")
	w.add("deleted_at = 0")
	w.equal("state", string(f.State))
	if f.Scope != "" {
		w.add("scope_kind = ? AND scope_kind <> ''", f.Scope)
	}
	if f.NoJobs {
		w.add("scope_kind <> 'job'")
	}
	if f.Orphaned {
		w.only("scope_kind <> '' AND binding = ''")
	}
	if f.IDPrefix != "" {
		w.add("id LIKE ?", f.IDPrefix+"%")
		if r.local != nil { // PostgreSQL's order of text depends on its locale
			w.only("id BETWEEN ? AND ?", f.IDPrefix, f.IDPrefix+"~")
		}
	}
	if f.Repo != "" {
		w.add(`(EXISTS (SELECT 1 FROM sandbox_labels l WHERE l.sandbox_id = sandboxes.id AND l.name = ? AND l.value = ?)
			OR EXISTS (SELECT 1 FROM checkouts c WHERE c.sandbox_id = sandboxes.id AND c.own AND c.repo_name = ?))`, api.LabelRepo, f.Repo, f.Repo)
	}
	list := listing[Sandbox]{selectSandboxes, [2]string{"created_at", "id"}, sandboxFields,
		func(s Sandbox) (time.Time, string) { return s.CreatedAt, s.ID }}
	if len(f.Labels) > 0 { // the first one's index has the order
		list.from = "SELECT " + sandboxColumns + " FROM sandbox_labels label CROSS JOIN sandboxes"
		list.order = [2]string{"label.sandbox_created_at", "label.sandbox_id"}
		w.only("label.sandbox_id = id AND label.name = ?", f.Labels[0].Name)
		if !f.Labels[0].AnyValue {
			w.add("label.value = ?", f.Labels[0].Value)
			w.equal("label.sandbox_owner", scope.Owner)
		}
		f.Labels = f.Labels[1:]
	}
	for _, l := range f.Labels {
		w.add("EXISTS (SELECT 1 FROM sandbox_labels l WHERE l.sandbox_id = sandboxes.id AND l.name = ? AND (l.value = ? OR ?))", l.Name, l.Value, l.AnyValue)
	}
	return list.page(ctx, r, w, p)
}

// TendedSandboxes returns those that need a server's attention: with an instance, on their way to
// another state, or on a lease. A tombstone has an instance while it is being saved.
func (r Reader) TendedSandboxes(ctx context.Context) ([]Sandbox, error) {
	return all(ctx, r, sandboxFields, selectTended)
}

const selectTended = selectSandboxes + ` WHERE deleted_at = 0 AND (instance_id <> '' OR state = 'stopping' OR settings LIKE '%"lease_ms"%')
	UNION ALL ` + selectSandboxes + ` WHERE instance_id <> '' AND deleted_at <> 0`

// Instances returns the id of every instance that a record owns.
func (r Reader) Instances(ctx context.Context) ([]string, error) {
	return all(ctx, r, scalar[string], `SELECT instance_id FROM sandboxes WHERE instance_id <> '' UNION ALL SELECT instance_id FROM spares`)
}

// CountInstances returns how many slots are taken.
func (r Reader) CountInstances(ctx context.Context) (int, error) {
	return one(ctx, r, scalar[int], `SELECT count(*) FROM sandboxes WHERE instance_id <> ''`)
}

// FailedJobs returns the jobs' sandboxes whose start, begun by the given time, has failed. With
// "state = 'failed'" in its index, SQLite would plan anew for each value of any query's "state = ?".
func (r Reader) FailedJobs(ctx context.Context, by time.Time) ([]string, error) {
	return all(ctx, r, scalar[string],
		`SELECT id FROM sandboxes WHERE deleted_at = 0 AND scope_kind || state = 'jobfailed' AND started_at <= $1`, micros{&by})
}

// Trash returns the sandboxes that were deleted by the given time and still have a volume,
// apart from the unsaved.
func (r Reader) Trash(ctx context.Context, by time.Time) ([]string, error) {
	return all(ctx, r, scalar[string], `SELECT id FROM sandboxes WHERE in_trash AND save_error = '' AND instance_id = '' AND deleted_at <= $1`, micros{&by})
}

// TrashedSandboxes lists the tombstones in a scope that still have a volume, the last deleted first.
func (r Reader) TrashedSandboxes(ctx context.Context, scope Scope, p api.Paging) (api.Page[Sandbox], error) {
	w := scope.where("owner_id")
	w.add("in_trash")
	return listing[Sandbox]{selectSandboxes, [2]string{"deleted_at", "id"}, sandboxFields,
		func(s Sandbox) (time.Time, string) { return s.DeletedAt, s.ID }}.page(ctx, r, w, p)
}

// AddSandbox adds a record, with its events.
func (tx *Tx) AddSandbox(ctx context.Context, s Sandbox) error {
	if err := tx.insert(ctx, "sandboxes", sandboxColumns+", name, scope_kind", append(sandboxFields(&s), s.Settings.Name, s.Settings.Scope.Kind)); err != nil {
		return err
	}
	if err := tx.addLabels(ctx, s); err != nil {
		return err
	}
	return tx.AddEvent(ctx, s.Event(api.EventSandboxCreated))
}

// UpdateSandbox replaces old, which this transaction read, with s. It refuses an illegal change
// of state, and writes the event of a legal one. The step is changed only by TakeStep.
func (tx *Tx) UpdateSandbox(ctx context.Context, old, s Sandbox) error {
	if s.State != old.State && !CanBecome(old.State, s.State) {
		return fmt.Errorf("sandbox %s can't go from %s to %s", s.ID, old.State, s.State)
	}
	err := tx.execOne(ctx, `
		UPDATE sandboxes SET state = $1, intent = $2, reason = $3, instance_id = $4, deleted_at = $5, in_trash = $6, name = $7, settings = $8,
			binding = $9, provisioned = $10, came_up = $11, started_at = $12, idle_since = $13, heartbeat_at = $14, disk_bytes = $15, seed = $16,
			save_state = $17, save_error = $18, save_failures = $19, save_purge = $20, ready_at = $21
		WHERE id = $22 AND state = $23 AND instance_id = $24`,
		s.State, s.Intent, s.Reason, s.Instance, micros{&s.DeletedAt}, s.InTrash, s.Settings.Name, document{&s.Settings},
		s.Binding, s.Provisioned, s.CameUp, micros{&s.StartedAt}, micros{&s.IdleSince}, micros{&s.HeartbeatAt}, s.DiskBytes, s.Seed,
		s.Saving.State, s.Saving.Error, s.Saving.Failures, s.Saving.Purge, micros{&s.ReadyAt}, s.ID, old.State, old.Instance)
	if err == nil && (!maps.Equal(old.Settings.Labels, s.Settings.Labels) || s.Deleted() != old.Deleted()) {
		if err = tx.exec(ctx, `DELETE FROM sandbox_labels WHERE sandbox_id = $1`, s.ID); err == nil {
			err = tx.addLabels(ctx, s)
		}
	}
	event := s.Event(api.SandboxEvent(s.State))
	switch {
	case err != nil, old.Deleted(): // a tombstone has no more states to tell of
		return err
	case s.Deleted():
		event.Type = api.EventSandboxDeleted
	case old.State == api.StateStarting && s.State == api.StateRunning:
		event.Outcome = old.Outcome()
	case s.State != old.State:
	case s.Binding != old.Binding && !s.Intent.Deletes():
		event.Type = api.EventSandboxOrphaned
	default:
		return nil
	}
	event.InstanceID = cmp.Or(s.Instance, old.Instance)
	return tx.AddEvent(ctx, event)
}

// TakeStep admits a call to the instance of s, and returns the sandbox's step after adding steps
// to it. It returns ErrNotFound once the sandbox has left that instance or that state.
// A non-zero ranCode becomes the time when code last ran.
func (tx *Tx) TakeStep(ctx context.Context, s Sandbox, steps int, ranCode time.Time) (int64, error) {
	return one(ctx, tx.Reader, scalar[int64], `
		UPDATE sandboxes SET step = step + $1, idle_since = $2, last_active_at = CASE WHEN last_active_at < $3 THEN $3 ELSE last_active_at END
		WHERE id = $4 AND instance_id = $5 AND state = $6 RETURNING step`, steps, Now().UnixMicro(), micros{&ranCode}, s.ID, s.Instance, s.State)
}

// addLabels indexes a sandbox by its labels. No list by label has tombstones.
func (tx *Tx) addLabels(ctx context.Context, s Sandbox) error {
	if s.Deleted() {
		return nil
	}
	for name, value := range s.Settings.Labels {
		if err := tx.insert(ctx, "sandbox_labels", "sandbox_id, name, value, sandbox_owner, sandbox_created_at",
			[]any{s.ID, name, value, s.Owner, micros{&s.CreatedAt}}); err != nil {
			return err
		}
	}
	return nil
}

// Event returns an event about the sandbox as it is.
func (s Sandbox) Event(kind api.EventType) api.Event {
	return api.Event{Type: kind, Workspace: s.Workspace, Owner: s.Owner, SandboxID: s.ID,
		EventDetails: api.EventDetails{InstanceID: s.Instance, State: string(s.State), Reason: s.Reason}}
}
