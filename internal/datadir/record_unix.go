//go:build unix

package datadir

import (
	"os"

	"golang.org/x/sys/unix"
)

// lockRecord takes a POSIX lock, because the kernel says who holds one of those: a pid read from a
// file could by now be some other process's, or belong to another pid namespace.
func lockRecord(f *os.File) error {
	return os.NewSyscallError("fcntl", unix.FcntlFlock(f.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
}

func lockOwner(f *os.File) (pid int, held bool) {
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	err := unix.FcntlFlock(f.Fd(), unix.F_GETLK, &lock)
	return max(int(lock.Pid), 0), err == nil && lock.Type != unix.F_UNLCK
}
