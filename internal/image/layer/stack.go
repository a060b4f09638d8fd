package layer

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/sandlot/sandlot/internal/image/oci"
)

const (
	maxLinks = 40
	maxPath  = 4096
)

// Stack is the folders of an image's layers, the lowest first. It reads them as overlayfs would.
type Stack []string

// Stack returns the folders that an overlay of these layers needs. overlayfs refuses a folder that
// is given twice, and overlooks a root that is opaque.
func (s *Store) Stack(ids []oci.Digest) (stack Stack) {
	for _, id := range distinct(ids) {
		dir := s.path(id, rootDir)
		if isOpaque(dir) {
			stack = nil
		}
		stack = append(stack, dir)
	}
	return stack
}

// distinct keeps the highest of equal layers, which covers the others whole.
func distinct(ids []oci.Digest) (kept []oci.Digest) {
	for i, id := range ids {
		if !slices.Contains(ids[i+1:], id) {
			kept = append(kept, id)
		}
	}
	return kept
}

// Entry is a place in a Stack.
type Entry struct {
	Path string      // from the image's root, through no link
	Info fs.FileInfo // nil if nothing is there
	Host string      // where it lies on this machine

	merged []string // the folders that a folder is made of, the highest first
}

// IsDir reports whether a folder is there.
func (e Entry) IsDir() bool { return e.Info != nil && e.Info.IsDir() }

// Find follows a path, and every link on it, without ever leaving the image.
func (s Stack) Find(name string) (Entry, error) {
	root := Entry{Path: "/", merged: slices.Clone(s)}
	if slices.Reverse(root.merged); len(s) > 0 {
		root.Host = root.merged[0]
		root.Info, _ = os.Lstat(root.Host)
	}
	trail, rest, links := []Entry{root}, strings.Split(name, "/"), 0
	for len(rest) > 0 {
		part := rest[0]
		rest = rest[1:]
		if part == ".." {
			trail = trail[:max(len(trail)-1, 1)]
		}
		if part == "" || part == "." || part == ".." {
			continue
		}
		next, err := trail[len(trail)-1].Child(part)
		if err != nil {
			return Entry{}, &fs.PathError{Op: "find", Path: name, Err: err}
		}
		if next.Info == nil || next.Info.Mode()&fs.ModeSymlink == 0 {
			trail = append(trail, next)
			continue
		}
		target, err := os.Readlink(next.Host)
		if links++; err != nil || links > maxLinks {
			return Entry{}, &fs.PathError{Op: "find", Path: name, Err: syscall.ELOOP}
		}
		if path.IsAbs(target) {
			trail = trail[:1]
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return trail[len(trail)-1], nil
}

// Child returns an entry of a folder, even if it is a link. Its errors show no path of this machine.
func (e Entry) Child(name string) (Entry, error) {
	if e.Info != nil && !e.IsDir() {
		return Entry{}, syscall.ENOTDIR
	}
	child := Entry{Path: path.Join(e.Path, name)}
	if len(child.Path) > maxPath {
		return Entry{}, syscall.ENAMETOOLONG
	}
	for _, dir := range e.merged {
		host := dir + "/" + name
		info, err := os.Lstat(host)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return Entry{}, errors.Unwrap(err)
		case child.Info == nil && info.Mode()&fs.ModeCharDevice == 0:
			child.Info, child.Host = info, host
		}
		if !info.IsDir() {
			break
		}
		if child.merged = append(child.merged, host); isOpaque(host) {
			break
		}
	}
	return child, nil
}
