package confine

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Where a filter finds a call's number, its architecture and its arguments.
const (
	callNumber, callArch, callArgs = 0, 4, 16

	x32Bit = 1 << 30
)

var (
	allow = []unix.SockFilter{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	deny  = []unix.SockFilter{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}}
)

// unneeded is what the native driver's hardened filter also takes away.
var unneeded = append([]uint32{
	unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PROCESS_MRELEASE,
	unix.SYS_PERSONALITY, unix.SYS_REMAP_FILE_PAGES, unix.SYS_MEMFD_SECRET, unix.SYS_VMSPLICE, unix.SYS_CACHESTAT, unix.SYS_MINCORE,
	unix.SYS_IO_SETUP, unix.SYS_IO_DESTROY, unix.SYS_IO_SUBMIT, unix.SYS_IO_CANCEL, unix.SYS_IO_GETEVENTS, unix.SYS_IO_PGETEVENTS,
	unix.SYS_IO_URING_SETUP,
	unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK, unix.SYS_MQ_TIMEDSEND, unix.SYS_MQ_TIMEDRECEIVE, unix.SYS_MQ_NOTIFY, unix.SYS_MQ_GETSETATTR,
	unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
	unix.SYS_NAME_TO_HANDLE_AT, unix.SYS_FANOTIFY_MARK, unix.SYS_ADJTIMEX, unix.SYS_CLOCK_ADJTIME,
}, map[string][]uint32{"amd64": {modifyLDT}}[runtime.GOARCH]...)

const modifyLDT = 154 // which package unix has only on that architecture

// Filter adds to the filter that the box's maker has set, for a thread with no_new_privs. Commands
// can't set another process's limits, with which they could take the guest's descriptors away.
func Filter(hardened bool) error {
	arch := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if arch == 0 {
		return fmt.Errorf("the guest has no seccomp filter for %s", runtime.GOARCH)
	}
	rules := slices.Concat(
		load(callNumber), []unix.SockFilter{{Code: unix.BPF_JMP | unix.BPF_JGE, K: x32Bit, Jf: 1}}, deny,
		when(callNumber, unix.SYS_PRLIMIT64, when(arg(0), 0, allow), when(arg(2), 0, when(arg(2)+4, 0, allow)), deny))
	if hardened {
		for _, number := range unneeded {
			rules = append(rules, when(callNumber, number, deny)...)
		}
		local := when(arg(0), unix.AF_UNIX, allow)
		rules = slices.Concat(rules,
			when(callNumber, unix.SYS_SOCKETPAIR, local, deny),
			when(callNumber, unix.SYS_SOCKET, local, when(arg(0), unix.AF_INET, allow), when(arg(0), unix.AF_INET6, allow),
				when(arg(0), unix.AF_NETLINK, when(arg(2), unix.NETLINK_ROUTE, allow)), deny))
	}
	filter := slices.Concat(when(callArch, arch, rules, allow), deny)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("loading the seccomp filter: %w", errno)
	}
	return nil
}

// arg returns where the low half of an argument is.
func arg(index uint32) uint32 { return callArgs + 8*index }

func load(offset uint32) []unix.SockFilter {
	return []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// when runs up to 255 instructions if a word of the call has a value.
func when(offset, value uint32, then ...[]unix.SockFilter) []unix.SockFilter {
	body := slices.Concat(then...)
	return slices.Concat(load(offset), []unix.SockFilter{{Code: unix.BPF_JMP | unix.BPF_JEQ, K: value, Jf: uint8(len(body))}}, body)
}
