package confine

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file's functions act on the thread that forks commands.

// rootCapabilities is all that root keeps inside: enough to manage files and users.
var rootCapabilities = []uintptr{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID,
	unix.CAP_KILL, unix.CAP_SETGID, unix.CAP_SETUID,
}

// DropCapabilities leaves an exec nothing to inherit. Until its exec, a child keeps only what it
// needs to enter a cgroup namespace and to become the user.
func DropCapabilities(allowRoot bool) error {
	for capability := uintptr(0); ; capability++ {
		if allowRoot && slices.Contains(rootCapabilities, capability) {
			continue
		}
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) {
			break // past the last one that this kernel has
		}
		if err != nil {
			return err
		}
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets[0].Effective &= 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
	sets[1].Effective = 0
	sets[0].Inheritable, sets[1].Inheritable = 0, 0 // which empties the ambient set too, by which a native guest got its own
	return unix.Capset(&header, &sets[0])
}

// ScopesSignals reports whether Landlock can keep commands from signalling the guest (Linux 6.12).
func ScopesSignals() bool {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && abi >= 6
}

// ScopeSignals does so where it can. The thread needs no_new_privs, or CAP_SYS_ADMIN.
func ScopeSignals() error {
	if !ScopesSignals() {
		return nil
	}
	attr := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_SIGNAL}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno == 0 {
		defer unix.Close(int(ruleset))
		_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	}
	if errno != 0 {
		return fmt.Errorf("scoping signals with Landlock: %w", errno)
	}
	return nil
}
