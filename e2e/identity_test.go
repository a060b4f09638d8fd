package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/native/cgroup"
)

// ordinaryID is a user that the machine needn't know.
const ordinaryID = 54321

// identity is who a server runs as. The zero value is whoever runs the tests.
type identity struct {
	ordinary  bool // ordinaryID, which only root can become
	delegated bool // in cgroups that belong to it
	// powerless is oneself, seen as ordinaryID and with no capability. It is how root tries the
	// rootless paths that need a device which only root may open on this machine.
	powerless bool
}

// forEachIdentity runs a test as root and as an ordinary user, with and without delegated
// cgroups. Without root it can only be the user that it is. Only the native driver depends on that.
func forEachIdentity(t *testing.T, test func(*testing.T, identity)) {
	identities := map[string]identity{"as oneself": {}}
	if os.Geteuid() == 0 && onNative() {
		identities = map[string]identity{"root": {}, "user": {ordinary: true}, "user with cgroups": {ordinary: true, delegated: true}}
	}
	for name, id := range identities {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, id)
		})
	}
}

// tempDir returns a folder that belongs to the identity.
func (id identity) tempDir(t testing.TB) string {
	dir := value(os.MkdirTemp(scratch, ""))(t)
	t.Cleanup(func() { os.RemoveAll(dir) })
	id.own(t, dir)
	return dir
}

// own gives a tree to the identity.
func (id identity) own(t testing.TB, root string) {
	if id.ordinary {
		must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, ordinaryID, ordinaryID) }))
	}
}

// launch starts a program as the identity, and returns the cgroups that it made for it.
func (id identity) launch(t testing.TB, cmd *exec.Cmd) (cgroups []string) {
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	if id.ordinary {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: ordinaryID, Gid: ordinaryID}
	}
	if id.powerless {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: ordinaryID, HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: ordinaryID, HostID: os.Getegid(), Size: 1}}
	}
	if !id.delegated {
		must(t, cmd.Start())
		return nil
	}
	// A shell holds the program back until it is in its cgroups.
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `read _; exec "$@"`, "sh"}, cmd.Args...)
	gate := value(cmd.StdinPipe())(t)
	defer gate.Close()
	must(t, cmd.Start())
	dirs := value(cgroup.Discover())(t).Group("sandlot-test-" + ident.New()).Dirs()
	for _, dir := range dirs {
		must(t, os.Mkdir(dir, 0o755))
		id.own(t, dir)
		must(t, os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte(strconv.Itoa(cmd.Process.Pid)), 0))
	}
	return dirs
}
