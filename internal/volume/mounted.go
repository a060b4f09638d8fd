package volume

import (
	"archive/tar"
	"context"
	"io"
	"maps"
	"math"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/internal/tarball"
)

// Mounted is a volume as a guest has it, in a box whose driver can't reach it from outside. All its
// paths are clean, absolute and without links.
type Mounted struct {
	// Folders says where Workspace and Home are. One may lie in the other, or be missing.
	Folders map[string]string
	// Apart is what lies in the folders and is none of the volume's. It is neither read nor changed.
	Apart []string
	Owner Owner
}

// apartIn returns what is not to be touched beneath a folder.
func (m Mounted) apartIn(dir string) []string {
	return slices.DeleteFunc(slices.AppendSeq(slices.Clone(m.Apart), maps.Values(m.Folders)), func(other string) bool {
		return !strings.HasPrefix(other, dir+"/")
	})
}

// Pack writes the volume as Export would write a checkpoint of it.
func (m Mounted) Pack(ctx context.Context, out io.Writer) error {
	archive := newPaxWriter(out)
	for _, folder := range slices.Sorted(maps.Keys(m.Folders)) {
		if err := m.pack(ctx, archive, folder); err != nil {
			return err
		}
	}
	return archive.end()
}

func (m Mounted) pack(ctx context.Context, archive paxWriter, folder string) error {
	dir := m.Folders[folder]
	w, err := walk(ctx, path.Dir(dir), path.Base(dir))
	if err != nil {
		return err
	}
	defer w.close()
	within := func(p *place) string { return strings.TrimPrefix(p.path(), path.Base(dir)) }
	if apart := m.apartIn(dir); len(apart) > 0 {
		w.skips = func(p *place) bool { return slices.Contains(apart, dir+within(p)) }
	}
	return archive.addAll(w, m.Owner, func(p *place) string { return folder + within(p) })
}

// Fill replaces all that the volume holds with a checkpoint's tar file. Nothing else may be writing
// there. After a failure it has to be repeated.
func (m Mounted) Fill(ctx context.Context, r io.Reader) error {
	importers := map[string]*importer{}
	for folder := range m.Folders {
		im, err := m.prepare(ctx, folder)
		if err != nil {
			return explain("emptying the volume", err)
		}
		defer im.builder.close()
		importers[folder] = im
	}
	err := tarball.Read(r, func(h *tar.Header, content io.Reader) error {
		folder, rest, _ := strings.Cut(path.Clean(h.Name), "/")
		dir, ours := m.Folders[folder]
		covers := func(apart string) bool { return strings.HasPrefix(dir+"/"+rest+"/", apart+"/") }
		if !ours || slices.ContainsFunc(m.apartIn(dir), covers) {
			return nil
		}
		return importers[folder].add(h, content)
	})
	for _, im := range importers {
		if err == nil {
			err = im.builder.finish()
		}
	}
	return explain("filling the volume", err)
}

// prepare empties one of the folders, and returns an importer that knows what had to stay.
func (m Mounted) prepare(ctx context.Context, folder string) (*importer, error) {
	dir, top := m.Folders[folder], &entry{place: &place{}}
	own := &entry{place: top.child(folder)}
	b, err := build(dir, own.place, func(int64) error { return nil })
	if err != nil {
		return nil, err
	}
	im := newImporter(ctx, b, top, m.Owner, math.MaxInt64)
	im.known[slot{top.place, folder}] = own
	if err := m.empty(im, dir, own.place); err != nil {
		b.close()
		return nil, err
	}
	return im, nil
}

func (m Mounted) empty(im *importer, dir string, at *place) error {
	apart := m.apartIn(dir)
	entries, err := os.ReadDir(dir)
	for i := 0; i < len(entries) && err == nil; i++ {
		switch name, inner := entries[i].Name(), dir+"/"+entries[i].Name(); {
		case slices.Contains(apart, inner):
		case !entries[i].IsDir():
			err = os.Remove(inner)
		case len(m.apartIn(inner)) > 0:
			stays := &entry{place: at.child(name)}
			im.known[slot{at, name}] = stays
			err = m.empty(im, inner, stays.place)
		default:
			_ = os.Chmod(inner, 0o700) // if it fails, Erase says what matters
			err = Erase(inner)
		}
	}
	return err
}
