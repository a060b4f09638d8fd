package layer

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
)

const (
	blockSize = 4 << 10 // the least that an entry is charged

	// maxRemembered bounds the memory for the folders of one archive.
	maxRemembered  = 64 << 20
	folderOverhead = 128

	opaqueMarker = ".wh..wh..opq"
	opaqueAttr   = "user.overlay.opaque"
)

// unpacker fills a folder that nobody else can reach. The kernel never follows a link for it:
// every call names one entry of a folder that was opened beneath the root, through no link.
type unpacker struct {
	root    int
	stack   Stack // the root, for following links as the image would
	meter   *meter
	isLayer bool // and not just files: it has whiteouts, owners and attributes
	keepIDs bool
	buffer  []byte
	size    int64

	folders    map[string]attributes // applied last, since they may forbid writing
	remembered int
	latest     folder // which the next entry is likely to lie in too
}

// folder is an open folder, by a path from the root that has no link.
type folder struct {
	path string
	fd   int
}

// unpack makes dir of a tar archive, and returns about how much of the disk it takes.
func unpack(archive io.Reader, dir string, m *meter, isLayer bool) (int64, error) {
	if err := cmp.Or(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o755)); err != nil {
		return 0, err
	}
	root, err := os.Open(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	u := &unpacker{root: int(root.Fd()), stack: Stack{dir}, meter: m, isLayer: isLayer, keepIDs: isLayer && os.Geteuid() == 0,
		buffer: make([]byte, bufferSize), folders: map[string]attributes{}}
	defer u.remember(folder{})

	entries := tar.NewReader(archive)
	for range api.MaxLayerEntries + 1 {
		h, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return u.size, u.finishFolders()
		case err != nil:
			return 0, damaged(err)
		}
		if err := u.add(h, entries); err != nil {
			return 0, blame(h.Name, err)
		}
	}
	return 0, api.Errorf(api.CodeTooLarge, "an archive may hold at most %d entries", api.MaxLayerEntries)
}

// blame names the entry in an error, and tells the archive's faults from the machine's.
func blame(name string, err error) error {
	for _, fault := range []error{unix.ENOTDIR, unix.ELOOP, unix.ENAMETOOLONG, unix.EINVAL, unix.EMLINK, unix.ENOENT, io.ErrUnexpectedEOF} {
		if errors.Is(err, fault) {
			err = api.Errorf(api.CodeInvalid, "%v", err)
		}
	}
	return fmt.Errorf("%.200q: %w", name, explain(err))
}

// confine returns a name as a path from the root, which is "/" itself.
func confine(name string) (string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	switch {
	case clean == ".." || strings.HasPrefix(clean, "../"):
		return "", api.Errorf(api.CodeInvalid, "it leads out of the archive")
	case len(clean) >= api.MaxPathSize:
		return "", api.Errorf(api.CodeTooLarge, "a path may have at most %d bytes", api.MaxPathSize)
	case strings.Count(clean, "/") >= api.MaxLayerDepth:
		return "", api.Errorf(api.CodeTooLarge, "a path may be at most %d folders deep", api.MaxLayerDepth)
	}
	return path.Join("/", clean), nil
}

func (u *unpacker) charge(bytes int64) error {
	bytes = (min(max(bytes, 1), math.MaxInt64/2) + blockSize - 1) / blockSize * blockSize
	u.size += bytes
	return u.meter.charge(bytes)
}

func (u *unpacker) add(h *tar.Header, content io.Reader) error {
	full, err := confine(h.Name)
	if err != nil || full == "/" || h.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	if err := u.charge(h.Size); err != nil {
		return err
	}
	in, err := u.enter(path.Dir(full))
	if err != nil {
		return err
	}
	name := path.Base(full)
	if hidden, ok := strings.CutPrefix(name, WhiteoutPrefix); ok && u.isLayer {
		return u.whiteOut(in, name, hidden)
	}
	switch h.Typeflag {
	case tar.TypeDir:
		return u.addFolder(in, name, h)
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		return u.addFile(in, name, h, content)
	case tar.TypeLink:
		return u.addHardLink(in, name, h.Linkname)
	case tar.TypeSymlink:
		err = u.create(in, name, func() error { return unix.Symlinkat(h.Linkname, in.fd, name) })
	case tar.TypeFifo:
		err = u.create(in, name, func() error { return unix.Mknodat(in.fd, name, unix.S_IFIFO|0o600, 0) })
	case tar.TypeChar, tar.TypeBlock:
		return nil // a sandbox gets a /dev of its own
	default:
		return api.Errorf(api.CodeInvalid, "it has the unknown type %q", h.Typeflag)
	}
	if err != nil {
		return err
	}
	return cmp.Or(u.own(in, name, h), attributesOf(h).apply(in, name))
}

// enter opens the folder at a path, making what is missing of it. It stays open until the next call.
func (u *unpacker) enter(dir string) (folder, error) {
	if dir == u.latest.path {
		return u.latest, nil
	}
	f, err := u.open(dir)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		f, err = u.makeFolders(f.path)
	}
	if err == nil {
		u.remember(f)
	}
	return f, err
}

func (u *unpacker) remember(f folder) {
	if u.latest.path != "" {
		unix.Close(u.latest.fd)
	}
	u.latest = f
}

// open opens a folder. A link on the way leads where it would inside the image.
func (u *unpacker) open(dir string) (f folder, err error) {
	if f, err = u.openExactly(dir); !errors.Is(err, unix.ELOOP) {
		return f, err
	}
	found, err := u.stack.Find(dir)
	if err == nil {
		dir, err = confine(found.Path)
	}
	if err != nil {
		return folder{}, api.Errorf(api.CodeInvalid, "%v", err)
	}
	return u.openExactly(dir)
}

