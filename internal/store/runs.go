package store

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Runs and confirmations are what holds a conversation's results back. Each has a deadline, so
// that a dead client frees the conversation.

// Run is a run's record.
type Run struct {
	api.Run
	Workspace, ConversationKey string
}

const (
	runColumns = "id, workspace_id, conversation_id, conversation_name, user_id, generation, state, lease_ms, expires_at, created_at"
	selectRuns = "SELECT " + runColumns + " FROM runs"
)

func runFields(r *Run) []any {
	return []any{&r.ID, &r.Workspace, &r.ConversationKey, &r.Conversation, &r.User, &r.Generation, &r.State, &r.LeaseMS,
		micros{&r.ExpiresAt}, micros{&r.CreatedAt}}
}

// Run returns a run by id.
func (r Reader) Run(ctx context.Context, id string) (Run, error) {
	return one(ctx, r, runFields, selectRuns+` WHERE id = $1`, id)
}

// ActiveRun returns a conversation's active run, even if it is overdue.
func (r Reader) ActiveRun(ctx context.Context, conversation string) (Run, error) {
	return one(ctx, r, runFields, selectRuns+` WHERE conversation_id = $1 AND state = 'active'`, conversation)
}

// OverdueRuns returns the active runs whose lease has ended by now.
func (r Reader) OverdueRuns(ctx context.Context, now time.Time) ([]Run, error) {
	return all(ctx, r, runFields, selectRuns+` WHERE state = 'active' AND expires_at <= $1`, micros{&now})
}

// PutRun adds or replaces a record. was is its state until now, or empty; a change has its event.
func (tx *Tx) PutRun(ctx context.Context, was api.RunState, r Run) error {
	tx.signal(newsDeadlines, "")
	if err := tx.upsert(ctx, "runs", runColumns, runFields(&r)); err != nil || r.State == was {
		return err
	}
	tx.signal(newsDelivery, r.Workspace)
	kind := api.EventRunEnded
	if r.State == api.RunActive {
		kind = api.EventRunStarted
	}
	return tx.AddEvent(ctx, api.Event{Type: kind, Workspace: r.Workspace, Owner: r.User,
		EventDetails: api.EventDetails{Conversation: r.Conversation, RunID: r.ID, State: string(r.State)}})
}

// Confirmation is a confirmation's record.
type Confirmation struct {
	api.Confirmation
	Workspace, ConversationKey string
}

const (
	confirmationColumns = "id, workspace_id, conversation_id, conversation_name, user_id, state, approved, answered_by, expires_at, created_at, prompt, answer"
	selectConfirmations = "SELECT " + confirmationColumns + " FROM confirmations"
)

func confirmationFields(c *Confirmation) []any {
	return []any{&c.ID, &c.Workspace, &c.ConversationKey, &c.Conversation, &c.User, &c.State, &c.Approved, &c.AnsweredBy,
		micros{&c.ExpiresAt}, micros{&c.CreatedAt}, &c.Prompt, &c.Text}
}

// Confirmation returns a confirmation by id.
func (r Reader) Confirmation(ctx context.Context, id string) (Confirmation, error) {
	return one(ctx, r, confirmationFields, selectConfirmations+` WHERE id = $1`, id)
}

// Confirmations lists a conversation's, in one state if state isn't empty.
func (r Reader) Confirmations(ctx context.Context, conversation string, state api.ConfirmationState, p api.Paging) (api.Page[Confirmation], error) {
	var w where
	w.add("conversation_id = ?", conversation)
	w.equal("state", string(state))
	return listing[Confirmation]{selectConfirmations, [2]string{"created_at", "id"}, confirmationFields,
		func(c Confirmation) (time.Time, string) { return c.CreatedAt, c.ID }}.page(ctx, r, w, p)
}

// OpenConfirmations returns all of a conversation's that are open.
func (r Reader) OpenConfirmations(ctx context.Context, conversation string) ([]Confirmation, error) {
	return all(ctx, r, confirmationFields, selectConfirmations+` WHERE conversation_id = $1 AND state = 'open'`, conversation)
}

// OverdueConfirmations returns the open ones whose time has ended by now.
func (r Reader) OverdueConfirmations(ctx context.Context, now time.Time) ([]Confirmation, error) {
	return all(ctx, r, confirmationFields, selectConfirmations+` WHERE state = 'open' AND expires_at <= $1`, micros{&now})
}

// PutConfirmation opens or closes a confirmation, with its event.
func (tx *Tx) PutConfirmation(ctx context.Context, c Confirmation) error {
	tx.signal(newsDeadlines, "")
	tx.signal(newsDelivery, c.Workspace)
	if err := tx.upsert(ctx, "confirmations", confirmationColumns, confirmationFields(&c)); err != nil {
		return err
	}
	kind := api.EventConfirmationClosed
	if c.State == api.ConfirmationOpen {
		kind = api.EventConfirmationOpened
	}
	return tx.AddEvent(ctx, api.Event{Type: kind, Workspace: c.Workspace, Owner: c.User,
		EventDetails: api.EventDetails{Conversation: c.Conversation, ConfirmationID: c.ID, State: string(c.State)}})
}

// NextDeadline returns when the first active run or open confirmation ends, or the zero time.
func (r Reader) NextDeadline(ctx context.Context) (time.Time, error) {
	return one(ctx, r, instant, `SELECT COALESCE(min(first), 0) FROM (
		SELECT min(expires_at) AS first FROM runs WHERE state = 'active' UNION ALL
		SELECT min(expires_at) FROM confirmations WHERE state = 'open') AS deadlines`)
}

// RunsEndedBefore returns the ids of up to limit runs that have ended, and whose lease ran out before t.
func (r Reader) RunsEndedBefore(ctx context.Context, t time.Time, limit int) ([]string, error) {
	return all(ctx, r, scalar[string], `SELECT id FROM runs WHERE state <> 'active' AND expires_at < $1 LIMIT $2`, micros{&t}, limit)
}

// DeleteRun forgets a run.
func (tx *Tx) DeleteRun(ctx context.Context, id string) error {
	return tx.exec(ctx, `DELETE FROM runs WHERE id = $1`, id)
}

// ConfirmationsLapsedBefore returns the ids of up to limit closed confirmations whose time ran out
// before t. Until then an approval can still be spent.
func (r Reader) ConfirmationsLapsedBefore(ctx context.Context, t time.Time, limit int) ([]string, error) {
	return all(ctx, r, scalar[string], `SELECT id FROM confirmations WHERE state <> 'open' AND expires_at < $1 LIMIT $2`, micros{&t}, limit)
}

// DeleteConfirmation forgets a confirmation, and its hold.
func (tx *Tx) DeleteConfirmation(ctx context.Context, id string) error {
	if err := tx.exec(ctx, `DELETE FROM holds WHERE id = $1`, id); err != nil {
		return err
	}
	return tx.exec(ctx, `DELETE FROM confirmations WHERE id = $1`, id)
}
