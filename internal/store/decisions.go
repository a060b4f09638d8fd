package store

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
)

const decisionColumns = "id, user_id, conversation_name, command_id, sandbox_id, created_at, details"

func decisionFields(d *api.Decision) []any {
	return []any{&d.ID, &d.User, &d.Conversation, &d.CommandID, &d.SandboxID, micros{&d.CreatedAt}, document{&d.DecisionDetails}}
}

// AddDecision records a decision that was made for a conversation, of which one about a worktree
// may have only the workspace.
func (tx *Tx) AddDecision(ctx context.Context, c Conversation, d api.Decision) error {
	return tx.insert(ctx, "decisions", decisionColumns+", workspace_id, conversation_id, mission_id, work_item_id, worktree_id, branch, path, rule",
		append(decisionFields(&d), c.Workspace, c.Key, d.Mission, d.WorkItem, d.Worktree, d.Branch, d.Path, string(d.Rule)))
}

// DecisionFilter narrows a list of decisions. Its zero value matches everything.
type DecisionFilter struct {
	Conversation     string // its key
	Sandbox, Command string
	api.WorkFilter
}

// Decisions lists the decisions of a scope.
func (r Reader) Decisions(ctx context.Context, scope Scope, f DecisionFilter, p api.Paging) (api.Page[api.Decision], error) {
	w := scope.where("user_id")
	w.narrow("conversation_id", f.Conversation)
	w.narrow("sandbox_id", f.Sandbox)
	w.narrow("command_id", f.Command)
	w.narrow("mission_id", f.Mission)
	w.narrow("work_item_id", f.WorkItem)
	w.narrow("worktree_id", f.Worktree)
	w.narrow("branch", f.Branch)
	w.narrow("path", f.Path)
	w.equal("rule", string(f.Rule))
	return listing[api.Decision]{`SELECT ` + decisionColumns + ` FROM decisions`, [2]string{"created_at", "id"}, decisionFields,
		func(d api.Decision) (time.Time, string) { return d.CreatedAt, d.ID }}.page(ctx, r, w, p)
}

// DeleteDecisionsBefore forgets old decisions.
func (tx *Tx) DeleteDecisionsBefore(ctx context.Context, t time.Time) error {
	return tx.exec(ctx, `DELETE FROM decisions WHERE created_at < $1`, micros{&t})
}
