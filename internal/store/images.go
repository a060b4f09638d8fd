package store

import (
	"cmp"
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/image/oci"
)

// DefaultImage is the image of a workspace's sandboxes that name none.
var DefaultImage = Setting[string]{"default_image"}

// Image is an image's content.
type Image struct {
	Digest oci.Digest
	Config oci.Config
	Bytes  int64
}

// ImageName gives an image a name: a member's own, or with no owner the whole workspace's.
type ImageName struct {
	ID string
	Scope
	Name      string
	Manifest  oci.Digest
	Source    api.ImageSource
	CreatedAt time.Time
	Image
	Sandboxes int // of the workspace; it isn't stored
}

const (
	selectImages     = `SELECT digest, config, bytes FROM images`
	selectImageNames = `SELECT id, workspace_id, owner_id, name, manifest_digest, source, created_at, digest, config, bytes,
		(SELECT count(*) FROM image_uses u JOIN sandboxes s ON s.id = u.sandbox_id
			WHERE u.digest = n.digest AND s.workspace_id = n.workspace_id AND s.deleted_at = 0)
		FROM image_names n JOIN images USING (digest)`
	// imageCheckpointed is whether the sandbox of the use u has a checkpoint, from which another could be made.
	imageCheckpointed = `EXISTS (SELECT 1 FROM checkpoints c WHERE c.sandbox_id = u.sandbox_id AND c.state = 'ready')`
)

func imageFields(i *Image) []any { return []any{&i.Digest, document{&i.Config}, &i.Bytes} }

func imageNameFields(n *ImageName) []any {
	return []any{&n.ID, &n.Workspace, &n.Owner, &n.Name, &n.Manifest, &n.Source, micros{&n.CreatedAt},
		&n.Digest, document{&n.Config}, &n.Bytes, &n.Sandboxes}
}

// Image returns content by its digest.
func (r Reader) Image(ctx context.Context, digest oci.Digest) (Image, error) {
	return one(ctx, r, imageFields, selectImages+` WHERE digest = $1`, digest)
}

// Images returns all content.
func (r Reader) Images(ctx context.Context) ([]Image, error) {
	return all(ctx, r, imageFields, selectImages)
}

// ImageName returns a name by its id.
func (r Reader) ImageName(ctx context.Context, id string) (ImageName, error) {
	return one(ctx, r, imageNameFields, selectImageNames+` WHERE id = $1`, id)
}

// ImageNamed finds a name among a user's own, or else among the workspace's.
func (r Reader) ImageNamed(ctx context.Context, user Scope, name string) (ImageName, error) {
	return one(ctx, r, imageNameFields,
		selectImageNames+` WHERE workspace_id = $1 AND owner_id IN ('', $2) AND name = $3 ORDER BY owner_id DESC`, user.Workspace, user.Owner, name)
}

// ImageNamesFor returns a user's own names, and then the workspace's.
func (r Reader) ImageNamesFor(ctx context.Context, user Scope) ([]ImageName, error) {
	return all(ctx, r, imageNameFields,
		selectImageNames+` WHERE workspace_id = $1 AND owner_id IN ('', $2) ORDER BY owner_id DESC, name`, user.Workspace, user.Owner)
}

// AllImageNames returns those of every workspace.
func (r Reader) AllImageNames(ctx context.Context) ([]ImageName, error) {
	return all(ctx, r, imageNameFields, selectImageNames+` ORDER BY name, id`)
}

// ImageNames lists a workspace's names with one user's, or with everybody's if the scope has no owner.
func (r Reader) ImageNames(ctx context.Context, scope Scope, p api.Paging) (api.Page[ImageName], error) {
	var w where
	if w.add("workspace_id = ?", scope.Workspace); scope.Owner != "" {
		w.add("owner_id IN ('', ?)", scope.Owner)
	}
	return listing[ImageName]{selectImageNames, [2]string{"created_at", "id"}, imageNameFields,
		func(n ImageName) (time.Time, string) { return n.CreatedAt, n.ID }}.page(ctx, r, w, p)
}

// CountImageNames returns how many names have exactly this workspace and owner. Templates have limits of their own.
func (r Reader) CountImageNames(ctx context.Context, of Scope) (int, error) {
	return one(ctx, r, scalar[int], `SELECT count(*) FROM image_names WHERE workspace_id = $1 AND owner_id = $2 AND source <> $3`,
		of.Workspace, of.Owner, api.ImageTemplate)
}

