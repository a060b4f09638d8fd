package proc

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
)

// guestIsRoot reports whether the guest has an id of its own. Otherwise it shares the user's.
func guestIsRoot() bool { return !sameUser.Load() && unix.Getuid() == 0 }

// AsUser calls fn with the sandbox user's rights to files, and makes the user the owner of the
// files, pipes and terminals that it creates. Goroutines that fn starts don't get these rights.
func AsUser(fn func() error) error {
	if sameUser.Load() {
		return fn()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if guestIsRoot() {
		defer setFileIDs(0, 0)
		setFileIDs(api.UserID, api.UserID)
	} else {
		defer heedModes()()
	}
	return fn()
}

// heedModes takes away the thread's right to ignore files' modes, which a guest that shares the
// user's id has if it mounted an overlay.
func heedModes() (restore func()) {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if unix.Capget(&header, &held[0]) != nil || held[0].Effective&(1<<unix.CAP_DAC_OVERRIDE) == 0 {
		return func() {}
	}
	lowered := held
	lowered[0].Effective &^= 1 << unix.CAP_DAC_OVERRIDE
	_ = unix.Capset(&header, &lowered[0]) // lowering can't fail, nor can raising what is still permitted
	return func() { _ = unix.Capset(&header, &held[0]) }
}

// rootOverFiles is the capabilities that a command of root's has over files.
const rootOverFiles = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID

// AsRootFor is AsUser with the rights to files that a command of root's has, and no others. What fn
// creates belongs to the given ids. The workload must allow root.
func AsRootFor(uid, gid int, fn func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	defer func() {
		setFileIDs(0, 0) // a thread may always return to its real ids
		_ = unix.Capset(&header, &held[0])
	}()
	if !setFileIDs(uid, gid) {
		return api.Errorf(api.CodeUnsupported, "user: the sandbox doesn't have the ids %d:%d", uid, gid)
	}
	lent := held
	lent[0].Effective, lent[1].Effective = rootOverFiles, 0
	if err := unix.Capset(&header, &lent[0]); err != nil {
		return err
	}
	return fn()
}

// setFileIDs fails only for ids that aren't mapped, which root's and the user's always are.
func setFileIDs(uid, gid int) (ok bool) {
	if errors.Is(unix.Setfsgid(gid), unix.ENOSYS) {
		return setEffectiveIDs(uid, gid)
	}
	_ = unix.Setfsuid(uid)
	if uid == gid && (uid == 0 || uid == api.UserID) {
		return true
	}
	nowGID, _ := unix.SetfsgidRetGid(-1) // neither call reports a failure
	nowUID, _ := unix.SetfsuidRetUid(-1)
	return nowUID == uid && nowGID == gid
}

// setEffectiveIDs serves under gVisor, which has no ids for files alone. The calls are raw, since
// package unix would change every thread.
func setEffectiveIDs(uid, gid int) (ok bool) {
	set := func(call uintptr, id int) bool {
		const unchanged = ^uintptr(0)
		_, _, errno := unix.RawSyscall(call, unchanged, uintptr(id), unchanged)
		return errno == 0
	}
	return set(unix.SYS_SETRESUID, 0) && set(unix.SYS_SETRESGID, gid) && set(unix.SYS_SETRESUID, uid)
}
