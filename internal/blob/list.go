package blob

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"
)

// Size implements Store.
func (f Folder) Size(_ context.Context, key string) (int64, error) {
	info, err := os.Stat(f.path(key))
	if err != nil {
		return 0, err
	}
	if info.IsDir() {
		return 0, &fs.PathError{Op: "size", Path: f.path(key), Err: fs.ErrNotExist}
	}
	return info.Size(), nil
}

// List implements Store.
func (f Folder) List(ctx context.Context, prefix string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		root := f.path(prefix) + string(filepath.Separator) // which follows a link, should the folder be one
		if _, err := f.Size(ctx, prefix); err == nil && prefix != "" {
			return // nothing is beneath an object
		}
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil {
				info, err = entry.Info()
			}
			switch {
			case errors.Is(err, fs.ErrNotExist): // deleted meanwhile, or never made
				return nil
			case err != nil:
				return err
			case path == f.path(drafts):
				return fs.SkipDir
			case !info.Mode().IsRegular():
				return ctx.Err()
			}
			key, err := filepath.Rel(string(f), path)
			if err == nil && !yield(Object{Key: filepath.ToSlash(key), Size: info.Size(), Modified: info.ModTime()}, nil) {
				return fs.SkipAll
			}
			return err
		})
		if err != nil {
			yield(Object{}, err)
		}
	}
}

// Tidy implements Store.
func (f Folder) Tidy(ctx context.Context, before time.Time) error {
	for draft, err := range f.List(ctx, drafts) {
		if err == nil && draft.Modified.Before(before) {
			err = os.RemoveAll(f.path(draft.Key))
			_ = os.Remove(filepath.Dir(f.path(draft.Key))) // unless another write of the key is using it
		}
		if err != nil {
			return err
		}
	}
	return nil
}
