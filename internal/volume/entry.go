package volume

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// permissions are the bits of a mode that chmod sets.
const permissions = 0o7777

// An entry is one name in a tree, with what it names.
type entry struct {
	*place
	attributes
	size   int64
	target string // of a symbolic link
	first  *place // an earlier name of the same file

	// Only an entry that was read from a disk has these.
	stat unix.Stat_t
	file *os.File // a regular file, open until the next entry is read
}

type attributes struct {
	mode     uint32 // with the type
	uid, gid int
	modified time.Time
	extended []xattr // sorted
}

type xattr struct{ name, value string }

func (a attributes) kind() uint32 { return a.mode & unix.S_IFMT }

// isWhiteout reports whether overlayfs takes the entry for a deletion. A sandbox can make no other device.
func (a attributes) isWhiteout() bool { return a.kind() == unix.S_IFCHR }

func byName(a, b xattr) int { return strings.Compare(a.name, b.name) }

// maxXattrSize is the kernel's limit on a value, and on a file's list of names.
const maxXattrSize = 64 << 10

func readXattrs(fd int, buf []byte) (all []xattr, err error) {
	n, err := unix.Flistxattr(fd, buf)
	if errors.Is(err, unix.ENOTSUP) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(string(buf[:n]), "\x00") {
		if !isPortable(name) {
			continue
		}
		if n, err = unix.Fgetxattr(fd, name, buf); err == nil {
			all = append(all, xattr{name, string(buf[:n])})
		} else if !errors.Is(err, unix.ENODATA) {
			return nil, err
		}
	}
	slices.SortFunc(all, byName)
	return all, nil
}

const capabilityXattr = "security.capability"

// isPortable reports whether an extended attribute is the sandbox's, unlike a label of the host's.
func isPortable(name string) bool {
	return strings.HasPrefix(name, "user.") || strings.HasPrefix(name, "system.posix_acl_") || name == capabilityXattr
}

// apply gives an open file or folder the attributes. The order matters: a new owner clears
// capabilities and the setuid bit, and an access list or a mode can forbid setting "user." names.
func (a attributes) apply(fd int) error {
	if err := unix.Fchown(fd, a.uid, a.gid); err != nil {
		return err
	}
	for _, x := range slices.Backward(a.extended) {
		err := unix.Fsetxattr(fd, x.name, []byte(x.value), 0)
		if err != nil && (x.name != capabilityXattr || !errors.Is(err, unix.EPERM)) { // only root gives capabilities
			return os.NewSyscallError("setting "+x.name, err)
		}
	}
	if err := unix.Fchmod(fd, a.mode&permissions); err != nil {
		return err
	}
	return a.applyTime(unix.AT_FDCWD, fdPath(fd), 0)
}

func (a attributes) applyTime(dir int, name string, flags int) error {
	modified, err := unix.TimeToTimespec(a.modified)
	if err != nil {
		return err
	}
	return unix.UtimesNanoAt(dir, name, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, modified}, flags)
}

// An extent is a part of a file that isn't a hole.
type extent struct{ offset, length int64 }

// maxExtents keeps a file's list short enough for readers of tar files. Later holes count as data.
const maxExtents = 20_000

// extents lists where a regular file has data.
func (e *entry) extents() (all []extent, err error) {
	for offset := int64(0); offset < e.size; {
		start, err := e.file.Seek(offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || start >= e.size {
			break
		}
		if errors.Is(err, unix.EINVAL) && offset == 0 { // the file system doesn't tell of holes
			return []extent{{0, e.size}}, nil
		} else if err != nil {
			return nil, err
		}
		if offset, err = e.file.Seek(start, unix.SEEK_HOLE); err != nil {
			return nil, err
		}
		if offset > e.size || len(all) == maxExtents-1 {
			offset = e.size
		}
		all = append(all, extent{start, offset - start})
	}
	return all, nil
}

func totalLength(extents []extent) (n int64) {
	for _, x := range extents {
		n += x.length
	}
	return n
}
