package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/native/cgroup"
	"github.com/sandlot/sandlot/internal/testenv"
)

// checkDescriptors allows the server those that it had while it was unused.
func (c *campaign) checkDescriptors(connections *http.Transport, allowed []string) {
	c.expectNone("descriptors", func() []string {
		connections.CloseIdleConnections()
		return surplus(c.descriptors(), allowed)
	})
}

// dropPool restarts the server without its warm pool.
func (c *campaign) dropPool() {
	c.stop()
	file := c.args[slices.Index(c.args, "--config")+1]
	settings, _, _ := strings.Cut(string(value(os.ReadFile(file))(c.t)), "[pool]")
	must(c.t, os.WriteFile(file, []byte(settings), 0o644))
	c.start()
}

// checkLeaks looks for what is left of the sandboxes, all of which were deleted.
func (c *campaign) checkLeaks() {
	if left := c.list(""); len(left) > 0 {
		c.t.Errorf("sandboxes are left: %+v", left)
	}
	for entry, err := range c.Trash(c.t.Context()) {
		must(c.t, err)
		must(c.t, c.EraseVolume(c.t.Context(), entry.SandboxID))
	}
	for _, item := range value(c.GC(c.t.Context(), api.GCRequest{}))(c.t).Items {
		if c.count("left for gc:", item.Kind, item.Reason); item.Kind != api.GarbageCheckpoint || item.Error != "" { // as a fork's is, if a kill cuts that short
			c.t.Errorf("gc found %+v", item)
		}
	}
	c.expectNone("processes, mounts, cgroups or folders", func() []string {
		return slices.Concat(c.strayProcesses(), c.strayMounts(), c.strayCgroups(), c.strayFolders())
	})

	for range agentSlots {
		c.create(api.SandboxSettings{Bare: true})
	}
	expectProblem(c.t, c.request("POST", "/v1/sandboxes", "{}"), api.CodeExhausted, "slots")
	for _, sb := range c.list("") {
		must(c.t, c.Purge(c.t.Context(), sb.ID))
	}
	c.stop()
	testenv.Eventually(c.t, "the loop device is free", func() bool { return c.loopDevices() == 0 })
}

// expectNone waits until a list is empty.
func (s *server) expectNone(what string, list func() []string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); len(list()) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("%s are left: %q", what, list())
		}
	}
}

// surplus returns what got has more often than allowed does.
func surplus(got, allowed []string) []string {
	got = slices.Clone(got)
	for _, item := range allowed {
		if i := slices.Index(got, item); i >= 0 {
			got = slices.Delete(got, i, i+1)
		}
	}
	return got
}

func openFiles(pid string) (targets []string) {
	links, _ := filepath.Glob("/proc/" + pid + "/fd/*")
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil {
			targets = append(targets, target)
		}
	}
	return targets
}

var inodeNumber = regexp.MustCompile(`:\[\d+\]$`)

// descriptors lists what the server has open, but for its pool of connections to the database.
func (s *server) descriptors() (all []string) {
	for _, target := range openFiles(strconv.Itoa(s.process.Process.Pid)) {
		if !strings.Contains(target, "sandlot.db") {
			all = append(all, inodeNumber.ReplaceAllString(target, ""))
		}
	}
	return all
}

// strayProcesses lists the server's children, dead ones too, and the guests of earlier servers.
func (s *server) strayProcesses() (found []string) {
	for _, dir := range value(filepath.Glob("/proc/[0-9]*"))(s.t) {
		status, _ := os.ReadFile(dir + "/status")
		log, _ := os.Readlink(dir + "/fd/2")
		if strings.HasPrefix(log, s.Data+"/") || strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", s.process.Process.Pid)) {
			found = append(found, fmt.Sprintf("%s: %.60q", dir, status))
		}
	}
	return found
}

func (s *server) strayMounts() (found []string) {
	for line := range strings.Lines(string(value(os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", s.process.Process.Pid)))(s.t))) {
		if at := strings.Fields(line)[4]; strings.HasPrefix(at, s.Data+"/") && filepath.Base(at) != "pool" {
			found = append(found, at)
		}
	}
	return found
}

func (s *server) strayCgroups() (found []string) {
	installation := strings.TrimSpace(string(value(os.ReadFile(filepath.Join(s.Data, "installation")))(s.t)))
	for _, pattern := range value(cgroup.Discover())(s.t).Group("sandlot-" + installation + "-*").Dirs() {
		found = append(found, value(filepath.Glob(pattern))(s.t)...)
	}
	return found
}

func (s *server) strayFolders() (found []string) {
	for _, dir := range []string{"instances", "volumes", "checkpoints", "staging"} {
		found = append(found, value(filepath.Glob(filepath.Join(s.Data, dir, "*")))(s.t)...)
	}
	return found
}
