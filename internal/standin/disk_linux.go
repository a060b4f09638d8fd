package standin

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"testing"
)

// Disk is the files of a sandbox or a snapshot: all of its root but the machine's own programs.
type Disk string

// Store makes disks, and removes those that are left when its test ends.
type Store struct{ dir string }

// NewStore returns an empty store. Make it before whatever stops the boxes is given to t.Cleanup.
func NewStore(t testing.TB) *Store {
	s := &Store{dir: t.TempDir()}
	t.Cleanup(func() {
		if err := Disk(s.dir).Remove(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// New returns a copy of from, or an empty disk if from is "".
func (s *Store) New(from Disk) (Disk, error) {
	dir, err := os.MkdirTemp(s.dir, "disk")
	if err != nil || from == "" {
		return Disk(dir), err
	}
	return Disk(dir), run("cp", "-a", "--reflink=auto", string(from)+"/.", dir)
}

// Write replaces the file that a box sees at an absolute path, and makes the folders above it.
func (d Disk) Write(name string, mode fs.FileMode, content io.Reader) error {
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return err
	}
	defer root.Close()
	name = "." + path.Clean("/"+name)
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// Remove erases the disk, which no box may be using. It can be repeated.
func (d Disk) Remove() error {
	if os.RemoveAll(string(d)) == nil {
		return nil
	}
	return errors.Join(run("chmod", "-R", "u+rwX", string(d)), os.RemoveAll(string(d)))
}

func run(name string, args ...string) error {
	if out, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, out)
	}
	return nil
}
