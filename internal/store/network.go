package store

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
)

// NetworkPolicy is set for a workspace.
var NetworkPolicy = Setting[api.Network]{"network_policy"}

const networkDecisionColumns = "verdict, decided_at, id, host, port, level, rule, reason"

func networkDecisionFields(d *api.NetworkDecision) []any {
	return []any{&d.Verdict, micros{&d.Time}, &d.ID, &d.Host, &d.Port, &d.Level, &d.Rule, &d.Reason}
}

// AddNetworkDecisions adds decisions that share a verdict, and keeps only the sandbox's latest with it.
func (tx *Tx) AddNetworkDecisions(ctx context.Context, sandbox string, decisions []api.NetworkDecision, keep int) error {
	for _, d := range decisions {
		if err := tx.insert(ctx, "network_decisions", networkDecisionColumns+", sandbox_id", append(networkDecisionFields(&d), sandbox)); err != nil {
			return err
		}
	}
	return tx.exec(ctx, `DELETE FROM network_decisions WHERE sandbox_id = $1 AND verdict = $2 AND (decided_at, id) <=
		(SELECT decided_at, id FROM network_decisions WHERE sandbox_id = $1 AND verdict = $2 ORDER BY decided_at DESC, id DESC LIMIT 1 OFFSET $3)`,
		sandbox, string(decisions[0].Verdict), keep)
}

// NetworkDecisions lists a sandbox's decisions, newest first.
func (r Reader) NetworkDecisions(ctx context.Context, sandbox string, f api.NetworkDecisionFilter, p api.Paging) (api.Page[api.NetworkDecision], error) {
	var w where
	w.add("sandbox_id = ?", sandbox)
	w.equal("verdict", string(f.Verdict))
	w.equal("host", f.Host)
	return listing[api.NetworkDecision]{`SELECT ` + networkDecisionColumns + ` FROM network_decisions`, [2]string{"decided_at", "id"}, networkDecisionFields,
		func(d api.NetworkDecision) (time.Time, string) { return d.Time, d.ID }}.page(ctx, r, w, p)
}

// DeleteNetworkDecisionsBefore deletes up to limit decisions, and returns how many.
func (tx *Tx) DeleteNetworkDecisionsBefore(ctx context.Context, before time.Time, limit int) (int64, error) {
	return tx.execCount(ctx, `DELETE FROM network_decisions WHERE (sandbox_id, verdict, decided_at, id) IN
		(SELECT sandbox_id, verdict, decided_at, id FROM network_decisions WHERE decided_at < $1 LIMIT $2)`, micros{&before}, limit)
}

// DeletedWithNetworkDecisions returns the sandboxes that were deleted since a time, and still have decisions.
func (r Reader) DeletedWithNetworkDecisions(ctx context.Context, since time.Time) ([]string, error) {
	return all(ctx, r, scalar[string], `SELECT id FROM sandboxes WHERE deleted_at > 0 AND deleted_at >= $1
		AND EXISTS (SELECT 1 FROM network_decisions WHERE sandbox_id = sandboxes.id)`, micros{&since})
}

// DeleteNetworkDecisions deletes all of a sandbox's decisions.
func (tx *Tx) DeleteNetworkDecisions(ctx context.Context, sandbox string) error {
	return tx.exec(ctx, `DELETE FROM network_decisions WHERE sandbox_id = $1`, sandbox)
}
