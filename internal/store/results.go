package store

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
)

// Result is a result's record, with its state of delivery as of the read.
type Result struct {
	api.Result
	Workspace string
	WakeAt    time.Time // when it may next end a caller's wait
	AckedAt   time.Time
}

const (
	// isHeld is the rule of delivery, for a result r.
	isHeld = `(EXISTS (SELECT 1 FROM runs WHERE conversation_id = r.conversation_id AND state = 'active' AND user_id <> r.user_id)
		OR EXISTS (SELECT 1 FROM confirmations WHERE conversation_id = r.conversation_id AND state = 'open'))`

	selectResults = `SELECT id, command_id, command_id, workspace_id, user_id, sandbox_id, conversation_name, kind, status, exit_code,
		incomplete, offers, receipt, created_at, wake_at, delivered_at,
		CASE WHEN delivered_at <> 0 THEN 'delivered' WHEN ` + isHeld + ` THEN 'held' ELSE 'deliverable' END,
		delivered_at = 0 AND conversation_id <> '' AND NOT EXISTS (SELECT 1 FROM runs WHERE conversation_id = r.conversation_id AND state = 'active')
		FROM results r`
)

func resultFields(r *Result) []any {
	return []any{&r.ID, &r.TaskID, &r.CommandID, &r.Workspace, &r.User, &r.SandboxID, &r.Conversation, &r.Kind, &r.Status, &r.ExitCode,
		&r.Incomplete, &r.Offers, &r.Receipt, micros{&r.CreatedAt}, micros{&r.WakeAt}, micros{&r.AckedAt}, &r.Delivery, &r.NeedsRun}
}

// Result returns a result by id.
func (r Reader) Result(ctx context.Context, id string) (Result, error) {
	return one(ctx, r, resultFields, selectResults+` WHERE id = $1`, id)
}

// ResultOf returns a task's result.
func (r Reader) ResultOf(ctx context.Context, command string) (Result, error) {
	return one(ctx, r, resultFields, selectResults+` WHERE command_id = $1`, command)
}

// Inbox is the deliverable results of a scope, in one conversation unless that is empty.
type Inbox struct {
	Scope
	Conversation string // its key
}

// Results lists an inbox, oldest first.
func (r Reader) Results(ctx context.Context, in Inbox, p api.Paging) (api.Page[Result], error) {
	w := in.where("user_id")
	w.narrow("conversation_id", in.Conversation)
	w.add("delivered_at = 0 AND NOT " + isHeld)
	return listing[Result]{selectResults, [2]string{"created_at", "id"}, resultFields,
		func(r Result) (time.Time, string) { return r.CreatedAt, r.ID }}.oldestFirst(ctx, r, w, p)
}

// Offer stores a result's count of offers, and when it may next wake a caller.
func (tx *Tx) Offer(ctx context.Context, r Result) error {
	return tx.exec(ctx, `UPDATE results SET offers = $1, wake_at = $2 WHERE id = $3`, r.Offers, micros{&r.WakeAt}, r.ID)
}

// Acknowledge marks a result delivered. A later acknowledgement changes nothing.
func (tx *Tx) Acknowledge(ctx context.Context, r Result, receipt string) error {
	now := Now()
	n, err := tx.execCount(ctx, `UPDATE results SET delivered_at = $1, receipt = $2 WHERE id = $3 AND delivered_at = 0`, micros{&now}, receipt, r.ID)
	if err != nil || n == 0 {
		return err
	}
	return tx.AddEvent(ctx, api.Event{Type: api.EventResultDelivered, Workspace: r.Workspace, Owner: r.User, SandboxID: r.SandboxID,
		EventDetails: api.EventDetails{CommandID: r.CommandID, TaskID: r.TaskID, ResultID: r.ID, Conversation: r.Conversation}})
}

// addResult is part of the one transaction that settles a task, which is why there is exactly one.
func (tx *Tx) addResult(ctx context.Context, c Command) error {
	tx.signal(newsDelivery, c.Workspace)
	id, incomplete := ident.New(), c.Result == api.ResultUnavailable
	err := tx.insert(ctx, "results", `id, command_id, workspace_id, user_id, sandbox_id, conversation_id, conversation_name,
		kind, status, exit_code, incomplete, created_at, wake_at, offers, receipt, delivered_at`,
		[]any{id, c.ID, c.Workspace, c.Owner, c.Sandbox, c.Conversation, c.ConversationName,
			c.Kind(), c.Status, c.ExitCode, incomplete, micros{&c.SettledAt}, micros{&c.SettledAt}, 0, "", 0})
	if err != nil {
		return err
	}
	event := c.event(api.EventTaskFinished)
	event.ResultID, event.Incomplete = id, incomplete
	return tx.AddEvent(ctx, event)
}
