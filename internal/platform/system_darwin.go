package platform

import "golang.org/x/sys/unix"

const setLock, getLock = unix.F_SETLK, unix.F_GETLK

// Memory returns how many bytes of it the machine has, or 0 if that is unknown.
func Memory() int64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return int64(size)
}
