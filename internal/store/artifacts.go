package store

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Artifact is the record of a blob. One that is neither ready nor being written is waiting to be erased.
type Artifact struct {
	api.Artifact
	Ready  bool
	Writer int64 // the epoch of the server that is writing it
}

const (
	artifactColumns = "id, workspace_id, owner_id, sandbox_id, name, description, size, sha256, created_at"
	selectArtifacts = "SELECT " + artifactColumns + " FROM artifacts"
)

func artifactFields(a *api.Artifact) []any {
	return []any{&a.ID, &a.Workspace, &a.Owner, &a.Sandbox, &a.Name, &a.Description, &a.Size, &a.SHA256, micros{&a.CreatedAt}}
}

// Artifact returns an artifact that is ready.
func (r Reader) Artifact(ctx context.Context, id string) (api.Artifact, error) {
	return one(ctx, r, artifactFields, selectArtifacts+` WHERE id = $1 AND ready`, id)
}

// Artifacts lists those of a scope that are ready, newest first.
func (r Reader) Artifacts(ctx context.Context, scope Scope, f api.ArtifactFilter, p api.Paging) (api.Page[api.Artifact], error) {
	w := scope.where("owner_id")
	w.add("ready")
	w.equal("name", f.Name)
	w.narrow("sandbox_id", f.Sandbox)
	return listing[api.Artifact]{selectArtifacts, [2]string{"created_at", "id"}, artifactFields,
		func(a api.Artifact) (time.Time, string) { return a.CreatedAt, a.ID }}.page(ctx, r, w, p)
}

// ArtifactStock measures the other artifacts of a's owner, with those that are on their way in or out.
func (r Reader) ArtifactStock(ctx context.Context, a api.Artifact) (Stock, error) {
	return one(ctx, r, stockFields, selectStock+` FROM artifacts WHERE workspace_id = $1 AND owner_id = $2 AND id <> $3`, a.Workspace, a.Owner, a.ID)
}

// AbandonedArtifacts returns the ids of those that aren't ready, and that neither the server of this epoch nor
// another replica is writing.
func (r Reader) AbandonedArtifacts(ctx context.Context, epoch int64) ([]string, error) {
	return all(ctx, r, scalar[string], `SELECT id FROM artifacts WHERE NOT ready AND writer <> $1 AND writer NOT IN (SELECT id FROM replicas)`, epoch)
}

// PutArtifact adds or replaces a record.
func (tx *Tx) PutArtifact(ctx context.Context, a Artifact) error {
	return tx.upsert(ctx, "artifacts", artifactColumns+", ready, writer", append(artifactFields(&a.Artifact), a.Ready, a.Writer))
}

// DeleteArtifact deletes the record of a blob that is gone. One that is missing is no error.
func (tx *Tx) DeleteArtifact(ctx context.Context, id string) error {
	return tx.exec(ctx, `DELETE FROM artifacts WHERE id = $1`, id)
}
