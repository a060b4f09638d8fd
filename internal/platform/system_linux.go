package platform

import "golang.org/x/sys/unix"

// These locks belong to an opening of a file, and not to a process.
const setLock, getLock = unix.F_OFD_SETLK, unix.F_OFD_GETLK

// Memory returns how many bytes of it the machine has, or 0 if that is unknown.
func Memory() int64 {
	var system unix.Sysinfo_t
	_ = unix.Sysinfo(&system)
	return int64(system.Totalram) * int64(system.Unit)
}
