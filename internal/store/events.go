package store

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
)

const (
	eventColumns = "id, workspace_id, owner_id, type, sandbox_id, created_at, details"

	// lastEventID is the highest id that was ever given, even once retention has emptied the log.
	lastEventID = "COALESCE((SELECT max(id) FROM events), (SELECT swept FROM event_log))"
)

func eventFields(e *api.Event) []any {
	return []any{&e.ID, &e.Workspace, &e.Owner, &e.Type, &e.SandboxID, micros{&e.CreatedAt}, document{&e.EventDetails}}
}

// AddEvent appends an event to the log, giving it its id and time.
func (tx *Tx) AddEvent(ctx context.Context, e api.Event) error {
	tx.signal(NewsEvents, "")
	e.CreatedAt = Now()
	return tx.exec(ctx, `INSERT INTO events (`+eventColumns+`)
		VALUES (`+lastEventID+` + 1, $1, $2, $3, $4, $5, $6)`, eventFields(&e)[1:]...)
}

// EventNumber returns the id of an event that was read from the log, as a number.
func EventNumber(e api.Event) int64 {
	n, _ := strconv.ParseInt(e.ID, 10, 64)
	return n
}

// Event returns an event by id.
func (r Reader) Event(ctx context.Context, id int64) (api.Event, error) {
	return one(ctx, r, eventFields, `SELECT `+eventColumns+` FROM events WHERE id = $1`, id)
}

// EventFilter narrows the log. Its zero value matches everything.
type EventFilter struct {
	Sandbox string
	Types   []api.EventType
	Except  []api.EventType
}

// Events returns up to limit events of a scope whose ids follow after, in order.
func (r Reader) Events(ctx context.Context, scope Scope, f EventFilter, after int64, limit int) ([]api.Event, error) {
	w := scope.where("owner_id")
	w.narrow("sandbox_id", f.Sandbox)
	w.types("IN", f.Types)
	if len(f.Types) > 0 && f.Sandbox == "" && !slices.Contains(f.Types, api.EventCommandStarted) && !slices.Contains(f.Types, api.EventCommandFinished) {
		w.only("type NOT IN ('command.started', 'command.finished')")
	}
	w.types("NOT IN", f.Except)
	w.add("id > ? ORDER BY id LIMIT ?", after, limit)
	return all(ctx, r, eventFields, `SELECT `+eventColumns+` FROM events`+r.clause(w), w.args...)
}

// types adds "type IN (...)" or its opposite, unless there are none.
func (w *where) types(operator string, types []api.EventType) {
	if len(types) == 0 {
		return
	}
	args := make([]any, len(types))
	for i, t := range types {
		args[i] = t
	}
	w.add("type "+operator+" (?"+strings.Repeat(", ?", len(args)-1)+")", args...)
}

// EventSpan says which events the log holds: every id after Swept, up to and including Last.
type EventSpan struct {
	Swept, Last int64
}

// EventSpan returns the log's present extent.
func (r Reader) EventSpan(ctx context.Context) (EventSpan, error) {
	return one(ctx, r, func(s *EventSpan) []any { return []any{&s.Swept, &s.Last} }, `SELECT swept, `+lastEventID+` FROM event_log`)
}

// SweepEvents removes up to limit of the oldest events, with their deliveries, and returns how many.
// To leave no hole it stops at the first that must stay: one that is no older than keep, has yet to
// be offered to webhooks, or is still being delivered.
func (tx *Tx) SweepEvents(ctx context.Context, now time.Time, keep time.Duration, limit int64) (int64, error) {
	span, err := tx.EventSpan(ctx)
	if err != nil {
		return 0, err
	}
	through := min(span.Last, span.Swept+limit)
	stays, err := one(ctx, tx.Reader, scalar[int64], `SELECT id FROM events e WHERE id <= $1 AND (
			created_at >= $2
			OR id > (SELECT queued FROM event_log) AND EXISTS (SELECT 1 FROM webhooks)
			OR EXISTS (SELECT 1 FROM webhook_deliveries WHERE event_id = e.id AND state = $3 AND expires_at > $4)
		) ORDER BY id LIMIT 1`, through, now.Add(-keep).UnixMicro(), api.DeliveryPending, micros{&now})
	switch {
	case err == nil:
		through = stays - 1
	case !IsNotFound(err):
		return 0, err
	}
	if through == span.Swept {
		return 0, nil
	}
	if err := tx.exec(ctx, `DELETE FROM events WHERE id <= $1`, through); err != nil {
		return 0, err
	}
	return through - span.Swept, tx.exec(ctx, `UPDATE event_log SET swept = $1`, through)
}
