// Package layer keeps the layers of images, unpacked in overlayfs's form.
//
// A layer is unpacked once, appears whole or not at all, and never changes. Its folder is named
// after the digest of its uncompressed archive.
package layer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/keylock"
)

const (
	layersDir  = "layers"
	scratchDir = "scratch" // work in progress, and layers on their way out

	rootDir  = "root"
	sizeFile = "size"
)

// Limits bound what one Job may write.
type Limits struct {
	MaxBytes     int64 // of an image, and of an upload
	MinFreeBytes int64 // what must be left of the disk
}

// Store is a folder of layers. Only one process may use it.
type Store struct {
	dir    string
	limits Limits

	shared   blob.Store // nil unless other servers may need or have left layers
	alone    bool       // it only reads shared
	fetching keylock.Locks

	mu   sync.Mutex
	held map[oci.Digest]int // by jobs
}

// Open returns the store in a folder, and erases what an earlier process left unfinished. Layers
// hold setuid programs, so nobody else may enter the folder.
func Open(dir string, limits Limits) (*Store, error) {
	s := &Store{dir: dir, limits: limits, held: map[oci.Digest]int{}}
	scratch := filepath.Join(dir, scratchDir)
	return s, errors.Join(erase(scratch), os.MkdirAll(scratch, 0o700), os.MkdirAll(filepath.Join(dir, layersDir), 0o700))
}

func (s *Store) path(id oci.Digest, within ...string) string {
	return filepath.Join(s.dir, layersDir, id.Hex(), filepath.Join(within...))
}

func (s *Store) newScratch() string { return filepath.Join(s.dir, scratchDir, ident.New()) }

// Size returns about how much of the disk a layer takes, or fs.ErrNotExist.
func (s *Store) Size(id oci.Digest) (int64, error) {
	text, err := os.ReadFile(s.path(id, sizeFile))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(text), 10, 64)
}

// List returns the layers that no job holds.
func (s *Store) List() ([]oci.Digest, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listLocked()
}

func (s *Store) listLocked() (ids []oci.Digest, err error) {
	entries, err := os.ReadDir(filepath.Join(s.dir, layersDir))
	for _, entry := range entries {
		if id := oci.FromHex(entry.Name()); s.held[id] == 0 {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Sweep erases the layers that no job holds and that aren't wanted. No job ends while wanted is
// called, so one that records its layers before it ends can't lose them.
func (s *Store) Sweep(wanted func() (map[oci.Digest]bool, error)) error {
	doomed, err := s.setAside(wanted)
	for _, path := range doomed {
		err = errors.Join(err, erase(path))
	}
	return err
}

func (s *Store) setAside(wanted func() (map[oci.Digest]bool, error)) (doomed []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	keep, err := wanted()
	if err != nil {
		return nil, err
	}
	ids, err := s.listLocked()
	for _, id := range ids {
		if !keep[id] && err == nil {
			doomed = append(doomed, s.newScratch())
			err = os.Rename(s.path(id), doomed[len(doomed)-1])
		}
	}
	return doomed, err
}

// erase removes a tree, even one whose folders an ordinary user may not write.
func erase(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	unlock(root)
	return os.RemoveAll(path)
}

// unlock opens every folder to its owner. What it fails at, the removal reports.
func unlock(dir *os.Root) {
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if !entry.IsDir() || dir.Chmod(entry.Name(), 0o700) != nil {
			continue
		}
		if child, err := dir.OpenRoot(entry.Name()); err == nil {
			unlock(child)
			child.Close()
		}
	}
}
