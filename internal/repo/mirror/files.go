package mirror

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandlot/sandlot/internal/platform"
)

// write makes a file whole or not at all, so that it survives a loss of power.
func (m *Mirror) write(path string, fill func(io.Writer) error) error {
	if err := cmp.Or(makeFolder(m.scratch), makeFolder(filepath.Dir(path))); err != nil {
		return err
	}
	draft, err := os.CreateTemp(m.scratch, "file")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := fill(draft); err != nil {
		return err
	}
	if err := cmp.Or(draft.Sync(), draft.Close()); err != nil { // Windows can't rename an open file
		return err
	}
	return cmp.Or(os.Rename(draft.Name(), path), platform.SyncFolder(filepath.Dir(path)))
}

// makeFolder is os.MkdirAll that survives a loss of power.
func makeFolder(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeFolder(filepath.Dir(dir)); err == nil {
			err = os.Mkdir(dir, 0o700)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return platform.SyncFolder(filepath.Dir(dir))
}

// namesIn lists a folder, which needn't exist.
func namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// sizeOf adds up the files directly in some folders.
func sizeOf(dirs ...string) (size int64) {
	for _, dir := range dirs {
		for _, name := range namesIn(dir) {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
				size += info.Size()
			}
		}
	}
	return size
}

// packsIn returns the names of a folder's packs, without their extensions.
func packsIn(dir string) (packs []string) {
	for _, name := range namesIn(dir) {
		if pack, ok := strings.CutSuffix(name, ".idx"); ok {
			packs = append(packs, pack)
		}
	}
	return packs
}

// movePacks moves each index last, since git takes that as the sign of a pack.
func movePacks(from, to string) error {
	packs := packsIn(from)
	if len(packs) == 0 {
		return nil
	}
	if err := makeFolder(to); err != nil {
		return err
	}
	for _, pack := range packs {
		for _, name := range []string{pack + ".pack", pack + ".idx"} {
			if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	return platform.SyncFolder(to)
}
