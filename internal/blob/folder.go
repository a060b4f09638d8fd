package blob

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandlot/sandlot/internal/platform"
)

// Folder is a Store in the folder at this path.
type Folder string

func (f Folder) path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

// Put implements Store.
func (f Folder) Put(_ context.Context, key string, parts ...[]byte) error {
	path := f.path(key)
	file, err := create(path)
	if errors.Is(err, fs.ErrExist) { // somebody may be reading it
		return f.write(key, bytes.NewReader(bytes.Join(parts, nil)))
	} else if err != nil {
		return err
	}
	for _, part := range parts {
		if err == nil {
			_, err = file.Write(part)
		}
	}
	beginWriteback(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func create(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_EXCL, 0o600)
}

// Get implements Store.
func (f Folder) Get(_ context.Context, key string, buf []byte) ([]byte, error) {
	file, err := os.Open(f.path(key))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	buf = slices.Grow(buf[:0], int(info.Size()))[:info.Size()]
	_, err = io.ReadFull(file, buf)
	return buf, err
}

// Sync implements Store.
func (f Folder) Sync(_ context.Context, prefix string) error {
	entries, err := os.ReadDir(f.path(prefix))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	errs := []error{err}
	for _, entry := range entries {
		errs = append(errs, platform.Sync(filepath.Join(f.path(prefix), entry.Name())))
	}
	return errors.Join(append(errs, f.syncFolders(f.path(prefix)))...)
}

// syncFolders syncs a folder, and those above it within the store.
func (f Folder) syncFolders(dir string) (err error) {
	for ; len(dir) > len(f); dir = filepath.Dir(dir) {
		err = errors.Join(err, platform.Sync(dir))
	}
	return errors.Join(err, platform.Sync(string(f)))
}

// Delete implements Store.
func (f Folder) Delete(_ context.Context, key string) error {
	return errors.Join(os.RemoveAll(f.path(key)), os.RemoveAll(f.draftsOf(key)))
}
