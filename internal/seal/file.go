package seal

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandlot/sandlot/internal/platform"
	"github.com/sandlot/sandlot/internal/textfile"
)

const minKeySize = 32 // in characters

// Load reads a file of keys, one on each line: the current one, and then any former ones.
func Load(path string) (*Key, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var keys [][]byte
	for i, line := range strings.Split(text, "\n") {
		switch line = strings.TrimSpace(line); {
		case line == "" || strings.HasPrefix(line, "#"):
		case len(line) < minKeySize:
			return nil, fmt.Errorf("%s: line %d: a key needs at least %d characters; make one with: openssl rand -hex 32", path, i+1, minKeySize)
		default:
			keys = append(keys, []byte(line))
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s holds no key; make one with: openssl rand -hex 32", path)
	}
	return New(keys[0], keys[1:]...), nil
}

// LoadOrCreate is Load that makes a missing file, for its owner alone. Callers must take turns.
func LoadOrCreate(path string) (*Key, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return nil, fmt.Errorf("making a key: %w", err)
		}
	}
	return Load(path)
}

// create syncs the key, or a loss of power could keep what it sealed and lose the key itself.
func create(path string) error {
	var material [32]byte
	rand.Read(material[:])
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = fmt.Fprintln(file, hex.EncodeToString(material[:]))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return platform.SyncFolder(filepath.Dir(path))
}