func (u *unpacker) openExactly(dir string) (f folder, err error) {
	f.path = dir
	f.fd, err = unix.Openat2(u.root, "."+dir, &unix.OpenHow{
		Flags: unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	})
	return f, err
}

// makeFolders makes the folders that an archive only implies.
func (u *unpacker) makeFolders(dir string) (folder, error) {
	parent, err := u.enter(path.Dir(dir))
	if err != nil {
		return folder{}, err
	}
	name := path.Base(dir)
	if stat, err := parent.stat(name); err == nil && !isWhiteout(stat) {
		return folder{}, unix.ENOTDIR
	}
	if err := cmp.Or(u.charge(0), u.makeFolder(parent, name)); err != nil {
		return folder{}, err
	}
	if err := unix.Fchmodat(parent.fd, name, 0o755, 0); err != nil {
		return folder{}, err
	}
	return u.openExactly(dir)
}

// makeFolder keeps a folder that is there. One that replaces anything else hides what lies below.
func (u *unpacker) makeFolder(in folder, name string) error {
	err := unix.Mkdirat(in.fd, name, 0o700)
	if !errors.Is(err, unix.EEXIST) {
		return err
	}
	if stat, err := in.stat(name); err != nil || isFolder(stat) {
		return err
	}
	if err := cmp.Or(unix.Unlinkat(in.fd, name, 0), unix.Mkdirat(in.fd, name, 0o700)); err != nil || !u.isLayer {
		return err
	}
	return in.with(name, markOpaque)
}

func (u *unpacker) addFolder(in folder, name string, h *tar.Header) error {
	full := path.Join(in.path, name)
	if u.remembered += len(full) + folderOverhead; u.remembered > maxRemembered {
		return api.Errorf(api.CodeTooLarge, "the names of an archive's folders may take at most %d MiB", maxRemembered>>20)
	}
	if err := u.makeFolder(in, name); err != nil {
		return err
	}
	u.folders[full] = attributesOf(h)
	if err := u.own(in, name, h); err != nil || !u.isLayer || len(h.PAXRecords) == 0 {
		return err
	}
	return in.with(name, func(fd int) error { return u.setExtended(fd, h) })
}

// finishFolders gives folders their modes and times, each before the one that it lies in.
func (u *unpacker) finishFolders() error {
	for _, full := range slices.Backward(slices.Sorted(maps.Keys(u.folders))) {
		in, err := u.openExactly(path.Dir(full))
		if err != nil {
			continue // a later entry replaced it
		}
		if stat, statErr := in.stat(path.Base(full)); statErr == nil && isFolder(stat) {
			err = u.folders[full].apply(in, path.Base(full))
		}
		if unix.Close(in.fd); err != nil {
			return blame(full, err)
		}
	}
	return nil
}

// create has makeEntry make an entry, in place of any that an earlier one of the archive made.
func (u *unpacker) create(in folder, name string, makeEntry func() error) error {
	if err := makeEntry(); !errors.Is(err, unix.EEXIST) {
		return err
	}
	err := unix.Unlinkat(in.fd, name, 0)
	if errors.Is(err, unix.EISDIR) {
		err = os.RemoveAll(path.Join(u.stack[0], in.path, name))
	}
	if err != nil {
		return err
	}
	return makeEntry()
}

func (u *unpacker) addFile(in folder, name string, h *tar.Header, content io.Reader) error {
	var fd int
	err := u.create(in, name, func() (err error) {
		fd, err = unix.Openat(in.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		return err
	})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if _, err := io.CopyBuffer(descriptor(fd), content, u.buffer); err != nil {
		return err
	}
	// In this order, since a change of owner drops capabilities and the setuid bit.
	return cmp.Or(u.own(in, name, h), u.setExtended(fd, h), attributesOf(h).apply(in, name))
}

func (u *unpacker) addHardLink(in folder, name, target string) error {
	absent := api.Errorf(api.CodeInvalid, "it is a hard link to %.200q, which is no file of this archive", target)
	target, err := confine(target)
	if err != nil {
		return absent
	}
	from, err := u.open(path.Dir(target))
	if err != nil {
		return absent
	}
	defer unix.Close(from.fd)
	original := path.Base(target)
	switch stat, err := from.stat(original); {
	case err != nil || isFolder(stat) || isWhiteout(stat):
		return absent
	case from.path == in.path && original == name:
		return nil
	}
	return u.create(in, name, func() error { return unix.Linkat(from.fd, original, in.fd, name, 0) })
}

// whiteOut hides something of the layers below. What this layer itself brings stays.
func (u *unpacker) whiteOut(in folder, marker, hidden string) error {
	switch {
	case marker == opaqueMarker:
		return markOpaque(in.fd)
	case strings.HasPrefix(hidden, WhiteoutPrefix): // the bookkeeping of aufs
		return nil
	case hidden == "" || hidden == "." || hidden == "..":
		return api.Errorf(api.CodeInvalid, "it is a whiteout of no file")
	}
	err := unix.Mknodat(in.fd, hidden, unix.S_IFCHR, 0)
	if !errors.Is(err, unix.EEXIST) {
		return err
	}
	if stat, err := in.stat(hidden); err != nil || !isFolder(stat) {
		return err
	}
	return in.with(hidden, markOpaque)
}
