package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/platform"
)

const (
	copyBufferSize = 256 << 10
	// drafts is the folder of the objects that are being written.
	drafts = ".drafts"
)

// Write implements Store.
func (f Folder) Write(_ context.Context, key string, r io.Reader) error {
	err := f.write(key, r)
	if platform.IsDiskFull(err) {
		return api.Errorf(api.CodeNoSpace, "the server's disk is full")
	}
	return err
}

// draftsOf returns the folder in which an object is written until it is whole.
func (f Folder) draftsOf(key string) string { return f.path(drafts + "/" + key) }

func (f Folder) write(key string, r io.Reader) error {
	draft, path := filepath.Join(f.draftsOf(key), rand.Text()), f.path(key)
	file, err := create(draft)
	if err != nil {
		return err
	}
	defer os.Remove(f.draftsOf(key)) // unless another write of the key is using it
	defer os.Remove(draft)           // it is gone if all went well

	if _, err = io.CopyBuffer(struct{ io.Writer }{file}, r, make([]byte, copyBufferSize)); err == nil { // the file's ReadFrom has a small buffer
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return f.syncFolders(filepath.Dir(path))
}

// Open implements Store.
func (f Folder) Open(_ context.Context, key string) (io.ReadSeekCloser, error) {
	file, err := os.Open(f.path(key))
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Free implements Store.
func (f Folder) Free(context.Context) (int64, error) {
	disk, err := platform.DiskSpace(string(f))
	if errors.Is(err, fs.ErrNotExist) { // nothing is stored yet
		disk, err = platform.DiskSpace(filepath.Dir(string(f)))
	}
	return disk.Free, err
}
