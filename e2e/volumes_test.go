package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

// onBtrfs is the settings of a server that, unlike most in these tests, keeps its volumes as root's would.
const onBtrfs = "[volumes]\nkind = \"btrfs\"\n"

func requireBtrfs(t *testing.T) {
	t.Helper()
	onlyOn(t, "native")
	if os.Geteuid() != 0 {
		t.Skip("only root has btrfs volumes")
	}
	if report, _ := hostReport(); !strings.Contains(string(report), "btrfs subvolumes") {
		testenv.Missing(t, "this machine can't keep volumes on btrfs:\n%s", report)
	}
}

// loopDevices counts those that show a file of the server's.
func (s *server) loopDevices() (n int) {
	for _, path := range value(filepath.Glob("/sys/block/loop*/loop/backing_file"))(s.t) {
		if file, _ := os.ReadFile(path); strings.HasPrefix(string(file), s.Data+"/") {
			n++
		}
	}
	return n
}

func TestAFullVolumeHarmsNobodyAndCanBeEmptied(t *testing.T) {
	t.Parallel()
	requireBtrfs(t)
	s := newServer(t, options{settings: onBtrfs})
	neighbour := s.create()
	for _, persist := range []api.Persist{api.PersistVolume, api.PersistEverything} {
		sb := s.create(api.SandboxSettings{Resources: api.Resources{DiskMB: 8}, Persist: persist})
		const overflow = `head -c 12M /dev/zero 2>&1 >big | grep -o 'quota exceeded'`
		s.expect(sb, overflow, "quota exceeded")
		if err := s.WriteFile(t.Context(), sb, "more", make([]byte, 1<<20)); api.CodeOf(err) != api.CodeNoSpace {
			t.Errorf("an upload to a full volume gave %v", err)
		}
		s.expect(neighbour, `head -c 12M /dev/zero >big && echo fine`, "fine")

		s.sh(sb, `for i in $(seq 300); do echo >crumb$i || break; done`)
		value(s.Stop(t.Context(), sb, api.StopRequest{}))(t)
		s.expect(sb, `rm big && head -c 4M /dev/zero >small && `+overflow, "quota exceeded")
		value(s.CreateCheckpoint(t.Context(), sb, api.CheckpointRequest{}))(t)
		s.expect(sb, `rm big small && head -c 4M /dev/zero >small && `+overflow, "quota exceeded")
		s.expect(value(s.Fork(t.Context(), sb, api.ForkRequest{}))(t)[0].ID, overflow, "quota exceeded")
	}
}

func TestAPoolOutlivesItsServerButNotItsInstances(t *testing.T) {
	t.Parallel()
	requireBtrfs(t)
	s := newServer(t, options{settings: onBtrfs})
	sb := s.create()
	s.expect(sb, `echo kept >f`, "")
	s.kill()
	s.start()
	s.expect(value(s.Fork(t.Context(), sb, api.ForkRequest{}))(t)[0].ID, `cat f`, "kept")
	if n := s.loopDevices(); n != 1 {
		t.Errorf("the pool has %d loop devices", n)
	}

	for other, err := range s.Sandboxes(t.Context(), client.SandboxFilter{}) {
		must(t, err)
		value(s.Stop(t.Context(), other.ID, api.StopRequest{}))(t)
	}
	s.kill()
	testenv.Eventually(t, "the loop device is free", func() bool { return s.loopDevices() == 0 })
	s.start()
	s.expect(sb, `cat f`, "kept")
}
