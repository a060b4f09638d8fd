// Package vault keeps the files of mirrors where the loss of a server can't take them.
//
// A part is a folder of files that never change. Each file is a blob, and the database says which
// a part has. Git needs them on a disk, so each server has a cache, which it brings up to date
// before every use. A blob is stored before a record names it, and deleted after none does.
package vault

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/keylock"
	"github.com/sandlot/sandlot/internal/store"
)

// Part names a folder, by its repository's id and a slash-separated path.
type Part = store.MirrorPath

// Vault is one server's access to every mirror.
type Vault struct {
	db    *store.DB
	blobs blob.Store
	dir   string

	filling keylock.Locks // by a part's folder, while that changes
	cached  sync.Map      // by Part, the store.MirrorPart whose files are in its folder
}

// New returns a vault whose cache is in dir, which is made when needed.
func New(db *store.DB, blobs blob.Store, dir string) *Vault {
	v := &Vault{db: db, blobs: blobs, dir: dir}
	_ = os.RemoveAll(v.Scratch()) // what a kill interrupted
	return v
}

// Folder returns where a part is cached.
func (v *Vault) Folder(p Part) string {
	return filepath.Join(v.dir, p.Repo, filepath.FromSlash(p.Path))
}

// Scratch returns a folder for work in progress, on the cache's file system. It may not exist yet.
func (v *Vault) Scratch() string { return filepath.Join(v.dir, "tmp") }

// Cached returns a part's record as of its last Pull or Commit here.
func (v *Vault) Cached(p Part) store.MirrorPart {
	found, _ := v.cached.Load(p)
	record, _ := found.(store.MirrorPart)
	return record
}

// Has reports whether a part has a record.
func (v *Vault) Has(ctx context.Context, p Part) (bool, error) {
	version, err := v.db.MirrorVersion(ctx, p)
	return version != "", err
}

// Pull brings a part's folder up to date, and returns its version.
func (v *Vault) Pull(ctx context.Context, p Part) (version string, err error) {
	if version, err = v.db.MirrorVersion(ctx, p); err != nil {
		return "", err
	}
	if version == v.Cached(p).Version && (version == "" || exists(v.Folder(p))) {
		return version, nil
	}
	unlock, err := v.filling.Lock(ctx, v.Folder(p))
	if err != nil {
		return "", err
	}
	defer unlock()
	err = v.fill(ctx, p, nil)
	return v.Cached(p).Version, err
}

// fill makes a folder match its record. It moves in the files that are at hand, by name, and downloads the rest.
func (v *Vault) fill(ctx context.Context, p Part, atHand map[string]string) error {
	for {
		record, err := v.db.MirrorPart(ctx, p)
		if err != nil {
			return err
		}
		if record.Version == "" {
			return v.evict(p)
		}
		files, err := v.db.MirrorFiles(ctx, p)
		if err != nil {
			return err
		}
		err = v.place(ctx, p, files, atHand)
		switch latest, readErr := v.db.MirrorVersion(ctx, p); {
		case readErr != nil:
			return readErr
		case latest != record.Version && (err == nil || errors.Is(err, fs.ErrNotExist)): // another server replaced some meanwhile
		case err != nil:
			return err
		default:
			v.cached.Store(p, record)
			v.prune(p, files)
			return nil
		}
	}
}

func (v *Vault) place(ctx context.Context, p Part, files map[string]store.MirrorFile, atHand map[string]string) error {
	if err := errors.Join(os.MkdirAll(v.Folder(p), 0o700), os.MkdirAll(v.Scratch(), 0o700)); err != nil {
		return err
	}
	// Backwards, so that a pack comes before its index, which git takes as the sign of it.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		path, draft := filepath.Join(v.Folder(p), filepath.FromSlash(name)), atHand[name]
		if exists(path) {
			continue
		}
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if err == nil && !exists(draft) {
			draft = filepath.Join(v.Scratch(), rand.Text())
			err = blob.ReadFile(ctx, v.blobs, files[name].Blob, draft)
		}
		if err == nil {
			err = os.Rename(draft, path)
		}
		if err != nil {
			_ = os.Remove(draft)
			return fmt.Errorf("getting %s of a mirror from the blob store: %w", name, err)
		}
	}
	return nil
}

// prune removes the files that a part no longer has, each index before its pack.
func (v *Vault) prune(p Part, files map[string]store.MirrorFile) {
	for _, name := range v.Names(p) {
		if _, kept := files[name]; !kept {
			_ = os.Remove(filepath.Join(v.Folder(p), filepath.FromSlash(name)))
		}
	}
}

func (v *Vault) evict(p Part) error {
	v.cached.Delete(p)
	return os.RemoveAll(v.Folder(p))
}

// Names lists the files in a part's folder, in order.
func (v *Vault) Names(p Part) (names []string) {
	_ = fs.WalkDir(os.DirFS(v.Folder(p)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
