package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

// act makes a lifecycle call that must leave the sandbox in a state.
func (s *server) act(sandbox, verb string, want api.State) api.Sandbox {
	s.t.Helper()
	sb := decode[api.Sandbox](s.t, s.request("POST", "/v1/sandboxes/"+sandbox+"/"+verb, ""), http.StatusOK)
	if sb.State != want {
		s.t.Fatalf("%s left the sandbox %s, want %s", verb, sb.State, want)
	}
	return sb
}

func TestOnlyTheVolumeSurvivesStopAndRestart(t *testing.T) {
	t.Parallel()
	forEachIdentity(t, func(t *testing.T, id identity) {
		s := newServer(t, options{identity: id})
		sb := decode[api.Sandbox](t, s.request("POST", "/v1/sandboxes", "{}"), http.StatusCreated)
		if sb.State != api.StateRunning || sb.Outcome != api.OutcomeCreated || sb.Image != tested.image || sb.Driver != tested.name {
			t.Fatalf("the new sandbox is %+v", sb)
		}
		for _, verb := range []string{"stop", "restart"} {
			first := s.sh(sb.ID, "echo a >f; echo b >~/f; echo c >/tmp/f; sleep 300 &")
			if off := s.act(sb.ID, verb, api.StateOff); off.InstanceID != "" || len(s.instances()) != 0 {
				t.Errorf("after %s an instance remains: %+v", verb, off)
			}
			s.act(sb.ID, verb, api.StateOff)
			second := s.sh(sb.ID, "cat f ~/f; ls /tmp; "+listSleeps)
			if second.Stdout != "a\nb\n" || second.InstanceID == first.InstanceID {
				t.Errorf("after %s: %+v", verb, second)
			}
		}
	})
}

func TestPauseHoldsProcessesAndUseResumesThem(t *testing.T) {
	t.Parallel()
	forEachIdentity(t, func(t *testing.T, id identity) {
		s := newServer(t, options{identity: id})
		sb := s.create()
		c := s.background(sb, api.CommandRequest{Command: "echo up; " + gate("go") + "; echo on"}, "up")
		instance := s.act(sb, "pause", api.StatePaused).InstanceID
		s.act(sb, "pause", api.StatePaused)
		s.act(sb, "resume", api.StateRunning)
		s.act(sb, "pause", api.StatePaused)
		s.openGate(sb, "go")
		if c = s.wait(c.ID); c.Stdout != "up\non\n" || s.act(sb, "start", api.StateRunning).InstanceID != instance {
			t.Errorf("after two pauses: %+v", c)
		}
		s.act(sb, "pause", api.StatePaused)
		s.act(sb, "stop", api.StateOff)
		expectProblem(t, s.request("POST", "/v1/sandboxes/"+sb+"/pause", ""), api.CodeConflict, "off")
	})
}

func TestStopLetsCommandsEndAndKeepsTheirOutput(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	c := s.background(sb, api.CommandRequest{Command: `trap 'seq 300000; exit 3' TERM; echo 0; sleep 300 & wait`}, "0")
	s.act(sb, "stop", api.StateOff)
	c = value(s.Command(t.Context(), c.ID))(t)
	if exitCode(c) != 3 || !c.Killed || c.Result != api.ResultReady || s.output(c.ID, api.Stdout) != numberedLines(0, 300000) {
		t.Errorf("the command has status %d, result %s and %d bytes", exitCode(c), c.Result, c.StdoutBytes)
	}
}

func TestConcurrentFirstUsesShareOneInstance(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	s.act(sb, "stop", api.StateOff)
	var instances sync.Map
	var using sync.WaitGroup
	for range 16 {
		using.Go(func() {
			c, err := s.Run(t.Context(), sb, api.CommandRequest{Command: "true"})
			if err != nil || exitCode(c) != 0 {
				t.Errorf("got %+v, %v", c, err)
				return
			}
			instances.Store(c.InstanceID, true)
		})
	}
	using.Wait()
	instances.Range(func(id, _ any) bool {
		if fmt.Sprint(s.instances()) != fmt.Sprintf("[%s]", id) {
			t.Errorf("a command ran in %s, and the instances are %v", id, s.instances())
		}
		return true
	})
}

func TestALateStopCannotReachTheNextInstance(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	stop := api.StopRequest{InstanceID: s.act(sb, "start", api.StateRunning).InstanceID}
	value(s.Stop(t.Context(), sb, stop))(t)
	s.act(sb, "start", api.StateRunning)
	if got := value(s.Stop(t.Context(), sb, stop))(t); got.State != api.StateRunning {
		t.Errorf("the late stop left it %s", got.State)
	}
}

