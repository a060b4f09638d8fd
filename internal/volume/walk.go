package volume

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A walker reads a tree that a sandbox has shaped: a folder before what it holds, and names in
// order. It leaves out what vanishes meanwhile.
type walker struct {
	ctx    context.Context
	top    *place
	cursor *cursor
	levels []level
	firsts map[uint64]*place // of files with several names, by inode
	file   *os.File
	buf    []byte
	skips  func(*place) bool // or nil
}

// A level is a folder, with the names that are still to be read.
type level struct {
	folder *place
	names  []string
}

// walk reads those of dir's entries that are named, and all beneath them.
func walk(ctx context.Context, dir string, names ...string) (*walker, error) {
	top := &place{}
	c, err := newCursor(dir, top)
	if err != nil {
		return nil, err
	}
	stat, err := statOf(c.fd)
	if err != nil {
		c.close()
		return nil, err
	}
	top.inode, c.wary = stat.Ino, true
	return &walker{
		ctx: ctx, top: top, cursor: c, levels: []level{{top, names}},
		firsts: map[uint64]*place{}, buf: make([]byte, maxXattrSize),
	}, nil
}

func (w *walker) close() {
	w.file.Close()
	w.cursor.close()
}

func (w *walker) each(visit func(*entry) error) error {
	for {
		e, err := w.next()
		if e == nil {
			return err
		}
		if err := visit(e); err != nil {
			return e.blame(err)
		}
	}
}

// next returns nil at the end.
func (w *walker) next() (*entry, error) {
	w.file.Close()
	for len(w.levels) > 0 {
		if err := w.ctx.Err(); err != nil {
			return nil, err
		}
		l := &w.levels[len(w.levels)-1]
		if len(l.names) == 0 {
			w.levels = w.levels[:len(w.levels)-1]
			continue
		}
		p := l.folder.child(l.names[0])
		l.names = l.names[1:]
		if w.skips != nil && w.skips(p) {
			continue
		}
		if e, err := w.read(p); !errors.Is(err, fs.ErrNotExist) {
			return e, p.blame(err)
		}
	}
	return nil, nil
}

func (w *walker) read(p *place) (*entry, error) {
	if err := w.cursor.moveTo(p.parent); err != nil {
		return nil, err
	}
	fd, err := w.cursor.open(p.name, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	stat, err := statOf(fd)
	if err != nil {
		return nil, err
	}
	e := &entry{place: p, stat: stat, attributes: attributes{
		mode: stat.Mode, uid: int(stat.Uid), gid: int(stat.Gid), modified: time.Unix(stat.Mtim.Unix()),
	}}
	switch e.kind() {
	case unix.S_IFDIR:
		err = w.readFolder(e, fd)
	case unix.S_IFREG:
		err = w.open(e, fd)
		e.size, e.file = stat.Size, w.file
	case unix.S_IFLNK:
		var n int
		n, err = unix.Readlinkat(fd, "", w.buf)
		e.target = string(w.buf[:max(n, 0)])
	}
	if err != nil {
		return nil, err
	}
	// That overlayfs links its whiteouts to each other means nothing.
	if stat.Nlink > 1 && e.kind() != unix.S_IFDIR && !e.isWhiteout() {
		if e.first = w.firsts[stat.Ino]; e.first == nil {
			w.firsts[stat.Ino] = p
		}
	}
	return e, nil
}

// open opens the very file whose type was seen, and reads its extended attributes.
func (w *walker) open(e *entry, fd int) error {
	return pry(fd, func() error {
		opened, err := unix.Open(fdPath(fd), unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		w.file.Close()
		w.file = os.NewFile(uintptr(opened), e.name)
		e.extended, err = readXattrs(opened, w.buf)
		return err
	})
}

func (w *walker) readFolder(e *entry, fd int) error {
	if err := w.open(e, fd); err != nil {
		return err
	}
	names, err := w.file.Readdirnames(0)
	if err != nil {
		return err
	}
	slices.Sort(names)
	e.inode = e.stat.Ino
	w.levels = append(w.levels, level{e.place, names})
	return nil
}
