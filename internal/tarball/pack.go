package tarball

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/platform"
)

// Pack writes an archive of the named entry of root, under its base name and without following it
// if it is a link. The name "." stands for all that root holds, under relative names.
//
// After an error the archive lacks its end, so [Unpack] refuses it.
func Pack(w io.Writer, root *os.Root, name string) error {
	p := newPacker(w)
	if name = filepath.Clean(name); name == "." {
		return p.finish(p.addContents(root, name))
	}
	info, err := root.Lstat(name)
	if err != nil {
		return naming("pack", name, err)
	}
	if isSpecial(info) {
		return api.Errorf(api.CodeInvalid, "%s is not a file, a folder or a link", name)
	}
	return p.finish(p.add(root, name, filepath.Base(name)))
}

// PackFile writes an archive that holds only f, a regular file, under the given name.
func PackFile(w io.Writer, f *os.File, name string) error {
	p := newPacker(w)
	return p.finish(naming("pack", name, p.addOpenFile(f, name)))
}

type inode struct{ device, number uint64 }

type packer struct {
	counter
	out     *bufio.Writer
	archive *tar.Writer
	buf     []byte

	firstNames map[inode]string // of files with hard links
	remembered int
}

func newPacker(w io.Writer) *packer {
	out := bufio.NewWriterSize(w, bufferSize)
	return &packer{out: out, archive: tar.NewWriter(out), buf: make([]byte, bufferSize), firstNames: map[inode]string{}}
}

// finish ends the archive, unless packing it failed with err.
func (p *packer) finish(err error) error {
	if err != nil {
		return err
	}
	if err := p.archive.Close(); err != nil {
		return err
	}
	return p.out.Flush()
}

// add packs what dir calls local as name. An entry that has vanished is left out.
func (p *packer) add(dir *os.Root, local, name string) error {
	if err := p.admit(name); err != nil {
		return err
	}
	info, err := dir.Lstat(local)
	switch {
	case err != nil, isSpecial(info):
	case info.IsDir():
		return p.addFolder(dir, local, name, info)
	case info.Mode().IsRegular():
		err = p.addFile(dir, local, name)
	default:
		err = p.addSymlink(dir, local, name, info)
	}
	return unlessVanished(name, err)
}

func (p *packer) addFolder(parent *os.Root, local, name string, info fs.FileInfo) error {
	dir, err := openFolder(parent, local)
	if err != nil {
		return unlessVanished(name, err)
	}
	defer dir.Close()
	if err := p.archive.WriteHeader(header(tar.TypeDir, name+"/", info)); err != nil {
		return err
	}
	return p.addContents(dir, name)
}

func (p *packer) addContents(dir *os.Root, name string) error {
	listing, err := dir.Open(".")
	if err != nil {
		return unlessVanished(name, err)
	}
	defer listing.Close()
	for {
		batch, err := listing.Readdirnames(256)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return unlessVanished(name, err)
		}
		for _, local := range batch {
			if err := p.add(dir, local, path.Join(name, local)); err != nil {
				return err
			}
		}
	}
}

func (p *packer) addSymlink(dir *os.Root, local, name string, info fs.FileInfo) error {
	target, err := dir.Readlink(local)
	if err != nil {
		return err
	}
	h := header(tar.TypeSymlink, name, info)
	h.Linkname = filepath.ToSlash(target)
	return p.archive.WriteHeader(h)
}

func (p *packer) addFile(dir *os.Root, local, name string) error {
	// It may have become a FIFO by now, and opening that would wait for a writer.
	f, err := dir.OpenFile(local, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return p.addOpenFile(f, name)
}

func (p *packer) addOpenFile(f *os.File, name string) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return changed(name)
	}
	h := header(tar.TypeReg, name, info)
	if first := p.firstName(info, name); first != name {
		h.Typeflag, h.Linkname = tar.TypeLink, first
		return p.archive.WriteHeader(h)
	}
	h.Size = info.Size()
	if err := p.archive.WriteHeader(h); err != nil {
		return err
	}
	n, err := io.CopyBuffer(p.archive, io.LimitReader(f, h.Size), p.buf)
	if err == nil && n < h.Size {
		return changed(name)
	}
	return err
}

// firstName returns the name under which the file's content is packed. Once there is no room to
// remember more names, hard links become copies.
func (p *packer) firstName(info fs.FileInfo, name string) string {
	id, shared := sharedInode(info)
	if !shared {
		return name
	}
	if first, seen := p.firstNames[id]; seen {
		return first
	}
	if p.remembered < maxRemembered {
		p.remembered += len(name) + nameOverhead
		p.firstNames[id] = name
	}
	return name
}

func header(kind byte, name string, info fs.FileInfo) *tar.Header {
	return &tar.Header{
		Typeflag: kind,
		Name:     name,
		Mode:     int64(platform.Perm(info)),
		ModTime:  info.ModTime(),
		Format:   tar.FormatPAX, // the others round times to seconds, which misleads make
	}
}

func isSpecial(info fs.FileInfo) bool { return info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }

func changed(name string) error {
	return api.Errorf(api.CodeConflict, "%s changed while it was being packed", name)
}

func unlessVanished(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return naming("pack", name, err)
}
