//go:build unix

package platform

import (
	"os"

	"golang.org/x/sys/unix"
)

// Claim locks one byte of a file, until Unclaim or until the file is closed. A process must open
// such a file only once: on macOS, closing any of its descriptors frees all its claims.
func Claim(f *os.File, offset int64) error {
	return os.NewSyscallError("fcntl", unix.FcntlFlock(f.Fd(), setLock, &unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1}))
}

// Unclaim undoes Claim.
func Unclaim(f *os.File, offset int64) {
	_ = unix.FcntlFlock(f.Fd(), setLock, &unix.Flock_t{Type: unix.F_UNLCK, Start: offset, Len: 1})
}

// IsClaimed reports whether another has claimed the byte.
func IsClaimed(f *os.File, offset int64) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1}
	return unix.FcntlFlock(f.Fd(), getLock, &lock) == nil && lock.Type != unix.F_UNLCK
}
