package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/native/cgroup"
	"github.com/sandlot/sandlot/internal/testenv"
)

// reboot leaves what a reboot does: files, but no process, cgroup or loop device. Each guest's pid
// and start time, under the old boot's id, are now those of the heir.
func (s *server) reboot(heir int) {
	s.kill()
	stat := strings.Fields(string(value(os.ReadFile(fmt.Sprintf("/proc/%d/stat", heir)))(s.t)))
	for _, id := range s.instances() {
		if guest, alive := s.guestOf(id); alive {
			must(s.t, guest.Kill())
		}
		dir := filepath.Join(s.Data, "instances", id)
		must(s.t, cgroup.Remove(s.t.Context(), strings.Fields(string(value(os.ReadFile(filepath.Join(dir, "cgroups")))(s.t)))))
		must(s.t, os.WriteFile(filepath.Join(dir, "guest"), fmt.Appendln(nil, "an-earlier-boot", heir, stat[21]), 0o600))
	}
	testenv.Eventually(s.t, "the loop device is free", func() bool { return s.loopDevices() == 0 })
	s.start()
}

func TestAfterARebootVolumesAreWholeStatesAreTrueAndTasksAreLostOnce(t *testing.T) {
	onlyOn(t, "native")
	forEachVolumeKind(t, "", func(t *testing.T, s *server) {
		heir := exec.CommandContext(t.Context(), "sleep", "300")
		must(t, heir.Start())
		t.Cleanup(func() { _ = heir.Wait() })

		const sum = "sha256sum big ~/note"
		sums, tasks := map[string]string{}, map[string]*api.Command{}
		for _, name := range []string{"running", "paused", "stopping", "deleted", "off"} {
			s.create(api.SandboxSettings{Name: name})
			sums[name] = strings.TrimSpace(s.sh(name, "head -c 2M /dev/urandom >big; echo "+name+" >~/note; "+sum).Stdout)
			if name != "off" {
				tasks[name] = s.background(name, api.CommandRequest{Command: "echo ran >>runs; echo partial; sleep 300"}, "partial")
			}
		}
		finished := s.wait(s.task("running", "echo whole").ID)
		kept := s.checkpoint("running", "kept")
		s.act("paused", "pause", api.StatePaused)
		s.act("off", "stop", api.StateOff)
		for _, name := range []string{"stopping", "deleted"} { // so that they can't get far
			must(t, syscall.Kill(s.guestPID(name), syscall.SIGSTOP))
		}
		post[api.Sandbox](s, "/v1/sandboxes/stopping/stop?wait_ms=0", nil, http.StatusAccepted)
		decode[api.Sandbox](t, s.request("DELETE", "/v1/sandboxes/deleted?wait_ms=0", ""), http.StatusAccepted)
		post[api.Sandbox](s, "/v1/sandboxes?wait_ms=0", api.SandboxSettings{Name: "starting", Hooks: api.Hooks{Start: "mkdir begun && sleep 300; true"}}, http.StatusAccepted)
		testenv.Eventually(t, "the start hook runs", func() bool {
			return strings.Contains(string(s.request("GET", "/v1/sandboxes/starting/commands", "").Body), `"running"`)
		})

		s.reboot(heir.Process.Pid)
		testenv.Eventually(t, "the states are true", func() bool {
			return len(s.list("")) == 5 && len(s.list("?state=off")) == 4 && len(s.list("?state=running")) == 1 && len(s.instances()) == 1
		})
		for _, name := range []string{"running", "paused"} {
			if sb := value(s.Sandbox(t.Context(), name))(t); !strings.Contains(sb.Reason, "unexpectedly") {
				t.Errorf("the one that was %s has the reason %q", name, sb.Reason)
			}
		}
		s.reboot(heir.Process.Pid) // which must report nothing again
		for name, task := range tasks {
			if r := s.resultOf(task); r.Status != api.StatusLost || r.ExitCode != nil || s.output(task.ID, api.Stdout) != "partial\n" {
				t.Errorf("the task of the one that was %s gave %+v", name, r)
			}
		}
		if r := s.resultOf(finished); r.Status != api.StatusSucceeded || r.Incomplete || len(s.inbox()) != len(tasks)+1 {
			t.Errorf("the results are %+v", s.inbox())
		}
		for _, name := range []string{"running", "paused", "stopping"} {
			s.expect(name, sum+"; cat runs", sums[name]+"\nran")
		}
		s.expect("off", sum, sums["off"])
		s.expect(s.fork("running", api.ForkRequest{Checkpoint: kept.ID}).ID, sum, sums["running"])
		if stat := string(value(os.ReadFile("/proc/" + strconv.Itoa(heir.Process.Pid) + "/stat"))(t)); strings.Fields(stat)[2] == "Z" {
			t.Error("the process that inherited the guests' pid was killed")
		}
	})
}
