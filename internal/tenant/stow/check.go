package stow

import (
	"archive/tar"
	"bufio"
	"hash/maphash"
	"io"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tarball"
)

// Limits on a tar file besides its bytes, which bound the server's memory and time.
const (
	maxEntries   = 2_000_000
	maxPathBytes = 256 << 20 // in all
	maxLength    = 1 << 40   // of all files, with their holes

	// These are Linux's.
	maxName, maxTarget = 255, 4095
	maxID              = 65535
)

// folders says where a sandbox sees those of a checkpoint.
var folders = map[string]string{"workspace": api.WorkspaceDir, "home": api.HomeDir}

// upper is the native driver's folder for changes to the root.
const upper = "upper"

// A checker refuses what a guest couldn't unpack, so that no stored checkpoint is useless.
type checker struct {
	seed     maphash.Seed
	isFolder map[uint64]bool // of each path so far, by its hash

	entries           int
	pathBytes, length int64
}

func check(r io.Reader) error {
	plain := bufio.NewReaderSize(r, 128<<10)
	if isZipped(plain) {
		return invalid("it is compressed, where a plain tar file is due")
	}
	c := &checker{seed: maphash.MakeSeed(), isFolder: map[uint64]bool{}}
	return tarball.Read(plain, func(h *tar.Header, _ io.Reader) error { return c.add(h) })
}

func invalid(format string, args ...any) error { return api.Errorf(api.CodeInvalid, format, args...) }

func elements(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
}

func (c *checker) add(h *tar.Header) error {
	c.entries, c.pathBytes, c.length = c.entries+1, c.pathBytes+int64(len(h.Name)+len(h.Linkname)), c.length+min(max(h.Size, 0), maxLength+1)
	if h.Typeflag == tar.TypeXGlobalHeader {
		return c.checkLimits()
	}
	path, folder := elements(h.Name), h.Typeflag == tar.TypeDir
	switch {
	case !slices.Contains([]byte{tar.TypeDir, tar.TypeReg, tar.TypeGNUSparse, tar.TypeLink, tar.TypeSymlink, tar.TypeFifo}, h.Typeflag):
		return invalid("a checkpoint can't hold a device, or whatever else has the type %q", h.Typeflag)
	case len(path) > 1 && path[0] == upper:
		return api.Errorf(api.CodeUnsupported, "this driver's checkpoints hold no changes to the root file system; take %s/ out of the file", upper)
	case strings.HasPrefix(h.Name, "/"), slices.Contains(path, ".."), len(path) > 0 && folders[path[0]] == "" && path[0] != upper:
		return invalid("it lies outside workspace/ and home/, which are all that a checkpoint holds")
	case len(path) <= 1 && !folder:
		return invalid("it must be a folder")
	case min(h.Uid, h.Gid) < 0 || max(h.Uid, h.Gid) > maxID:
		return invalid("its owner is %d:%d, and a sandbox's ids end at %d", h.Uid, h.Gid, maxID)
	case slices.ContainsFunc(path, func(name string) bool { return len(name) > maxName }):
		return invalid("a name is longer than %d bytes", maxName)
	case h.Typeflag == tar.TypeSymlink && (h.Linkname == "" || len(h.Linkname) > maxTarget):
		return invalid("a link's target must have from 1 to %d bytes", maxTarget)
	case h.Typeflag == tar.TypeLink && !c.isEarlierFile(h.Linkname, path[0]):
		return invalid("it is a link to no earlier file of %s/", path[0])
	}
	if err := c.place(path, folder); err != nil {
		return err
	}
	return c.checkLimits()
}

func (c *checker) checkLimits() error {
	switch {
	case max(c.entries, len(c.isFolder)) > maxEntries:
		return api.Errorf(api.CodeTooLarge, "a checkpoint on this driver holds at most %d entries", maxEntries)
	case c.pathBytes > maxPathBytes:
		return api.Errorf(api.CodeTooLarge, "the paths of a checkpoint may take %d bytes in all", maxPathBytes)
	case c.length > maxLength:
		return api.Errorf(api.CodeTooLarge, "the files of a checkpoint may be %d bytes long in all, with their holes", int64(maxLength))
	}
	return nil
}

func (c *checker) child(parent uint64, name string) uint64 {
	return maphash.Comparable(c.seed, struct {
		parent uint64
		name   string
	}{parent, name})
}

// place notes a path, and the folders above it.
func (c *checker) place(path []string, folder bool) error {
	var at uint64
	for i, name := range path {
		at = c.child(at, name)
		last := i == len(path)-1
		wasFolder, known := c.isFolder[at]
		switch {
		case !known:
			c.isFolder[at] = folder || !last
		case last && (!folder || !wasFolder):
			return invalid("the archive has this name twice")
		case !wasFolder:
			return invalid("%.200q isn't a folder", name)
		}
	}
	return nil
}

// isEarlierFile asks for the same folder, since the two may be different file systems.
func (c *checker) isEarlierFile(target, within string) bool {
	var at uint64
	path := elements(target)
	for _, name := range path {
		at = c.child(at, name)
	}
	folder, known := c.isFolder[at]
	return known && !folder && path[0] == within && !strings.HasPrefix(target, "/")
}