func TestDeleteKeepsTheVolumeInTheTrashAndPurgeDoesNot(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "[retention]\ntrash_ms = 1"})
	deleted, purged := s.create(api.SandboxSettings{Name: "reused"}), s.create()
	kept, erased := s.sh(deleted, "seq 100000 | tee f"), s.sh(purged, "seq 100000 | tee f")
	must(t, s.Delete(t.Context(), deleted))
	must(t, s.Purge(t.Context(), purged))
	exists := func(path ...string) bool {
		_, err := os.Stat(filepath.Join(append([]string{s.Data}, path...)...))
		return err == nil
	}
	if s.onVolume(deleted, "f") == "" || s.hasVolume(purged) || exists("blobs", "logs", purged) {
		t.Error("want the deleted volume kept, and the purged one's volume and logs gone")
	}
	if s.output(kept.ID, api.Stdout) != numberedLines(1, 100000) {
		t.Error("a deleted sandbox's log isn't whole")
	}
	expectProblem(t, s.request("GET", "/v1/commands/"+erased.ID+"/output", ""), api.CodeNotFound, "erased")
	for _, call := range [][2]string{{"GET", ""}, {"DELETE", ""}, {"POST", "/start"}, {"GET", "/commands"}} {
		expectProblem(t, s.request(call[0], "/v1/sandboxes/"+deleted+call[1], ""), api.CodeNotFound, deleted)
	}
	s.expect(s.create(api.SandboxSettings{Name: "reused"}), "find . -type f", "./WORKSPACE.md")

	s.stop()
	s.start()
	testenv.Eventually(t, "the trash is emptied", func() bool { return !s.hasVolume(deleted) })
}

func TestSlotsAreLimitedAndFreed(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "[limits]\nmax_running = 2"})
	first, second := s.create(), s.create()
	expectProblem(t, s.request("POST", "/v1/sandboxes", "{}"), api.CodeExhausted, "max_running")
	s.act(first, "stop", api.StateOff)
	s.create()
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+first+"/commands", `{"command":"true"}`), api.CodeExhausted, "max_running")
	must(t, s.Delete(t.Context(), second))
	s.expect(first, "echo in", "in")
}

func TestAFailedStartSaysWhyAndRestartClearsIt(t *testing.T) {
	needs(t, canMountHost)
	t.Parallel()
	s := newServer(t)
	folder := filepath.Join(s.identity.tempDir(t), "project")
	must(t, os.Mkdir(folder, 0o755))
	sb := s.create(api.SandboxSettings{Mounts: []api.Mount{{Path: "/project", HostPath: folder}}})
	s.act(sb, "stop", api.StateOff)
	must(t, os.Remove(folder))

	expectProblem(t, s.request("POST", "/v1/sandboxes/"+sb+"/start", ""), api.CodeUnavailable, folder)
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+sb+"/commands", `{"command":"true"}`), api.CodeConflict, folder)
	if got := value(s.Sandbox(t.Context(), sb))(t); got.State != api.StateFailed || !strings.Contains(got.Reason, folder) || len(s.instances()) != 0 {
		t.Errorf("the sandbox is %+v", got)
	}
	must(t, os.Mkdir(folder, 0o755))
	s.act(sb, "restart", api.StateOff)
	s.expect(sb, "ls -d /project", "/project")
}

func TestALeasedSandboxGoesWithItsLastHolder(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	leased := api.SandboxSettings{Lifecycle: api.Lifecycle{LeaseMS: 3000}}
	held := s.create(leased)
	release := value(s.HoldLease(t.Context(), held))(t)
	awaitGone := func(sb string) {
		testenv.Eventually(t, "the sandbox is gone", func() bool { return s.request("GET", "/v1/sandboxes/"+sb, "").Status == http.StatusNotFound })
	}
	awaitGone(s.create(leased))
	s.expect(held, "echo held", "held")
	release()
	awaitGone(held)
}

func TestSandboxesAreNamedListedAndPatched(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	web := s.create(api.SandboxSettings{Name: "web", Env: map[string]string{"A": "1", "B": "2"}, Labels: map[string]string{"team": "a,b", "tier": "x"}})
	db := s.create(api.SandboxSettings{Labels: map[string]string{"team": "c"}})
	s.act(db, "stop", api.StateOff)
	s.expect("web", "echo $A$B", "12")
	s.expect(web[:10], "echo $A$B", "12")
	expectProblem(t, s.request("POST", "/v1/sandboxes", `{"name":"web"}`), api.CodeExists, "web")
	expectProblem(t, s.request("PATCH", "/v1/sandboxes/"+db, `{"name":"web"}`), api.CodeExists, "web")

	decode[api.Sandbox](t, s.request("PATCH", "/v1/sandboxes/web", `{"env":{"A":null,"C":"3"},"labels":{"tier":null}}`), http.StatusOK)
	s.act(web, "restart", api.StateOff)
	if c := s.run(web, api.CommandRequest{Command: "echo ${A-unset}$B$C", Env: map[string]string{"B": "own"}}); c.Stdout != "unsetown3\n" {
		t.Errorf("the variables are %q", c.Stdout)
	}
	for query, want := range map[string][]string{
		"": {db, web}, "state=off": {db}, "label=team": {db, web}, "label=team%3Da,b": {web}, "label=tier": nil, "label=team%3Dc&state=running": nil,
	} {
		var got []string
		for _, sb := range decode[api.Page[api.Sandbox]](t, s.request("GET", "/v1/sandboxes?"+query, ""), http.StatusOK).Items {
			got = append(got, sb.ID)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("?%s lists %v, want %v", query, got, want)
		}
	}
}

func TestAnAmbiguousPrefixIsRefused(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	for seen := map[byte]bool{}; ; {
		id := s.create()
		if seen[id[0]] {
			expectProblem(t, s.request("DELETE", "/v1/sandboxes/"+id[:1], ""), api.CodeAmbiguousSandbox, id)
			if left := value(client.Collect(s.Sandboxes(t.Context(), client.SandboxFilter{})))(t); len(left) != len(seen)+1 {
				t.Errorf("%d of %d sandboxes are left", len(left), len(seen)+1)
			}
			return
		}
		seen[id[0]] = true
	}
}
