package store

import (
	"context"
	"time"
)

// MirrorPath names one folder of a repository's mirror.
type MirrorPath struct{ Repo, Path string }

// MirrorPart is the record of such a folder.
type MirrorPart struct {
	Version string // new after each change, and empty for a part that has no record
	Source  string
	Refs    string
}

// MirrorFile is a file in a part.
type MirrorFile struct {
	Name, Blob string
	CreatedAt  time.Time
}

const inMirrorPart = ` WHERE repo_id = $1 AND path = $2`

func mirrorPathFields(p *MirrorPath) []any { return []any{&p.Repo, &p.Path} }

// MirrorPart returns a part's record, which is zero if there is none.
func (r Reader) MirrorPart(ctx context.Context, p MirrorPath) (MirrorPart, error) {
	return orZero(one(ctx, r, func(m *MirrorPart) []any { return []any{&m.Version, &m.Source, &m.Refs} },
		`SELECT version, source, refs FROM mirror_parts`+inMirrorPart, p.Repo, p.Path))
}

// MirrorVersion is MirrorPart for only the version, since the refs may be large.
func (r Reader) MirrorVersion(ctx context.Context, p MirrorPath) (string, error) {
	return orZero(one(ctx, r, scalar[string], `SELECT version FROM mirror_parts`+inMirrorPart, p.Repo, p.Path))
}

func orZero[T any](record T, err error) (T, error) {
	if IsNotFound(err) {
		err = nil
	}
	return record, err
}

// MirrorFiles returns a part's files, by name.
func (r Reader) MirrorFiles(ctx context.Context, p MirrorPath) (map[string]MirrorFile, error) {
	files := map[string]MirrorFile{}
	return files, each(ctx, r, func(f *MirrorFile) []any { return []any{&f.Name, &f.Blob, micros{&f.CreatedAt}} },
		`SELECT name, blob_key, created_at FROM mirror_files`+inMirrorPart, []any{p.Repo, p.Path}, func(f MirrorFile) bool {
			files[f.Name] = f
			return true
		})
}

// MirrorBlobs returns the keys of all of a repository's files.
func (r Reader) MirrorBlobs(ctx context.Context, repo string) ([]string, error) {
	return all(ctx, r, scalar[string], `SELECT blob_key FROM mirror_files WHERE repo_id = $1`, repo)
}

// MirrorPartsIn returns the parts of every repository whose paths start with a prefix, which has no wildcard.
func (r Reader) MirrorPartsIn(ctx context.Context, prefix string) ([]MirrorPath, error) {
	return all(ctx, r, mirrorPathFields, `SELECT repo_id, path FROM mirror_parts WHERE path LIKE $1`, prefix+"%")
}

// PutMirrorPart adds or replaces a part's record. It returns ErrNotFound if the repository is gone.
func (tx *Tx) PutMirrorPart(ctx context.Context, p MirrorPath, m MirrorPart) error {
	if _, err := tx.Repo(ctx, p.Repo); err != nil {
		return err
	}
	return tx.exec(ctx, `INSERT INTO mirror_parts (repo_id, path, version, source, refs) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (repo_id, path) DO UPDATE SET version = $3, source = $4, refs = $5`, p.Repo, p.Path, m.Version, m.Source, m.Refs)
}

// DeleteMirrorPart deletes a part's record, with those of its files.
func (tx *Tx) DeleteMirrorPart(ctx context.Context, p MirrorPath) error {
	return tx.exec(ctx, `DELETE FROM mirror_parts`+inMirrorPart, p.Repo, p.Path)
}

// AddMirrorFile adds a file to a part.
func (tx *Tx) AddMirrorFile(ctx context.Context, p MirrorPath, f MirrorFile) error {
	return tx.insert(ctx, "mirror_files", "repo_id, path, name, blob_key, created_at", []any{p.Repo, p.Path, f.Name, f.Blob, micros{&f.CreatedAt}})
}

// DeleteMirrorFile deletes the record of a part's file.
func (tx *Tx) DeleteMirrorFile(ctx context.Context, p MirrorPath, name string) error {
	return tx.exec(ctx, `DELETE FROM mirror_files`+inMirrorPart+` AND name = $3`, p.Repo, p.Path, name)
}
