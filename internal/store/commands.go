package store

import (
	"cmp"
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Command is a command's record.
type Command struct {
	ID, Workspace, Owner string
	Sandbox, Instance    string
	Conversation         string // its key, or empty
	ConversationName     string
	Generation           int64
	Hook                 api.Hook // set if the sandbox ran it by itself
	Foreground           bool     // it may never become a task
	Task                 bool
	Relaunch             bool // the sandbox's next start runs it again
	Step                 int64
	PID                  int
	State                api.CommandState
	StopRequested        bool
	ExitCode             *int
	Cause                string     // what ended it, if it didn't end by itself
	Status               api.Status // once it is settled
	Result               api.ResultState
	LogErased            bool
	StartedAt            time.Time
	DurationMS           int64
	SettledAt            time.Time // when Result left pending
	Request              api.CommandRequest
}

// Settled reports whether the command has ended and nothing more will be stored of it.
func (c Command) Settled() bool { return !c.SettledAt.IsZero() }

// Kind returns the kind that was asked for, or the default.
func (c Command) Kind() api.Kind { return cmp.Or(c.Request.Kind, api.KindExec) }

// TaskID returns the id of its task, which is its own, or "" if it isn't one.
func (c Command) TaskID() string {
	if c.Task {
		return c.ID
	}
	return ""
}

// Notifies reports whether the command has a result once it is settled.
func (c Command) Notifies() bool {
	return c.Task && (c.Request.NotifyOnComplete == nil || *c.Request.NotifyOnComplete)
}

// RequestStop notes that the command should end, unless it has, and not come back.
func (c *Command) RequestStop() {
	c.Relaunch = false
	c.StopRequested = c.StopRequested || c.State != api.CommandExited
	if c.State == api.CommandRunning {
		c.State = api.CommandStopping
	}
}

const (
	commandColumns = `id, workspace_id, owner_id, sandbox_id, instance_id, conversation_id, conversation_name, generation,
		hook, foreground, is_task, relaunch, step, pid, state, stop_requested, exit_code, cause, status, result, log_erased,
		started_at, duration_ms, settled_at, request`
	selectCommands = "SELECT " + commandColumns + " FROM commands"
)

func commandFields(c *Command) []any {
	return []any{&c.ID, &c.Workspace, &c.Owner, &c.Sandbox, &c.Instance, &c.Conversation, &c.ConversationName, &c.Generation,
		&c.Hook, &c.Foreground, &c.Task, &c.Relaunch, &c.Step, &c.PID, &c.State, &c.StopRequested, &c.ExitCode, &c.Cause, &c.Status, &c.Result, &c.LogErased,
		micros{&c.StartedAt}, &c.DurationMS, micros{&c.SettledAt}, document{&c.Request}}
}

var commandListing = listing[Command]{selectCommands, [2]string{"started_at", "id"}, commandFields,
	func(c Command) (time.Time, string) { return c.StartedAt, c.ID }}

// Command returns a command by id.
func (r Reader) Command(ctx context.Context, id string) (Command, error) {
	return one(ctx, r, commandFields, selectCommands+` WHERE id = $1`, id)
}

// Commands lists a sandbox's commands, in one state if state isn't empty.
func (r Reader) Commands(ctx context.Context, sandbox string, state api.CommandState, p api.Paging) (api.Page[Command], error) {
	var w where
	w.add("sandbox_id = ?", sandbox)
	w.commandState(state)
	return commandListing.page(ctx, r, w, p)
}

// commandState adds a state, unless it is empty, in the words of the partial indexes.
func (w *where) commandState(state api.CommandState) {
	switch state {
	case "":
	case api.CommandExited:
		w.add("state = 'exited'")
	case api.CommandUnknown:
		w.only("state = 'unknown'")
	default: // for a plain "state = ?", SQLite would plan anew with each value
		w.only("state || '' = ? AND settled_at = 0", state)
	}
}

// TaskFilter narrows a list of tasks. Its zero value matches everything.
type TaskFilter struct {
	Conversation string // its key
	Sandbox      string
	// Shared adds everyone's tasks in the sandboxes with these bindings to the scope's own.
	Shared [2]Binding
	State  api.CommandState
	Status api.Status
}

// Tasks lists the tasks of a scope.
func (r Reader) Tasks(ctx context.Context, scope Scope, f TaskFilter, p api.Paging) (api.Page[Command], error) {
	w := ownOrShared(scope, f.Shared)
	w.add("is_task")
	w.narrow("conversation_id", f.Conversation)
	w.narrow("sandbox_id", f.Sandbox)
	w.commandState(f.State)
	w.equal("status", string(f.Status))
	return commandListing.page(ctx, r, w, p)
}

// ConversationCommands lists those of a conversation's commands that are the scope's own, or in a sandbox that it shares.
func (r Reader) ConversationCommands(ctx context.Context, scope Scope, c Conversation, unsettled bool, p api.Paging) (api.Page[Command], error) {
	w := ownOrShared(scope, c.Shared())
	w.only("conversation_id = ? AND conversation_id <> ''", c.Key)
	if unsettled {
		w.add("settled_at = 0 AND (settled_at = 0 OR relaunch)") // as the partial index has it
	}
	return commandListing.page(ctx, r, w, p)
}

// Shared returns the bindings of the sandboxes that all of a conversation's participants reach.
func (c Conversation) Shared() [2]Binding {
	return [2]Binding{c.Binding(), Topic{Key: c.Topic}.Binding()}
}

func ownOrShared(scope Scope, shared [2]Binding) where {
	if scope.Owner == "" || shared == [2]Binding{} {
		return scope.where("owner_id")
	}
	w := Scope{Workspace: scope.Workspace}.where("owner_id")
	w.add("(owner_id = ? OR sandbox_id IN (SELECT id FROM sandboxes WHERE binding IN (?, ?) AND binding <> ''))", scope.Owner, shared[0], shared[1])
	return w
}

// CommandsToStop returns a conversation's commands, up to a generation, that run or would come back.
func (r Reader) CommandsToStop(ctx context.Context, conversation string, generation int64) ([]Command, error) {
	return all(ctx, r, commandFields,
		selectCommands+` WHERE conversation_id = $1 AND generation <= $2 AND conversation_id <> '' AND (settled_at = 0 OR relaunch)`, conversation, generation)
}

// CommandsToRelaunch returns the services that a sandbox's next start runs again.
func (r Reader) CommandsToRelaunch(ctx context.Context, sandbox string) ([]Command, error) {
	return all(ctx, r, commandFields, selectCommands+` WHERE sandbox_id = $1 AND relaunch`, sandbox)
}

// UnsettledCommands returns every command that is still to be collected.
func (r Reader) UnsettledCommands(ctx context.Context) ([]Command, error) {
	return all(ctx, r, commandFields, selectCommands+` WHERE settled_at = 0`)
}

// CountUnsettledCommands counts those of one sandbox.
func (r Reader) CountUnsettledCommands(ctx context.Context, sandbox string) (int, error) {
	return one(ctx, r, scalar[int], `SELECT count(*) FROM commands WHERE sandbox_id = $1 AND settled_at = 0`, sandbox)
}

// IsWorking reports whether a sandbox has an unsettled command that isn't a service.
func (r Reader) IsWorking(ctx context.Context, sandbox string) (bool, error) {
	return one(ctx, r, scalar[bool], `SELECT EXISTS (SELECT 1 FROM commands WHERE sandbox_id = $1 AND settled_at = 0 AND kind <> 'service')`, sandbox)
}

// AddCommand adds a record, with its event.
func (tx *Tx) AddCommand(ctx context.Context, c Command) error {
	if err := tx.insert(ctx, "commands", commandColumns+", kind", append(commandFields(&c), c.Kind())); err != nil {
		return err
	}
	if err := tx.NoteUse(ctx, c.Conversation, c.Sandbox); err != nil {
		return err
	}
	return tx.addCommandEvents(ctx, Command{}, c)
}

// UpdateCommand replaces old, which this transaction read, with c. It writes the events of the
// change, and the result of a task that it settles.
func (tx *Tx) UpdateCommand(ctx context.Context, old, c Command) error {
	if old.Settled() { // it is history, but for whether it comes back
		return tx.execOne(ctx, `UPDATE commands SET relaunch = $1 WHERE id = $2`, c.Relaunch, c.ID)
	}
	tx.Announce(NewsCommand, c.ID)
	err := tx.execOne(ctx, `
		UPDATE commands SET is_task = $1, relaunch = $2, pid = $3, state = $4, stop_requested = $5, exit_code = $6, cause = $7,
			status = $8, result = $9, duration_ms = $10, settled_at = $11
		WHERE id = $12 AND settled_at = 0`,
		c.Task, c.Relaunch, c.PID, c.State, c.StopRequested, c.ExitCode, c.Cause, c.Status, c.Result, c.DurationMS, micros{&c.SettledAt}, c.ID)
	if err == nil {
		err = tx.addCommandEvents(ctx, old, c)
	}
	if err == nil && c.Settled() && c.Kind() != api.KindService {
		err = tx.exec(ctx, `UPDATE sandboxes SET idle_since = $1 WHERE id = $2`, micros{&c.SettledAt}, c.Sandbox)
	}
	if err == nil && c.Settled() && c.Notifies() {
		err = tx.addResult(ctx, c)
	}
	tx.Finally(func(committed bool) {
		if committed && c.Settled() && tx.db.OnSettled != nil {
			tx.db.OnSettled(c)
		}
	})
	return err
}

func (tx *Tx) addCommandEvents(ctx context.Context, old, c Command) (err error) {
	for _, change := range []struct {
		kind     api.EventType
		happened bool
	}{
		{api.EventCommandStarted, old.ID == ""},
		{api.EventTaskStarted, c.Task && !old.Task},
		{api.EventCommandFinished, c.Settled()},
	} {
		if change.happened && err == nil {
			err = tx.AddEvent(ctx, c.event(change.kind))
		}
	}
	return err
}

func (c Command) event(kind api.EventType) api.Event {
	return api.Event{Type: kind, Workspace: c.Workspace, Owner: c.Owner, SandboxID: c.Sandbox, EventDetails: api.EventDetails{
		InstanceID: c.Instance, CommandID: c.ID, TaskID: c.TaskID(), Conversation: c.ConversationName, Status: c.Status, ExitCode: c.ExitCode,
	}}
}
