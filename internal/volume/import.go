package volume

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tarball"
)

// Limits on an import, besides its bytes.
const (
	maxImportEntries = 5_000_000
	maxImportHoles   = 1 << 40 // package tar spells them out, which takes time
)

// Import makes a checkpoint of a tar file, which may be gzipped. It refuses one that would take more
// than maxBytes.
func (s *Store) Import(ctx context.Context, id string, owner Owner, r io.Reader, maxBytes int64) error {
	return explain("importing the checkpoint", s.publish(id, func(draft string) error {
		if err := s.create(draft); err != nil {
			return err
		}
		top := &entry{place: &place{}}
		b, err := build(draft, top.place, s.room)
		if err != nil {
			return err
		}
		defer b.close()
		im := newImporter(ctx, b, top, owner, maxBytes)
		if err := tarball.Read(r, im.add); err != nil {
			return err
		}
		return refusal(b.finish())
	}))
}

// An importer trusts nothing in an archive. It finds an entry's folder among those that it has made
// itself, so no name leads through a link.
type importer struct {
	ctx      context.Context
	builder  *builder
	owner    Owner
	maxBytes int64
	top      *entry
	known    map[slot]*entry // the folders
	buf      []byte

	entries      int
	bytes, holes int64
}

type slot struct {
	parent *place
	name   string
}

func newImporter(ctx context.Context, b *builder, top *entry, owner Owner, maxBytes int64) *importer {
	return &importer{ctx: ctx, builder: b, owner: owner, maxBytes: maxBytes, top: top, known: map[slot]*entry{}, buf: make([]byte, 128<<10)}
}

func invalid(format string, args ...any) error { return api.Errorf(api.CodeInvalid, format, args...) }

func (im *importer) add(h *tar.Header, content io.Reader) error {
	if h.Typeflag == tar.TypeXGlobalHeader {
		return im.count(0)
	}
	e, err := im.describe(h)
	if err == nil {
		e.place, err = im.locate(h.Name)
	}
	if err == nil && h.Typeflag == tar.TypeLink {
		e.first, err = im.locate(h.Linkname)
	}
	switch {
	case err != nil:
		return err
	case e.depth <= 1 && e.kind() != unix.S_IFDIR, e.first != nil && e.first.depth <= 1:
		return invalid("it must be a folder")
	case e.kind() == unix.S_IFDIR:
		folder := im.top
		if e.depth > 0 {
			if folder, err = im.folder(e.parent, e.name); err != nil {
				return err
			}
		}
		folder.attributes = e.attributes
		return im.count(xattrBytes(e))
	}
	if err := im.count(xattrBytes(e) + int64(len(e.name)+len(e.target))); err != nil {
		return err
	}
	sparse := h.Typeflag == tar.TypeGNUSparse || h.PAXRecords[sparseRecord+"major"]+h.PAXRecords[sparseRecord+"size"] != ""
	return refusal(im.builder.add(e, func(f *os.File) error { return im.fill(f, content, e.size, sparse) }))
}

func xattrBytes(e *entry) (n int64) {
	for _, x := range e.extended {
		n += int64(len(x.name) + len(x.value))
	}
	return n
}

// refusal blames the archive for what the kernel found wrong with an entry.
func refusal(err error) error {
	switch errno, _ := errors.AsType[unix.Errno](err); errno {
	case unix.EEXIST:
		return invalid("the archive has this name twice")
	case unix.ENOENT, unix.EPERM:
		return invalid("it is a link to no earlier file of the archive")
	case unix.ENAMETOOLONG, unix.EINVAL, unix.ERANGE, unix.E2BIG, unix.EMLINK, unix.EFBIG, unix.EACCES, unix.ENOTSUP:
		return invalid("%v", err)
	}
	return err
}

