// Package linked lets a program that was built with cgo run where its C library is missing. That is
// what a plain `go install` builds, on a machine with a C compiler.
package linked

import (
	"debug/elf"
	"errors"
	"io"
	"path/filepath"
	"strings"
)

// Loader is the name under which Needs returns the dynamic loader.
const Loader = "ld"

// Needs returns this machine's files that a program needs, by their names: its loader, and those of
// its libraries that lie beside that, as the C library does. A static program needs none.
func Needs(program io.ReaderAt) (map[string]string, error) {
	exe, err := elf.NewFile(program)
	if err != nil {
		return nil, err
	}
	interp := segment(exe, elf.PT_INTERP)
	if interp == nil {
		return nil, nil
	}
	name, nameErr := io.ReadAll(interp.Open())
	loader, loaderErr := filepath.EvalSymlinks(strings.TrimRight(string(name), "\x00"))
	libraries, err := exe.ImportedLibraries()
	files := map[string]string{Loader: loader}
	for _, library := range libraries {
		if path, err := filepath.EvalSymlinks(filepath.Join(filepath.Dir(loader), library)); err == nil {
			files[library] = path
		}
	}
	return files, errors.Join(nameErr, loaderErr, err)
}

func segment(exe *elf.File, kind elf.ProgType) *elf.Prog {
	for _, p := range exe.Progs {
		if p.Type == kind {
			return p
		}
	}
	return nil
}
