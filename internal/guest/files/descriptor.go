//go:build linux

package files

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guest/resolve"
)

// descriptor is an open file or folder. Except for open, its methods take one name, never a path.
type descriptor int

// anywhere is the descriptor from which absolute paths are opened.
const anywhere descriptor = unix.AT_FDCWD

// Flags for open.
const (
	asPath    = unix.O_PATH // touches nothing, so it is safe on a FIFO or a device
	asFolder  = unix.O_PATH | unix.O_DIRECTORY
	toList    = unix.O_RDONLY | unix.O_DIRECTORY
	toDescend = toList | unix.O_NOFOLLOW
)

// open resolves p as the user's own process would, but refuses the two ways to the guest's
// descriptors and memory: magic links, and the folders of processes in /proc.
func (d descriptor) open(p string, flags int) (descriptor, error) {
	return d.openHow(p, unix.OpenHow{Flags: uint64(flags)})
}

// openWithinMount is like open, and fails with EXDEV at a mount point.
func (d descriptor) openWithinMount(name string, flags int) (descriptor, error) {
	return d.openHow(name, unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_XDEV})
}

// create makes a private file for writing. The flags say how it is named.
func (d descriptor) create(name string, flags int) (descriptor, error) {
	return d.openHow(name, unix.OpenHow{Flags: uint64(flags | unix.O_WRONLY), Mode: 0o600})
}

func (d descriptor) openHow(p string, how unix.OpenHow) (descriptor, error) {
	fd, err := resolve.Open(int(d), p, how)
	if err != nil {
		return -1, err
	}
	if opened := descriptor(fd); opened.belongsToProcess() {
		opened.close()
		return -1, api.Errorf(api.CodeForbidden, "%s belongs to a process in /proc, which only commands may reach", p)
	}
	return descriptor(fd), nil
}

// belongsToProcess doesn't ask which one: each of the guest's threads has a folder, and so has
// a child that still shares the guest's memory.
func (d descriptor) belongsToProcess() bool {
	if fs, err := d.statfs(); err == nil && fs.Type != unix.PROC_SUPER_MAGIC {
		return false
	}
	actual, _ := os.Readlink(d.path())
	rest, inProc := strings.CutPrefix(actual+"/", "/proc/")
	return !inProc || rest != "" && '0' <= rest[0] && rest[0] <= '9'
}

// openFile opens a regular file for reading, and leaves anything else untouched.
func (d descriptor) openFile(p string, flags int) (*os.File, *unix.Stat_t, error) {
	found, st, err := d.findFile(p, flags)
	if err != nil {
		return nil, nil, err
	}
	defer found.close()
	f, err := found.reader()
	return f, st, err
}

// findFile opens a regular file as a path.
func (d descriptor) findFile(p string, flags int) (descriptor, *unix.Stat_t, error) {
	found, err := d.open(p, asPath|flags)
	if err != nil {
		return -1, nil, err
	}
	st, err := found.stat("")
	if err == nil {
		err = mustBeFile(st, p)
	}
	if err != nil {
		found.close()
	}
	return found, st, err
}

// reader opens the regular file d anew, for reading. It doesn't wait for somebody's lease.
func (d descriptor) reader() (*os.File, error) {
	return os.OpenFile(d.path(), os.O_RDONLY|unix.O_NONBLOCK, 0)
}

// file hands d over to an os.File.
func (d descriptor) file() *os.File { return os.NewFile(uintptr(d), d.path()) }

// path names d itself, for the calls that take no descriptor.
func (d descriptor) path() string { return "/proc/self/fd/" + strconv.Itoa(int(d)) }

func (d descriptor) close() { _ = unix.Close(int(d)) }

// stat describes the named entry without following it, or d itself if name is empty.
func (d descriptor) stat(name string) (*unix.Stat_t, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(int(d), name, &st, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH); err != nil {
		return nil, err
	}
	return &st, nil
}

func (d descriptor) statfs() (fs unix.Statfs_t, err error) {
	err = unix.Fstatfs(int(d), &fs)
	return fs, err
}

// readlink returns the target of the named link, or of d itself if name is empty.
func (d descriptor) readlink(name string) (string, error) {
	var buf [unix.PathMax]byte
	n, err := unix.Readlinkat(int(d), name, buf[:])
	return string(buf[:max(n, 0)]), err
}

// rename fails with EEXIST if newName is taken, unless it may replace it.
func (d descriptor) rename(name string, to descriptor, newName string, replace bool) error {
	if !replace {
		err := unix.Renameat2(int(d), name, int(to), newName, unix.RENAME_NOREPLACE)
		if !errors.Is(err, unix.EINVAL) { // as NFS answers, which lacks the flag
			return err
		}
		if _, err := to.stat(newName); err == nil {
			return unix.EEXIST
		}
	}
	return unix.Renameat(int(d), name, int(to), newName)
}

// each calls visit with every name in the folder d, in no order, until one call fails or ctx ends.
func (d descriptor) each(ctx context.Context, visit func(name string) error) error {
	buf := make([]byte, 8<<10)
	for {
		n, err := unix.Getdents(int(d), buf)
		if n <= 0 {
			return err
		}
		_, _, names := unix.ParseDirent(buf[:n], -1, nil)
		for _, name := range names {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := visit(name); err != nil {
				return err
			}
		}
	}
}