func (im *importer) describe(h *tar.Header) (*entry, error) {
	if min(h.Uid, h.Gid) < 0 || max(h.Uid, h.Gid) > maxID {
		return nil, invalid("its owner is %d:%d, and a sandbox's ids end at %d", h.Uid, h.Gid, maxID)
	}
	e := &entry{attributes: attributes{
		mode: uint32(h.Mode & permissions), uid: im.owner.onDisk(h.Uid), gid: im.owner.onDisk(h.Gid), modified: h.ModTime,
	}}
	switch {
	case h.Typeflag == tar.TypeReg, h.Typeflag == tar.TypeGNUSparse, h.Typeflag == tar.TypeLink:
		e.mode, e.size = e.mode|unix.S_IFREG, h.Size
	case h.Typeflag == tar.TypeDir:
		e.mode |= unix.S_IFDIR
	case h.Typeflag == tar.TypeSymlink:
		e.mode, e.target = e.mode|unix.S_IFLNK, h.Linkname
	case h.Typeflag == tar.TypeFifo:
		e.mode |= unix.S_IFIFO
	case h.Typeflag == tar.TypeChar && h.Devmajor == 0 && h.Devminor == 0:
		e.mode |= unix.S_IFCHR
	default:
		return nil, invalid("a checkpoint can't hold a device, or whatever else has the type %q", h.Typeflag)
	}
	for key, value := range h.PAXRecords {
		if name, ok := strings.CutPrefix(key, xattrRecord); ok && isPortable(name) {
			e.extended = append(e.extended, xattr{unescapeXattr.Replace(name), value})
		}
	}
	slices.SortFunc(e.extended, byName)
	return e, nil
}

// locate returns the place of a path, and makes the folders above it that the archive hasn't named.
func (im *importer) locate(path string) (*place, error) {
	elements := slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
	if len(elements) == 0 {
		return im.top.place, nil
	}
	if strings.HasPrefix(path, "/") || slices.Contains(elements, "..") || !slices.Contains(kept, elements[0]) {
		return nil, invalid("%.200q lies outside %s/, %s/ and %s/, which are all that a checkpoint holds", path, Workspace, Home, Upper)
	}
	at, last := im.top.place, len(elements)-1
	for _, name := range elements[:last] {
		folder, err := im.folder(at, name)
		if err != nil {
			return nil, err
		}
		at = folder.place
	}
	return at.child(elements[last]), nil
}

// folder returns a folder, which it makes if need be.
func (im *importer) folder(parent *place, name string) (*entry, error) {
	if e := im.known[slot{parent, name}]; e != nil {
		return e, nil
	}
	name, user := strings.Clone(name), im.owner.onDisk(api.UserID) // or it would keep its whole path in memory
	e := &entry{place: parent.child(name), attributes: attributes{mode: unix.S_IFDIR | 0o755, uid: user, gid: user, modified: time.Now()}}
	im.known[slot{parent, name}] = e
	if err := im.count(entryCost); err != nil {
		return nil, err
	}
	err := im.builder.add(e, nil)
	if errors.Is(err, unix.EEXIST) {
		return nil, invalid("%.200q isn't a folder", e.path())
	}
	return e, refusal(err)
}

// count admits one more entry.
func (im *importer) count(bytes int64) error {
	if im.entries++; im.entries > maxImportEntries {
		return api.Errorf(api.CodeTooLarge, "a checkpoint that is imported holds at most %d entries", maxImportEntries)
	}
	return im.take(bytes)
}

func (im *importer) take(bytes int64) error {
	if im.bytes += bytes; im.bytes > im.maxBytes {
		return api.Errorf(api.CodeTooLarge, "the checkpoint would take more than %d bytes", im.maxBytes)
	}
	return im.ctx.Err()
}

var zeros [4 << 10]byte

// fill writes a file's content. In a sparse one, blocks of zeros become holes.
func (im *importer) fill(f *os.File, content io.Reader, size int64, sparse bool) error {
	step := len(im.buf)
	if sparse {
		if step, im.holes = len(zeros), im.holes+min(size, maxImportHoles+1); im.holes > maxImportHoles {
			return api.Errorf(api.CodeTooLarge, "the sparse files of an import may be %d bytes long in all", int64(maxImportHoles))
		}
		if err := f.Truncate(size); err != nil {
			return err
		}
	}
	for offset := int64(0); offset < size && im.ctx.Err() == nil; {
		n, err := io.ReadFull(content, im.buf[:min(int64(len(im.buf)), size-offset)])
		if err != nil {
			return tarball.Malformed(err)
		}
		for block := range slices.Chunk(im.buf[:n], step) {
			if !sparse || !bytes.Equal(block, zeros[:len(block)]) {
				if err := im.write(f, block, offset); err != nil {
					return err
				}
			}
			offset += int64(len(block))
		}
	}
	return im.ctx.Err()
}

func (im *importer) write(f *os.File, data []byte, offset int64) error {
	if err := im.take(int64(len(data))); err != nil {
		return err
	}
	if err := im.builder.spend(int64(len(data))); err != nil {
		return err
	}
	_, err := f.WriteAt(data, offset)
	return err
}
