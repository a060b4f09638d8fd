package vault

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	blobPrefix = "repos"
	// strayAge is how long a blob may wait for its record.
	strayAge = 48 * time.Hour
)

// Erase removes the files that a part got before a time, or all with the zero time, and then the part if it is empty.
func (v *Vault) Erase(ctx context.Context, p Part, before time.Time) error {
	expired := func(r store.Reader) (old []store.MirrorFile, all bool, _ error) {
		files, err := r.MirrorFiles(ctx, p)
		for _, f := range files {
			if before.IsZero() || f.CreatedAt.Before(before) {
				old = append(old, f)
			}
		}
		return old, len(old) == len(files), err
	}
	old, all, err := expired(v.db.Reader)
	if err != nil || len(old) == 0 && !all {
		return err
	}
	err = v.db.WriteSynced(ctx, func(tx *store.Tx) (err error) {
		if old, all, err = expired(tx.Reader); err != nil || all {
			return cmp.Or(err, tx.DeleteMirrorPart(ctx, p))
		}
		var change Change
		for _, f := range old {
			change.Drop = append(change.Drop, f.Name)
		}
		_, err = change.record(ctx, tx, p, nil)
		return err
	})
	if err != nil {
		return err
	}
	v.delete(ctx, old)
	return v.evictIfGone(ctx, p)
}

// evictIfGone removes the folder of a part that has no record.
func (v *Vault) evictIfGone(ctx context.Context, p Part) error {
	unlock, err := v.filling.Lock(ctx, v.Folder(p))
	if err != nil {
		return err
	}
	defer unlock()
	if has, err := v.Has(ctx, p); err != nil || has {
		return err
	}
	return v.evict(p)
}

// EraseRepo removes the files of a repository that has no record.
func (v *Vault) EraseRepo(ctx context.Context, repo string) error {
	for p := range v.cached.Range {
		if p.(Part).Repo == repo {
			v.cached.Delete(p)
		}
	}
	return errors.Join(os.RemoveAll(v.Folder(Part{Repo: repo})), v.blobs.Delete(ctx, blobPrefix+"/"+repo))
}

// SweepCache removes what other servers have erased: repositories, and the parts directly in some folders of them.
func (v *Vault) SweepCache(ctx context.Context, folders ...string) (err error) {
	repos, _ := os.ReadDir(v.dir)
	for _, entry := range repos {
		repo := entry.Name()
		if !ident.Valid(repo) {
			continue
		}
		if _, findErr := v.db.Repo(ctx, repo); store.IsNotFound(findErr) {
			err = errors.Join(err, v.EraseRepo(ctx, repo))
			continue
		}
		for _, folder := range folders {
			paths, _ := fs.Glob(os.DirFS(v.Folder(Part{Repo: repo})), folder+"/*")
			for _, path := range paths {
				err = errors.Join(err, v.evictIfGone(ctx, Part{Repo: repo, Path: path}))
			}
		}
	}
	return err
}

// SweepBlobs deletes the blobs that a crash or an outage left without a record.
func (v *Vault) SweepBlobs(ctx context.Context, now time.Time) error {
	old := map[string]map[string]bool{} // keys, by repository
	for o, err := range v.blobs.List(ctx, blobPrefix) {
		if err != nil {
			return err
		}
		repo := path.Base(path.Dir(o.Key))
		stamp, _, _ := strings.Cut(path.Base(o.Key), "-")
		if seconds, err := strconv.ParseInt(stamp, 10, 64); err == nil && now.Sub(time.Unix(seconds, 0)) > strayAge {
			if old[repo] == nil {
				old[repo] = map[string]bool{}
			}
			old[repo][o.Key] = true
		}
	}
	for repo, keys := range old {
		named, err := v.db.MirrorBlobs(ctx, repo)
		if err != nil {
			return err
		}
		for _, key := range named {
			delete(keys, key)
		}
		for key := range keys {
			if err := v.blobs.Delete(ctx, key); err != nil {
				return err
			}
		}
	}
	return nil
}
