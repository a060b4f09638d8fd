package layer

import (
	"archive/tar"
	"errors"
	"math"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
)

func (f folder) stat(name string) (stat *unix.Stat_t, err error) {
	stat = new(unix.Stat_t)
	return stat, unix.Fstatat(f.fd, name, stat, unix.AT_SYMLINK_NOFOLLOW)
}

// with opens a folder in f for use.
func (f folder) with(name string, use func(fd int) error) error {
	fd, err := unix.Openat(f.fd, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return use(fd)
}

func isFolder(stat *unix.Stat_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFDIR }

// isWhiteout needn't look at the numbers, since a layer holds no other device.
func isWhiteout(stat *unix.Stat_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFCHR }

func markOpaque(fd int) error {
	err := unix.Fsetxattr(fd, opaqueAttr, []byte("y"), 0)
	if errors.Is(err, unix.ENOTSUP) {
		return api.Errorf(api.CodeUnsupported, "the data folder's file system has no extended attributes, which images need")
	}
	return err
}

// attributes are the mode and the time of an entry.
type attributes struct {
	mode     uint32
	isLink   bool
	modified unix.Timespec
}

func attributesOf(h *tar.Header) attributes {
	modified, _ := unix.TimeToTimespec(h.ModTime)
	return attributes{mode: uint32(h.Mode) & 0o7777, isLink: h.Typeflag == tar.TypeSymlink, modified: modified}
}

// apply is for an entry that is known to be of the kind that the attributes came from.
func (a attributes) apply(in folder, name string) error {
	if !a.isLink {
		if err := unix.Fchmodat(in.fd, name, a.mode, 0); err != nil {
			return err
		}
	}
	return unix.UtimesNanoAt(in.fd, name, []unix.Timespec{a.modified, a.modified}, unix.AT_SYMLINK_NOFOLLOW)
}

func (u *unpacker) own(in folder, name string, h *tar.Header) error {
	if !u.keepIDs || h.Uid == 0 && h.Gid == 0 {
		return nil
	}
	if min(h.Uid, h.Gid) < 0 || int64(max(h.Uid, h.Gid)) >= math.MaxUint32 {
		return api.Errorf(api.CodeInvalid, "its owner %d:%d is out of range", h.Uid, h.Gid)
	}
	err := unix.Fchownat(in.fd, name, h.Uid, h.Gid, unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.EINVAL) { // the server is the root of a container that lacks the id
		return nil
	}
	return err
}

// setExtended keeps capabilities and users' attributes, where the file system takes them. All
// others are dropped, since they speak to overlayfs or to the host's security modules.
func (u *unpacker) setExtended(fd int, h *tar.Header) error {
	for key, value := range h.PAXRecords {
		name, ok := strings.CutPrefix(key, "SCHILY.xattr.")
		ordinary := strings.HasPrefix(name, "user.") && !strings.HasPrefix(name, "user.overlay.")
		if !ok || !u.isLayer || !ordinary && (name != "security.capability" || !u.keepIDs) {
			continue
		}
		if err := u.charge(int64(len(value))); err != nil {
			return err
		}
		_ = unix.Fsetxattr(fd, name, []byte(value), 0)
	}
	return nil
}

// descriptor writes to a file without the cost of an os.File.
type descriptor int

func (d descriptor) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n, err := unix.Write(int(d), p[written:])
		if err != nil && !errors.Is(err, unix.EINTR) {
			return written, err
		}
		written += max(n, 0)
	}
	return written, nil
}

func isOpaque(dir string) bool {
	_, err := unix.Lgetxattr(dir, opaqueAttr, nil)
	return err == nil
}

func syncFileSystem(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd()))
}
