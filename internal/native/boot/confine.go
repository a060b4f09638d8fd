package boot

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/guest/confine"
)

// loadSeccomp filters every thread of the guest, and so every command. With setuid, an exec can
// still gain privileges, though none beyond those that root keeps inside.
func loadSeccomp(filter []byte, setuid bool) error {
	if len(filter) == 0 {
		return errors.New("the layout has no seccomp filter")
	}
	if !setuid {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return fmt.Errorf("setting no_new_privs: %w", err)
		}
	}
	program := unix.SockFprog{Len: uint16(len(filter) / unix.SizeofSockFilter), Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0]))}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_TSYNC|unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("loading the seccomp filter: %w", errno)
	}
	return nil
}

// confineThread prepares the thread that forks commands.
func confineThread(a Assignment, files Files) error {
	for _, fd := range a.Tasks {
		tasks := files.take(fd)
		_, err := tasks.WriteString("0") // moving one's own thread is far faster than moving a process
		tasks.Close()
		if err != nil {
			return fmt.Errorf("joining the workload's cgroup: %w", err)
		}
	}
	if err := confine.DropCapabilities(a.AllowRoot); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	return confine.ScopeSignals()
}
