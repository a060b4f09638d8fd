package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

func (s *server) usage(sandbox string) api.Usage {
	s.t.Helper()
	return *value(s.Sandbox(s.t.Context(), sandbox))(s.t).Usage
}

func TestUsageFollowsTheWorkload(t *testing.T) {
	t.Parallel()
	forEachIdentity(t, func(t *testing.T, id identity) {
		s := newServer(t, options{identity: id})
		sb := s.create()
		s.expect(sb, `mkfifo /tmp/ready
			(held=$(head -c 40M /dev/zero | tr '\0' x); echo > /tmp/ready; while :; do :; done) &
			echo $! > /tmp/pid; cat /tmp/ready`, "")

		first := s.usage(sb)
		if !first.Stale && (first.MemoryMB < 35 || first.MemoryMB > 200 || first.CPUPercent <= 0 || first.CPUPercent > 150) {
			t.Errorf("the first reading of a busy loop that holds 40 MiB is %+v", first)
		}
		value(s.Pause(t.Context(), sb))(t)
		testenv.Eventually(t, "the paused sandbox shows its memory and no processor use", func() bool {
			u := s.usage(sb)
			return !u.Stale && u.MemoryMB >= 35 && u.CPUPercent == 0
		})
		s.expect(sb, "kill $(cat /tmp/pid)", "")
		testenv.Eventually(t, "the sandbox shows as idle", func() bool {
			u := s.usage(sb)
			return !u.Stale && u.MemoryMB < 10 && u.CPUPercent == 0
		})
	})
}

func TestDiskUsageCountsTheVolumeAndOutlivesTheInstance(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	var settings api.SandboxSettings
	outside := "/tmp/d"
	if declares(t, canMountHost) {
		settings.Mounts, outside = []api.Mount{{Path: "/workspace/host", HostPath: s.identity.tempDir(t)}}, "host/d"
	}
	sb := s.create(settings)
	s.expect(sb, "fill() { head -c $1 /dev/urandom > $2; }; fill 3M a && ln a b && fill 2M ~/c && fill 4M "+outside+" && fill 4M /tmp/e && truncate -s 1G sparse", "")
	testenv.Eventually(t, "the volume shows as 5 MiB", func() bool { return int(s.usage(sb).DiskMB) == 5 })

	s.expect(sb, "head -c 2M /dev/urandom > last", "")
	value(s.Stop(t.Context(), sb, api.StopRequest{}))(t)
	s.stop()
	s.start()
	if u := s.usage(sb); int(u.DiskMB) != 7 || u.MemoryMB != 0 || u.Stale {
		t.Errorf("the stopped sandbox shows %+v, want only its 7 MiB of disk", u)
	}
}

func TestReadingUsageIsNoUse(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	created := value(s.Create(t.Context(), api.SandboxSettings{Lifecycle: api.Lifecycle{IdlePauseMS: new(int64(1000))}}))(t)
	if created.Usage != nil {
		t.Errorf("a create measured %+v", created.Usage)
	}
	read := func() *api.Sandbox { return value(s.Sandbox(t.Context(), created.ID))(t) }
	testenv.Eventually(t, "the sandbox pauses although it is being read", func() bool { return read().State == api.StatePaused })
	read()
	if sb := read(); sb.State != api.StatePaused || sb.LastActiveAt != nil || sb.Step != 0 {
		t.Errorf("after readings the sandbox is %+v", sb)
	}
}

func TestHungGuestsDoNotStallAList(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	healthy := s.create()
	for range 6 {
		guest := s.guestPID(s.create())
		must(t, syscall.Kill(guest, syscall.SIGSTOP))
		t.Cleanup(func() { _ = syscall.Kill(guest, syscall.SIGCONT) })
	}
	testenv.Eventually(t, "only the hung sandboxes show as stale", func() bool {
		began := time.Now()
		all := value(client.Collect(s.Sandboxes(t.Context(), client.SandboxFilter{All: true})))(t)
		if took := time.Since(began); took > 5*time.Second {
			t.Fatalf("the list took %v", took)
		}
		right := len(all) == 7
		for _, sb := range all {
			right = right && sb.Usage.Stale == (sb.ID != healthy)
		}
		return right
	})
}

func TestTheCommandLineShowsUsage(t *testing.T) {
	d := newDesk(t)
	d.ok("create", "--name", "box")
	d.ok("exec", "box", "--", "sh", "-c", "head -c 3M /dev/urandom > file")
	testenv.Eventually(t, "ls shows the file's size", func() bool { return strings.Contains(d.ok("ls"), "3.0 MiB") })
	if record := d.ok("inspect", "box"); !strings.Contains(record, `"cpu_percent"`) {
		t.Errorf("inspect printed %s", record)
	}
}

func TestMetricsCountWhatTheServerDid(t *testing.T) {
	withoutTwin(t)
	t.Parallel()
	s := newServer(t, options{settings: "[limits]\nmax_running = 7"})
	sb := s.create()
	value(s.Stop(t.Context(), s.create(), api.StopRequest{}))(t)
	s.sh(sb, "true")
	s.run(sb, api.CommandRequest{Command: "exit 1", Background: api.BackgroundNow})
	s.run(sb, api.CommandRequest{Command: "sleep infinity", Background: api.BackgroundNow})
	s.request("GET", "/v1/sandboxes/nobodys", "")
	s.request("GET", "/nowhere", "")

	var text string
	testenv.Eventually(t, "the failed task is counted", func() bool {
		text = string(s.request("GET", "/metrics", "").Body)
		return strings.Contains(text, `sandlot_tasks_finished_total{status="failed"} 1`) && strings.Contains(text, "sandlot_results_undelivered 1")
	})
	for _, want := range []string{
		`sandlot_sandboxes{state="running"} 1`, `sandlot_sandboxes{state="off"} 1`, `sandlot_sandboxes{state="failed"} 0`,
		"sandlot_slots 7", "sandlot_slots_used 1", "sandlot_commands_running 1", "sandlot_tasks_running 1",
		`sandlot_commands_finished_total{status="succeeded"} 1`, `sandlot_tasks_finished_total{status="succeeded"} 0`,
		`sandlot_requests_total{code="404",operation="getSandbox"} 1`, `sandlot_requests_total{code="404",operation="none"} 1`,
		`sandlot_request_duration_seconds_count{operation="createSandbox"} 2`,
		`sandlot_sandbox_start_duration_seconds_count{outcome="running"} 2`,
		"# TYPE go_goroutines gauge", "# TYPE process_open_fds gauge",
	} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
	for _, unbounded := range []string{sb, "nobodys", "nowhere"} {
		if strings.Contains(text, unbounded) {
			t.Errorf("%q has become a label", unbounded)
		}
	}
}

func TestMetricsNeedATokenUnlessTheyAreOpened(t *testing.T) {
	t.Parallel()
	anonymous := func(s *server) response { return s.request("GET", "/metrics", "", "Authorization", "") }
	expectProblem(t, anonymous(newServer(t)), api.CodeUnauthenticated, "token")
	if r := anonymous(newServer(t, options{settings: "[metrics]\nopen = true"})); r.Status != http.StatusOK || !strings.Contains(string(r.Body), "sandlot_slots") {
		t.Errorf("open metrics gave %d %.200s", r.Status, r.Body)
	}
}
