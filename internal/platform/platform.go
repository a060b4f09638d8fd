// Package platform does the few things that Linux, macOS and Windows each do their own way, so that
// the server and the command line need not know which they run on.
package platform

import (
	"errors"
	"path/filepath"
	"slices"
)

// Space is the size of a file system, and what an ordinary user may still write to it, in bytes.
type Space struct{ Total, Free int64 }

// User is an account of a Unix system.
type User struct{ UID, GID int }

// URLPath returns an absolute path as a file: URL has it, such as /C:/Users on Windows.
func URLPath(path string) string {
	if filepath.VolumeName(path) != "" {
		return "/" + filepath.ToSlash(path)
	}
	return path
}

// IsDiskFull reports whether a write failed for want of space or quota.
func IsDiskFull(err error) bool { return isAny(err, diskFull) }

// IsBrokenPipe reports whether a write failed because nobody reads any more.
func IsBrokenPipe(err error) bool { return isAny(err, brokenPipe) }

// IsPortTaken reports whether a port couldn't be listened on because it is in use or reserved.
func IsPortTaken(err error) bool { return isAny(err, portTaken) }

func isAny(err error, kinds []error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}