// PutImageName adds a name with its content, or replaces the one with the same id.
func (tx *Tx) PutImageName(ctx context.Context, n ImageName) error {
	if err := tx.exec(ctx, `INSERT INTO images (digest, config, bytes) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, imageFields(&n.Image)...); err != nil {
		return err
	}
	return tx.upsert(ctx, "image_names", "id, workspace_id, owner_id, name, manifest_digest, source, created_at, digest", imageNameFields(&n)[:8])
}

// RemoveImageName leaves the content to DropUnneededImages.
func (tx *Tx) RemoveImageName(ctx context.Context, id string) error {
	return tx.exec(ctx, `DELETE FROM image_names WHERE id = $1`, id)
}

// SandboxOnlyOn returns a sandbox that is made from a name's content, which no other name of the same owner has.
func (r Reader) SandboxOnlyOn(ctx context.Context, n ImageName) (string, error) {
	return one(ctx, r, scalar[string], `
		SELECT s.id FROM image_uses u JOIN sandboxes s ON s.id = u.sandbox_id
		WHERE u.digest = $1 AND s.workspace_id = $2 AND s.deleted_at = 0 AND $3 IN ('', u.user_id) AND NOT EXISTS (
			SELECT 1 FROM image_names n WHERE n.digest = $1 AND n.workspace_id = $2 AND n.owner_id IN ('', u.user_id) AND n.id <> $4)
		LIMIT 1`, n.Digest, n.Workspace, n.Owner, n.ID)
}

// ImageUse ties a sandbox to its image.
type ImageUse struct {
	Sandbox, User string
	Digest        oci.Digest // empty until the image has been pulled
}

func imageUseFields(u *ImageUse) []any { return []any{&u.Sandbox, &u.User, &u.Digest} }

// ImageUse returns a sandbox's.
func (r Reader) ImageUse(ctx context.Context, sandbox string) (ImageUse, error) {
	return one(ctx, r, imageUseFields, `SELECT sandbox_id, user_id, digest FROM image_uses WHERE sandbox_id = $1`, sandbox)
}

// ImageOfSandbox returns the content that a sandbox or a tombstone is tied to, if it asked for that by this name.
func (r Reader) ImageOfSandbox(ctx context.Context, sandbox, name string) (oci.Digest, error) {
	sb, err := r.Sandbox(ctx, sandbox)
	if err != nil || sb.Settings.Image != name {
		return "", cmp.Or(err, ErrNotFound)
	}
	return one(ctx, r, scalar[oci.Digest], `SELECT digest FROM image_uses WHERE sandbox_id = $1 AND digest <> ''`, sandbox)
}

// PutImageUse adds or replaces a sandbox's.
func (tx *Tx) PutImageUse(ctx context.Context, u ImageUse) error {
	return tx.exec(ctx, `INSERT INTO image_uses (sandbox_id, user_id, digest) VALUES ($1, $2, $3)
		ON CONFLICT (sandbox_id) DO UPDATE SET digest = excluded.digest`, imageUseFields(&u)...)
}

// UsedImage is content that a sandbox or a checkpoint of a workspace needs.
type UsedImage struct {
	Workspace string
	Digest    oci.Digest
}

// UsedImages returns those of every workspace, as they will be once the trash has been emptied.
func (r Reader) UsedImages(ctx context.Context) ([]UsedImage, error) {
	return all(ctx, r, func(u *UsedImage) []any { return []any{&u.Workspace, &u.Digest} },
		`SELECT DISTINCT workspace_id, digest FROM image_uses u JOIN sandboxes ON id = sandbox_id WHERE deleted_at = 0 OR `+imageCheckpointed)
}

// DropUnneededImages forgets the content that no name, sandbox, checkpoint or volume in the trash needs.
func (tx *Tx) DropUnneededImages(ctx context.Context) error {
	if err := tx.exec(ctx, `DELETE FROM image_uses AS u WHERE NOT `+imageCheckpointed+`
		AND EXISTS (SELECT 1 FROM sandboxes s WHERE s.id = u.sandbox_id AND s.deleted_at <> 0 AND NOT s.in_trash)`); err != nil {
		return err
	}
	return tx.exec(ctx, `DELETE FROM images WHERE digest NOT IN (SELECT digest FROM image_names UNION SELECT digest FROM image_uses
		UNION SELECT image_digest FROM spares)`)
}

// DefaultImages returns the default image of each workspace that has one, by its id.
func (r Reader) DefaultImages(ctx context.Context) (map[string]string, error) {
	rows, err := all(ctx, r, func(row *[2]string) []any { return []any{&row[0], document{&row[1]}} },
		`SELECT workspace_id, document FROM settings WHERE kind = $1`, DefaultImage.kind)
	defaults := map[string]string{}
	for _, row := range rows {
		defaults[row[0]] = row[1]
	}
	return defaults, err
}

// BuildStep is the layer that a step of a build made.
type BuildStep struct {
	Key       oci.Digest
	Workspace string
	Layer     oci.Digest
	UsedAt    time.Time
}

const buildStepColumns = "id, workspace_id, layer, used_at"

func buildStepFields(s *BuildStep) []any {
	return []any{&s.Key, &s.Workspace, &s.Layer, micros{&s.UsedAt}}
}

// BuildStep returns one by its key.
func (r Reader) BuildStep(ctx context.Context, key oci.Digest) (BuildStep, error) {
	return one(ctx, r, buildStepFields, `SELECT `+buildStepColumns+` FROM build_steps WHERE id = $1`, key)
}

// BuildSteps returns those of every workspace.
func (r Reader) BuildSteps(ctx context.Context) ([]BuildStep, error) {
	return all(ctx, r, buildStepFields, `SELECT `+buildStepColumns+` FROM build_steps`)
}

// PutBuildStep adds or replaces one.
func (tx *Tx) PutBuildStep(ctx context.Context, s BuildStep) error {
	return tx.upsert(ctx, "build_steps", buildStepColumns, buildStepFields(&s))
}

// DropBuildSteps forgets those last used by the given time, in one workspace or with "" in all.
func (tx *Tx) DropBuildSteps(ctx context.Context, workspace string, by time.Time) error {
	return tx.exec(ctx, `DELETE FROM build_steps WHERE $1 IN ('', workspace_id) AND used_at <= $2`, workspace, micros{&by})
}
