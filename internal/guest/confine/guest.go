// Package confine keeps a workload from harming its guest, and from gaining its rights.
package confine

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// HideGuest keeps the guest's descriptors and memory from a workload that may share its user id.
func HideGuest() error {
	if err := keepDescriptors(); err != nil {
		return fmt.Errorf("keeping the guest's descriptors from commands: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("making the guest undumpable: %w", err)
	}
	name := []byte("sandlot-guest\x00")
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0)
	unix.Umask(0o022)
	return nil
}

func keepDescriptors() error {
	const first = 3
	if unix.CloseRange(first, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) == nil { // Linux 5.11
		return nil
	}
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd >= first {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// DeafenGuest keeps signals from ending a guest that is process 1.
func DeafenGuest() {
	// The kernel drops a signal that process 1 has no handler for, whereas Go's handlers exit.
	// URG stays, for preemption, and PIPE, from which gVisor spares no process. Commands also start
	// with no signal ignored this way.
	var defaultAction [4]uint64
	for sig := unix.Signal(1); sig <= 64; sig++ {
		if sig != unix.SIGURG && sig != unix.SIGPIPE {
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
		}
	}
}
