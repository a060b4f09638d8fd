// Package datadir is the folder in which a server keeps its state, and by which the command line
// finds it: its place, its lock, its socket and its admin token.
package datadir

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/sandlot/sandlot/internal/platform"
)

// Default returns the absolute path of the data folder: $SANDLOT_DATA, or else "sandlot" in the
// XDG state folder, or on Windows in %LOCALAPPDATA%.
func Default() (string, error) {
	if path := os.Getenv("SANDLOT_DATA"); path != "" {
		return filepath.Abs(path)
	}
	// The XDG specification says to ignore a relative path.
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "sandlot"), nil
	}
	if local := os.Getenv("LOCALAPPDATA"); runtime.GOOS == "windows" && filepath.IsAbs(local) {
		return filepath.Join(local, "sandlot"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find the data folder: %w; set SANDLOT_DATA", err)
	}
	return filepath.Abs(filepath.Join(home, ".local", "state", "sandlot"))
}

// Dir is a data folder.
type Dir struct {
	path string
}

// Open returns the data folder at path, making it, for its owner alone, if it is missing.
func Open(path string) (Dir, error) {
	if path == "" {
		return Dir{}, fmt.Errorf("data folder: empty path: %w", os.ErrInvalid)
	}
	path, err := filepath.Abs(path)
	if err == nil {
		err = platform.MakePrivateFolder(path)
	}
	if err != nil {
		return Dir{}, fmt.Errorf("data folder: %w", err)
	}
	return Dir{path}, nil
}

// Path returns the absolute path of an entry, or with no arguments that of the folder.
func (d Dir) Path(elem ...string) string {
	return filepath.Join(d.path, filepath.Join(elem...))
}

// TokenFile returns the path of the file that holds the admin's token.
func (d Dir) TokenFile() string { return d.Path("admin.token") }

// URLFile returns the path of the file that holds the address of the last server to start.
func (d Dir) URLFile() string { return d.Path("server.url") }
