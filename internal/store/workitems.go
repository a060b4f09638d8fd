package store

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
)

// WorkScope is the work items that somebody may reach: those of the missions in a Scope, or those of one sandbox.
type WorkScope struct {
	Scope
	// Sandbox has the items whose worktree is in it. With an Owner it also has those of that
	// user's that have no worktree, if it has their repository checked out.
	Sandbox string
}

func (s WorkScope) where() (w where) {
	w.add("i.workspace_id = ?", s.Workspace)
	if s.Sandbox == "" {
		w.equal("i.owner_id", s.Owner)
		return w
	}
	w.add(`(w.sandbox_id = ? OR w.id IS NULL AND i.owner_id = ? AND (SELECT repo_name FROM missions WHERE id = i.mission_id) IN (
		SELECT repo_name FROM checkouts WHERE sandbox_id = ? AND NOT removed
		UNION SELECT repo_name FROM worktrees WHERE sandbox_id = ? AND state <> 'pruned'))`, s.Sandbox, s.Owner, s.Sandbox, s.Sandbox)
	return w
}

// workItemPlace orders items by their missions' times, and then by their own ordinals.
const workItemPlace = "i.place"

// WorkItemsOf lists the items in a scope: all that the filter lets through, or only the one with an id.
func (r Reader) WorkItemsOf(ctx context.Context, scope WorkScope, id string, f api.WorkItemFilter, p api.Paging) (api.Page[api.WorkItem], error) {
	type placed struct {
		api.WorkItem
		place time.Time
	}
	w := scope.where()
	w.narrow("i.id", id)
	w.narrow("i.mission_id", f.Mission)
	w.equal("i.status", string(f.Status))
	rows, err := listing[placed]{
		"SELECT " + workItemColumns + ", " + workItemPlace + fromWorkItems,
		[2]string{workItemPlace, "i.id"},
		func(i *placed) []any { return append(workItemFields(&i.WorkItem), micros{&i.place}) },
		func(i placed) (time.Time, string) { return i.place, i.ID },
	}.oldestFirst(ctx, r, w, p)
	page := api.Page[api.WorkItem]{NextCursor: rows.NextCursor}
	for _, row := range rows.Items {
		page.Items = append(page.Items, row.WorkItem)
	}
	return page, err
}

// UpdateWorkItem stores what can change of an item.
func (tx *Tx) UpdateWorkItem(ctx context.Context, i api.WorkItem) error {
	return tx.execOne(ctx, `UPDATE work_items SET title = $1, description = $2, status = $3, note = $4 WHERE id = $5`,
		i.Title, i.Description, i.Status, i.Note, i.ID)
}
