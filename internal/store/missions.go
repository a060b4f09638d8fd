package store

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
)

const (
	missionColumns = "id, workspace_id, owner_id, title, repo_name, base, created_at"
	selectMissions = "SELECT " + missionColumns + " FROM missions"

	workItemColumns = "i.id, i.mission_id, i.title, i.description, i.status, i.note, COALESCE(w.id, ''), COALESCE(w.path, '')"
	fromWorkItems   = " FROM work_items i LEFT JOIN worktrees w ON w.work_item_id = i.id AND w.state <> 'pruned'"
	selectWorkItems = "SELECT " + workItemColumns + fromWorkItems
)

func missionFields(m *api.Mission) []any {
	return []any{&m.ID, &m.Workspace, &m.Owner, &m.Title, &m.Repo, &m.Base, micros{&m.CreatedAt}}
}

func workItemFields(i *api.WorkItem) []any {
	return []any{&i.ID, &i.Mission, &i.Title, &i.Description, &i.Status, &i.Note, &i.Worktree, &i.Path}
}

// Mission returns a mission without its items.
func (r Reader) Mission(ctx context.Context, id string) (api.Mission, error) {
	return one(ctx, r, missionFields, selectMissions+` WHERE id = $1`, id)
}

// Missions lists the missions of a scope, without their items.
func (r Reader) Missions(ctx context.Context, scope Scope, p api.Paging) (api.Page[api.Mission], error) {
	return listing[api.Mission]{selectMissions, [2]string{"created_at", "id"}, missionFields,
		func(m api.Mission) (time.Time, string) { return m.CreatedAt, m.ID }}.page(ctx, r, scope.where("owner_id"), p)
}

// WorkItem returns a work item.
func (r Reader) WorkItem(ctx context.Context, id string) (api.WorkItem, error) {
	return one(ctx, r, workItemFields, selectWorkItems+` WHERE i.id = $1`, id)
}

// WorkItems returns a mission's items, in the order that they were added.
func (r Reader) WorkItems(ctx context.Context, mission string) ([]api.WorkItem, error) {
	return all(ctx, r, workItemFields, selectWorkItems+` WHERE i.mission_id = $1 ORDER BY i.ordinal`, mission)
}

// AddMission adds a mission without its items.
func (tx *Tx) AddMission(ctx context.Context, m api.Mission) error {
	return tx.insert(ctx, "missions", missionColumns, missionFields(&m))
}

// AddWorkItem adds an item to a mission that has so many already.
func (tx *Tx) AddWorkItem(ctx context.Context, i api.WorkItem, ordinal int) error {
	m, err := tx.Mission(ctx, i.Mission)
	if err != nil {
		return err
	}
	return tx.insert(ctx, "work_items", "id, mission_id, ordinal, title, description, workspace_id, owner_id, place",
		[]any{i.ID, i.Mission, ordinal, i.Title, i.Description, m.Workspace, m.Owner, m.CreatedAt.UnixMicro() + int64(ordinal)})
}

// DeleteMission deletes a mission and its items, none of which has had a worktree.
func (tx *Tx) DeleteMission(ctx context.Context, id string) error {
	if err := tx.exec(ctx, `DELETE FROM work_items WHERE mission_id = $1`, id); err != nil {
		return err
	}
	return tx.execOne(ctx, `DELETE FROM missions WHERE id = $1`, id)
}
