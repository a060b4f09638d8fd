package mirror

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// draft returns the path of a new, synced file in the scratch folder, which the caller removes.
func (m *Mirror) draft(fill func(io.Writer) error) (string, error) {
	if err := os.MkdirAll(m.scratch, 0o700); err != nil {
		return "", err
	}
	draft, err := os.CreateTemp(m.scratch, "file")
	if err != nil {
		return "", err
	}
	defer draft.Close()
	if err = fill(draft); err == nil {
		err = draft.Sync()
	}
	if err != nil {
		return "", errors.Join(err, os.Remove(draft.Name()))
	}
	return draft.Name(), nil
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

// packFiles returns the paths of a folder's packs and indexes, by the names that they have in a part.
func packFiles(dir string) map[string]string {
	files := map[string]string{}
	for _, pack := range packsIn(dir) {
		for _, name := range []string{pack + ".pack", pack + ".idx"} {
			files["pack/"+name] = filepath.Join(dir, name)
		}
	}
	return files
}
