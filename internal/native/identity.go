package native

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/native/boot"
)

// The host's ids that a privileged server gives to sandboxes. They lie above the ranges that
// systemd and the shadow tools hand out.
const (
	firstHostID = 2_000_000_000
	hostIDCount = 65536
)

// identity decides who a sandbox is on the host.
//
// As root, it gets a range of unprivileged ids, and idmapped mounts let its files keep on disk
// the ids that are seen inside. As an ordinary user, it gets the user's one id, seen as 1000.
type identity struct {
	privileged bool
	program    *os.File
	// volumeMap is the user namespace that maps volumes; nil if their file system can't be
	// idmapped, in which case they hold the host's ids.
	volumeMap *os.File

	mu        sync.Mutex
	ownerMaps map[[2]uint32]*os.File // for host folders, by their owner and group
}

func newIdentity(program *os.File, volumes string) *identity {
	id := &identity{privileged: os.Geteuid() == 0 && ownsHostIDs(), program: program, ownerMaps: map[[2]uint32]*os.File{}}
	if !id.privileged {
		return id
	}
	userns, err := id.newUserNamespace(wholeRange(), wholeRange())
	if err != nil {
		return id // a start will fail for the same reason, and say so
	}
	probe, err := detach(volumes, userns)
	if err != nil {
		userns.Close()
		return id
	}
	probe.Close()
	id.volumeMap = userns
	return id
}

// ownsHostIDs is false for the root of a container that has only a few ids itself.
func ownsHostIDs() bool {
	mappings, err := os.Open("/proc/self/uid_map")
	if err != nil {
		return true // no user namespaces at all, which a start will report
	}
	defer mappings.Close()
	for {
		var first, outside, count int64
		if _, err := fmt.Fscan(mappings, &first, &outside, &count); err != nil {
			return false
		}
		if first <= firstHostID && firstHostID+hostIDCount <= first+count {
			return true
		}
	}
}

func wholeRange() []syscall.SysProcIDMap {
	return []syscall.SysProcIDMap{{ContainerID: 0, HostID: firstHostID, Size: hostIDCount}}
}

func one(inside, outside int) []syscall.SysProcIDMap {
	return []syscall.SysProcIDMap{{ContainerID: inside, HostID: outside, Size: 1}}
}

// capabilities returns those that a guest keeps across its exec. They count only in its namespaces.
func (id *identity) capabilities(spec driver.Spec) (kept []uintptr) {
	if id.privileged {
		for capability := range uintptr(unix.CAP_CHECKPOINT_RESTORE + 1) { // the last that Linux 5.12 has
			kept = append(kept, capability)
		}
		return kept
	}
	kept = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_RESOURCE, unix.CAP_SETPCAP, unix.CAP_SYS_PTRACE}
	if overlaid(spec) { // which works in a folder of mode 0, with the rights of whoever mounted it
		kept = append(kept, unix.CAP_DAC_OVERRIDE)
	}
	return kept
}

// mapIDs gives ids to the user namespace of a guest that is waiting for its layout.
func (id *identity) mapIDs(pid int, spec driver.Spec) error {
	write := func(file, format string, args ...any) error {
		return os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, file), fmt.Appendf(nil, format, args...), 0)
	}
	if id.privileged {
		return cmp.Or(write("uid_map", "0 %d %d", firstHostID, hostIDCount), write("gid_map", "0 %d %d", firstHostID, hostIDCount))
	}
	inside := api.UserID
	if spec.RootOnly { // an image's steps expect root
		inside = 0
	}
	return cmp.Or(write("uid_map", "%d %d 1", inside, os.Geteuid()), write("setgroups", "deny"), write("gid_map", "%d %d 1", inside, os.Getegid()))
}

// guestOwner is the guest's id on the host, or -1 if that is the server's.
func (id *identity) guestOwner() int {
	if id.privileged {
		return firstHostID
	}
	return -1
}

// volumeOwner is the id on disk of the sandbox user's files, or -1 if that is the server's.
func (id *identity) volumeOwner() int {
	switch {
	case !id.privileged:
		return -1
	case id.volumeMap != nil:
		return api.UserID
	default:
		return firstHostID + api.UserID
	}
}

// source prepares a tree of the host for the guest, idmapped if userns isn't nil.
func (id *identity) source(path string, userns *os.File, files *boot.Files) (boot.Source, error) {
	if !id.privileged {
		return boot.Source{Path: path}, nil
	}
	tree, err := detach(path, userns)
	if err != nil {
		return boot.Source{}, err
	}
	return boot.Source{Tree: files.Add(tree)}, nil
}

// ownedSource is source for a folder whose owner the sandbox's user stands in for.
func (id *identity) ownedSource(path string, files *boot.Files) (boot.Source, error) {
	if !id.privileged {
		return id.source(path, nil, files)
	}
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return boot.Source{}, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	userns, err := id.ownerMap(stat.Uid, stat.Gid)
	if err != nil {
		return boot.Source{}, err
	}
	source, err := id.source(path, userns, files)
	if errors.Is(err, unix.EINVAL) {
		err = fmt.Errorf("the file system of %s has no idmapped mounts; copy the folder in, or run the server as its owner", path)
	}
	return source, err
}

func (id *identity) ownerMap(uid, gid uint32) (userns *os.File, err error) {
	id.mu.Lock()
	defer id.mu.Unlock()
	key := [2]uint32{uid, gid}
	if userns = id.ownerMaps[key]; userns == nil {
		const user = firstHostID + api.UserID
		if userns, err = id.newUserNamespace(one(int(uid), user), one(int(gid), user)); err == nil {
			id.ownerMaps[key] = userns
		}
	}
	return userns, err
}

// newUserNamespace needs a process for a moment, since only a process can make one.
func (id *identity) newUserNamespace(uids, gids []syscall.SysProcIDMap) (*os.File, error) {
	input, release, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	defer release.Close()
	sys := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: uids, GidMappings: gids}
	pid, err := execProgram(boot.HoldArg, sys, input, input, input, id.program)
	if err != nil {
		return nil, fmt.Errorf("making a user namespace: %w", err)
	}
	defer func() {
		_ = unix.Kill(pid, unix.SIGKILL)
		_, _ = unix.Wait4(pid, nil, 0, nil)
	}()
	return os.Open(fmt.Sprintf("/proc/%d/ns/user", pid))
}

// detach returns a private copy of the tree at path: what is mounted on it never reaches the host.
func detach(path string, userns *os.File) (*os.File, error) {
	tree, err := boot.CloneTree(unix.AT_FDCWD, path)
	if err != nil {
		return nil, err
	}
	attr := unix.MountAttr{Propagation: unix.MS_PRIVATE}
	if userns != nil {
		attr.Attr_set, attr.Userns_fd = unix.MOUNT_ATTR_IDMAP, uint64(userns.Fd())
	}
	if err := boot.SetAttributes(tree, attr); err != nil {
		tree.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tree, nil
}

func (id *identity) close() error {
	var errs []error
	if id.volumeMap != nil {
		errs = append(errs, id.volumeMap.Close())
	}
	for _, userns := range id.ownerMaps {
		errs = append(errs, userns.Close())
	}
	return errors.Join(errs...)
}
