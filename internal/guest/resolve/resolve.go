//go:build linux

// Package resolve is openat2, also under a kernel that lacks it, as older releases of gVisor do.
package resolve

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const maxLinks = 40 // as in Linux

// plainInProc are the links of /proc that hold a path. The others lead straight to an open file.
var plainInProc = []string{"self", "thread-self", "mounts", "net"}

// Open is openat2 with RESOLVE_NO_MAGICLINKS and O_CLOEXEC. how may add RESOLVE_NO_SYMLINKS and RESOLVE_NO_XDEV.
func Open(dir int, path string, how unix.OpenHow) (int, error) {
	how.Flags |= unix.O_CLOEXEC
	how.Resolve |= unix.RESOLVE_NO_MAGICLINKS
	fd, err := unix.Openat2(dir, path, &how)
	for errors.Is(err, unix.EINTR) {
		fd, err = unix.Openat2(dir, path, &how)
	}
	if errors.Is(err, unix.ENOSYS) {
		return byHand(dir, path, how)
	}
	return fd, err
}

// byHand opens one element at a time, and never lets the kernel follow a link.
func byHand(dir int, path string, how unix.OpenHow) (int, error) {
	switch {
	case path == "":
		return -1, unix.ENOENT
	case len(path) >= unix.PathMax:
		return -1, unix.ENAMETOOLONG
	}
	w := &walker{at: dir, start: dir, how: how, rest: path}
	defer w.moveTo(dir)
	for {
		if fd, done, err := w.step(); done || err != nil {
			return fd, err
		}
	}
}

type walker struct {
	at, start int
	how       unix.OpenHow
	rest      string
	links     int
}

func (w *walker) moveTo(dir int) {
	if w.at != w.start {
		unix.Close(w.at)
	}
	w.at = dir
}

func (w *walker) step() (fd int, done bool, err error) {
	name, rest, more := strings.Cut(w.rest, "/")
	if rest = strings.TrimLeft(rest, "/"); name == "" {
		name = "/"
	}
	if more && rest == "" {
		rest = "." // a last slash asks for a folder
	}
	const exclusive = unix.O_CREAT | unix.O_EXCL
	if more || w.how.Flags&unix.O_NOFOLLOW == 0 && w.how.Flags&exclusive != exclusive {
		if target, isLink, err := w.readLink(name); isLink {
			if w.rest = target; more {
				w.rest += "/" + rest
			}
			return -1, false, err
		}
	}
	if !more {
		fd, err = w.open(name, int(w.how.Flags))
		return fd, true, err
	}
	if fd, err = w.open(name, unix.O_PATH|unix.O_DIRECTORY); err == nil {
		w.moveTo(fd)
		w.rest = rest
	}
	return -1, false, err
}

func (w *walker) readLink(name string) (target string, isLink bool, _ error) {
	buf := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(w.at, name, buf)
	if err != nil {
		return "", false, nil // the open that follows says what is wrong, if anything is
	}
	var fs unix.Statfs_t
	magic := unix.Fstatfs(w.at, &fs) == nil && fs.Type == unix.PROC_SUPER_MAGIC && !slices.Contains(plainInProc, name)
	if w.links++; magic || w.links > maxLinks || w.how.Resolve&unix.RESOLVE_NO_SYMLINKS != 0 {
		return "", true, unix.ELOOP
	}
	return string(buf[:n]), true, nil
}

func (w *walker) open(name string, flags int) (int, error) {
	fd, err := unix.Openat(w.at, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, uint32(w.how.Mode))
	if err != nil || w.how.Resolve&unix.RESOLVE_NO_XDEV == 0 {
		return fd, err
	}
	var from, to unix.Stat_t
	if errors.Join(unix.Fstatat(w.at, ".", &from, 0), unix.Fstat(fd, &to)) == nil &&
		(from.Dev == to.Dev || to.Mode&unix.S_IFMT != unix.S_IFDIR) { // an overlay's files have devices of their own
		return fd, nil
	}
	unix.Close(fd)
	return -1, unix.EXDEV
}
