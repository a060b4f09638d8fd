package blob

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/sandlot/sandlot/internal/platform"
)

// WriteFile is Write for a file that will never change. A Folder on the same file system takes a
// link to it, and so no more room.
func WriteFile(ctx context.Context, s Store, key, path string) error {
	if f, ok := asFolder(s); ok && os.MkdirAll(filepath.Dir(f.path(key)), 0o700) == nil && os.Link(path, f.path(key)) == nil {
		return errors.Join(platform.Sync(f.path(key)), f.syncFolders(filepath.Dir(f.path(key))))
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.Write(ctx, key, file)
}

// ReadFile makes a new file of an object, and syncs it. The file must never change, since it may be a link.
func ReadFile(ctx context.Context, s Store, key, path string) error {
	if f, ok := asFolder(s); ok && os.Link(f.path(key), path) == nil {
		return nil
	}
	content, err := s.Open(ctx, key)
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := create(path)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// Copy copies an object, within a store or to another.
func Copy(ctx context.Context, from Store, fromKey string, to Store, toKey string) error {
	if f, ok := asFolder(from); ok {
		return WriteFile(ctx, to, toKey, f.path(fromKey))
	}
	content, err := from.Open(ctx, fromKey)
	if err != nil {
		return err
	}
	defer content.Close()
	return to.Write(ctx, toKey, content)
}

func asFolder(s Store) (Folder, bool) {
	if g, ok := s.(Guarded); ok {
		s = g.Store
	}
	f, ok := s.(Folder)
	return f, ok
}
