// Package buildinfo describes the running executable.
package buildinfo

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"os"
)

// self is the running executable on Linux, even after its file was replaced or removed.
const self = "/proc/self/exe"

// ID identifies the running executable. It changes with every change to the program, while
// copies of one build, such as those that "go run" makes, share it.
func ID() string {
	f, err := os.Open(Executable())
	if err != nil {
		return Version()
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return Version()
	}
	stamp := linkerID(f)
	if len(stamp) == 0 {
		stamp = fmt.Append(nil, info.ModTime().UnixNano())
	}
	sum := sha256.Sum256(fmt.Append(stamp, info.Size()))
	return hex.EncodeToString(sum[:8])
}

// linkerID returns the note in which Go's linker records a hash of the program, if there is one.
func linkerID(r io.ReaderAt) []byte {
	exe, err := elf.NewFile(r)
	if err != nil {
		return nil
	}
	section := exe.Section(".note.go.buildid")
	if section == nil {
		return nil
	}
	note, _ := section.Data()
	return note
}

// Executable returns a path by which this process can read or start its own program. It is the
// ordinary one, which reads better in process lists, unless that now leads to another file.
func Executable() string {
	path, _ := os.Executable()
	running, err := os.Stat(self)
	if err != nil {
		return path
	}
	if named, err := os.Stat(path); err != nil || !os.SameFile(named, running) {
		return self
	}
	return path
}
