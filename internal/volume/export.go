package volume

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
)

// Export writes a checkpoint as a tar file, with the ids that are seen inside. After an error the
// file lacks its end, so Import refuses it.
func (s *Store) Export(ctx context.Context, id string, owner Owner, out io.Writer) error {
	archive := newPaxWriter(out)
	err := s.reading(id, func(dir string) error {
		w, err := walk(ctx, dir, kept...)
		if err != nil {
			return err
		}
		defer w.close()
		return archive.addAll(w, owner, (*place).path)
	})
	if err != nil {
		return err
	}
	return archive.end()
}

// addAll writes all that a walker finds, under the names that name gives.
func (p paxWriter) addAll(w *walker, owner Owner, name func(*place) string) error {
	return w.each(func(e *entry) error {
		seen := *e
		seen.uid, seen.gid = owner.inside(e.uid, api.UserID), owner.inside(e.gid, api.UserID)
		if e.first != nil {
			return p.add(&seen, name(e.place), name(e.first))
		}
		return p.add(&seen, name(e.place), "")
	})
}

// How an OCI layer says that a name of a lower one is gone, or all that a folder held.
const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
)

// ExportLayer writes a volume's changes to the root file system as an OCI layer. Files of the
// server's own become root's.
func (s *Store) ExportLayer(ctx context.Context, sandbox string, owner Owner, out io.Writer) error {
	return packLayer(ctx, s.volume(sandbox), Upper, owner, out)
}

// PackLayer writes a folder of the server's, which is in overlayfs's form, as an OCI layer.
func PackLayer(ctx context.Context, folder string, out io.Writer) error {
	owner := Server
	if os.Geteuid() == 0 {
		owner = api.UserID // so ids stay as they are
	}
	return packLayer(ctx, filepath.Dir(folder), filepath.Base(folder), owner, out)
}

func packLayer(ctx context.Context, dir, folder string, owner Owner, out io.Writer) error {
	w, err := walk(ctx, dir, folder)
	if err != nil {
		return explain("reading the volume", err)
	}
	defer w.close()
	archive := newPaxWriter(out)
	inRoot := func(p *place) string { return strings.Join(p.elements()[1:], "/") }
	err = w.each(func(e *entry) error {
		if e.depth == 1 {
			return nil
		}
		name, marker := inRoot(e.place), &entry{attributes: attributes{mode: unix.S_IFREG, modified: e.modified}}
		seen := *e
		seen.uid, seen.gid, seen.extended = owner.inside(e.uid, 0), owner.inside(e.gid, 0), withoutOverlays(e.extended)
		switch {
		case strings.HasPrefix(e.name, whiteoutPrefix):
			return api.Errorf(api.CodeInvalid, "an image can't hold a name that starts with %s", whiteoutPrefix)
		case e.isWhiteout():
			return archive.add(marker, path.Join(path.Dir(name), whiteoutPrefix+e.name), "")
		case e.first != nil:
			return archive.add(&seen, name, inRoot(e.first))
		}
		err := archive.add(&seen, name, "")
		if err == nil && e.kind() == unix.S_IFDIR && slices.Contains(e.extended, xattr{opaqueXattr, "y"}) {
			err = archive.add(marker, path.Join(name, opaqueMarker), "")
		}
		return err
	})
	if err != nil {
		return err
	}
	return archive.end()
}
