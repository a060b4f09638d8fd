package image

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/image/layer"
	"github.com/sandlot/sandlot/internal/image/oci"
)

// addition is a layer that the server makes itself, with no sandbox. Its paths follow the image's
// links, and it repeats the folders on their way as they are, since the highest layer's mode counts.
type addition struct {
	image   layer.Stack
	owner   account
	mode    *int64 // replaces that of what is copied
	entries map[string]addedEntry
}

type addedEntry struct {
	*tar.Header
	content string // the path of a file's, on this machine
	text    string // or else the content itself
}

func (b *build) newAddition() *addition {
	return &addition{image: b.stack(), entries: map[string]addedEntry{}}
}

// commit adds a layer. When its files were last changed doesn't matter to the cache.
func (b *build) commit(ctx context.Context, a *addition, announce func(cached bool)) error {
	hash := sha256.New()
	if err := a.write(hash, false); err != nil {
		return err
	}
	return b.cached(ctx, oci.Sum(hash), announce, func() (oci.Digest, error) {
		return b.addLayer(ctx, func(w io.Writer) error { return a.write(w, true) })
	})
}

// folder makes sure of a folder and those above it, and returns where it really is.
func (a *addition) folder(name string) (string, error) {
	if added := a.entries[name]; name == "/" || added.Header != nil && added.Typeflag == tar.TypeDir {
		return name, nil
	}
	found, err := a.image.Find(name)
	if err != nil || found.Info != nil && !found.IsDir() {
		return "", invalid("%.200q can't be a folder: the image has a file in the way", name)
	}
	if found.Path != name {
		return a.folder(found.Path)
	}
	if _, err := a.folder(path.Dir(name)); err != nil {
		return "", err
	}
	h := &tar.Header{Typeflag: tar.TypeDir, Mode: 0o755, Uid: int(a.owner.UID), Gid: int(a.owner.GID), ModTime: time.Now()}
	if found.Info != nil {
		if h, err = tar.FileInfoHeader(found.Info, ""); err != nil {
			return "", err
		}
		if os.Geteuid() != 0 {
			h.Uid, h.Gid = 0, 0
		}
	}
	return name, a.put(name, addedEntry{Header: h})
}

// contents copies what is in a folder of the context.
func (a *addition) contents(from layer.Entry, to string) error {
	to, err := a.folder(to)
	if err != nil {
		return err
	}
	children, err := os.ReadDir(from.Host)
	for i := 0; i < len(children) && err == nil; i++ {
		var child layer.Entry
		if child, err = from.Child(children[i].Name()); err == nil {
			err = a.add(child, path.Join(to, children[i].Name()))
		}
	}
	return err
}

// add copies an entry of the context. A folder that the image has already stays as it is.
func (a *addition) add(from layer.Entry, to string) (err error) {
	var target string
	if from.Info.Mode()&fs.ModeSymlink != 0 {
		if target, err = os.Readlink(from.Host); err != nil {
			return err
		}
	}
	h, err := tar.FileInfoHeader(from.Info, target)
	if err != nil {
		return err
	}
	if h.Uid, h.Gid = int(a.owner.UID), int(a.owner.GID); a.mode != nil {
		h.Mode = *a.mode
	}
	dir, err := a.folder(path.Dir(to))
	if err != nil {
		return err
	}
	to = path.Join(dir, path.Base(to))
	existing, _ := a.image.Find(to)
	switch {
	case existing.IsDir() && from.IsDir():
	case existing.IsDir() && existing.Path == to:
		return invalid("%.200q is a folder of the image, and can't be replaced with a file", to)
	default:
		err = a.put(to, addedEntry{Header: h, content: from.Host})
	}
	if err != nil || !from.IsDir() {
		return err
	}
	return a.contents(from, to)
}

func (a *addition) put(name string, e addedEntry) error {
	if strings.HasPrefix(path.Base(name), layer.WhiteoutPrefix) {
		return invalid("%.200q can't be in an image, where %s marks a deleted file", name, layer.WhiteoutPrefix)
	}
	if len(a.entries) == api.MaxLayerEntries {
		return api.Errorf(api.CodeTooLarge, "a layer may hold at most %d entries", api.MaxLayerEntries)
	}
	a.entries[name] = e
	return nil
}

func (a *addition) write(w io.Writer, withTimes bool) error {
	archive := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(a.entries)) {
		e := a.entries[name]
		h := &tar.Header{Name: name[1:], Typeflag: e.Typeflag, Linkname: e.Linkname, Size: e.Size, Mode: e.Mode, Uid: e.Uid, Gid: e.Gid}
		if withTimes {
			h.ModTime = e.ModTime
		}
		err := archive.WriteHeader(h)
		if err == nil && h.Size > 0 {
			err = e.writeTo(archive)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func (e addedEntry) writeTo(w io.Writer) error {
	if e.content == "" {
		_, err := io.WriteString(w, e.text)
		return err
	}
	f, err := os.Open(e.content)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}
