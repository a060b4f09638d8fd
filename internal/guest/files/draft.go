//go:build linux

package files

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// draft is a file that nobody sees yet. Where the file system allows, it has no name until it is
// sealed, so that not even the end of the guest leaves it behind.
type draft struct {
	dir      descriptor
	name     string
	nameless bool
	file     *os.File
}

func newDraft(dir descriptor) (*draft, error) {
	d := &draft{dir: dir, name: tempName(), nameless: true}
	created, err := dir.create(".", unix.O_TMPFILE)
	if errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EISDIR) { // the latter if the flag is unknown
		d.nameless = false
		created, err = dir.create(d.name, unix.O_CREAT|unix.O_EXCL)
	}
	if err != nil {
		return nil, err
	}
	d.file = created.file()
	return d, nil
}

func (d *draft) fill(r io.Reader, buf []byte) error {
	// The wrapper hides the file's ReadFrom, which would ignore buf.
	_, err := io.CopyBuffer(struct{ io.Writer }{d.file}, r, buf)
	return err
}

// seal leaves the file closed, with the given mode and under its temporary name.
func (d *draft) seal(mode uint32) error {
	if d.nameless {
		self := descriptor(d.file.Fd()).path()
		if err := unix.Linkat(unix.AT_FDCWD, self, int(d.dir), d.name, unix.AT_SYMLINK_FOLLOW); err != nil {
			return err
		}
	}
	if err := d.file.Close(); err != nil {
		return err
	}
	// Through the nameless descriptor, watchers would hear of a file called "#INODE".
	named, err := d.dir.open(d.name, asPath|unix.O_NOFOLLOW)
	if err != nil {
		return err
	}
	defer named.close()
	return unix.Chmod(named.path(), mode)
}

// discard removes the draft, unless it has been renamed.
func (d *draft) discard() {
	_ = d.file.Close()
	_ = unix.Unlinkat(int(d.dir), d.name, 0)
}
