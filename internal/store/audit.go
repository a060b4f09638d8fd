package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
)

const auditColumns = "began_at, id, workspace_id, user_id, token_id, service_user_id, action, targets, outcome"

func auditFields(e *api.AuditEntry) []any {
	return []any{micros{&e.Time}, &e.ID, &e.Workspace, &e.User, &e.Token, &e.ServiceUser, &e.Action, document{&e.Targets}, &e.Outcome}
}

// AddAuditEntry adds an entry to the audit trail.
func (tx *Tx) AddAuditEntry(ctx context.Context, e api.AuditEntry) error {
	err := tx.insert(ctx, "audit", auditColumns, auditFields(&e))
	for i, target := range e.Targets {
		if err == nil && !slices.Contains(e.Targets[:i], target) {
			err = tx.insert(ctx, "audit_targets", "entry_began_at, entry_id, target", []any{micros{&e.Time}, e.ID, target})
		}
	}
	return err
}

// AuditEntries lists the calls that were made for a scope's users.
func (r Reader) AuditEntries(ctx context.Context, scope Scope, f api.AuditFilter, p api.Paging) (api.Page[api.AuditEntry], error) {
	w := scope.where("user_id")
	w.equal("user_id", f.User)
	w.narrow("token_id", f.Token)
	w.equal("action", f.Action)
	w.equal("outcome", f.Outcome)
	if f.Outcome != "" && f.Outcome != api.OutcomeOK {
		w.add("outcome <> 'ok'") // as the partial index has it
	}
	list := listing[api.AuditEntry]{`SELECT ` + auditColumns + ` FROM audit`, [2]string{"began_at", "id"}, auditFields,
		func(e api.AuditEntry) (time.Time, string) { return e.Time, e.ID }}
	if f.Target != "" {
		list.from, list.order = `SELECT `+auditColumns+` FROM audit_targets CROSS JOIN audit`, [2]string{"entry_began_at", "entry_id"}
		w.only("entry_began_at = began_at AND entry_id = id AND target = ?", f.Target)
	}
	if !f.Since.IsZero() {
		w.add(list.order[0]+" >= ?", micros{&f.Since})
	}
	if !f.Until.IsZero() {
		w.add(list.order[0]+" < ?", micros{&f.Until})
		p.Cursor = cmp.Or(p.Cursor, fmt.Sprintf("%d.0", f.Until.UnixMicro())) // or the index might be read from the cursor's far end
	}
	return list.page(ctx, r, w, p)
}

// DeleteAuditEntriesBefore deletes up to limit entries, and returns how many.
func (tx *Tx) DeleteAuditEntriesBefore(ctx context.Context, before time.Time, limit int) (int64, error) {
	return tx.execCount(ctx, `DELETE FROM audit WHERE (began_at, id) IN
		(SELECT began_at, id FROM audit WHERE began_at < $1 LIMIT $2)`, micros{&before}, limit)
}
