package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testenv"
)

func (s *server) eventsOf(sandbox string, kind api.EventType) []api.Event {
	s.t.Helper()
	return get[api.Page[api.Event]](s, "/v1/events?sandbox="+sandbox+"&type="+string(kind)).Items
}

// onVolume reads a file of a sandbox's from outside, which also works while it waits in the trash.
func (s *server) onVolume(sandbox, name string) string {
	text, _ := os.ReadFile(s.inWorkspace(sandbox, name))
	return string(text)
}

func TestHooksRunInsideAtEachStartStopAndDestroy(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	hooks := api.Hooks{Start: "echo start $SANDLOT_OUTCOME >>log", Stop: "echo stop >>log; exit 1", Destroy: "echo destroy >>log"}
	for _, last := range []string{"start", "stop"} {
		sb := s.create(api.SandboxSettings{Hooks: hooks})
		s.act(sb, "pause", api.StatePaused)
		s.act(sb, "restart", api.StateOff)
		s.act(sb, "start", api.StateRunning)
		s.request("POST", "/v1/sandboxes/"+sb+"/"+last, "")
		must(t, s.Delete(t.Context(), sb))
		if got := s.onVolume(sb, "log"); got != "start created\nstop\nstart connected\nstop\ndestroy\n" {
			t.Errorf("deleted after a %s, its hooks wrote %q", last, got)
		}
		starts, failures := s.eventsOf(sb, "sandbox.running"), s.eventsOf(sb, api.EventHookFailed)
		if len(starts) != 2 || starts[0].Outcome != api.OutcomeCreated || starts[1].Outcome != api.OutcomeConnected || len(failures) != 2 {
			t.Fatalf("its events are %+v and %+v", starts, failures)
		}
		if c := s.wait(failures[0].CommandID); c.Hook != api.HookStop || exitCode(c) != 1 || len(s.inbox()) != 0 {
			t.Errorf("the failed hook's command is %+v", c)
		}
	}
}

func TestAStartHookThatFailsOrTakesTooLongFailsTheStart(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	slow := post[api.Sandbox](s, "/v1/sandboxes", api.SandboxSettings{Hooks: api.Hooks{Start: "sleep 300", TimeoutMS: 100}}, http.StatusCreated)
	flaky := post[api.Sandbox](s, "/v1/sandboxes", api.SandboxSettings{Hooks: api.Hooks{Start: "[ -e tried ] || { touch tried; echo no luck >&2; exit 3; }"}}, http.StatusCreated)
	if slow.State != api.StateFailed || !strings.Contains(slow.Reason, "timed out") || flaky.State != api.StateFailed ||
		flaky.Reason != "the start hook failed: it exited with status 3: no luck" || len(s.instances()) != 0 {
		t.Errorf("they are %+v and %+v", slow, flaky)
	}
	s.act(flaky.ID, "restart", api.StateOff)
	s.expect(flaky.ID, "echo up", "up")
}

func TestHooksThatHangBlockNeitherStopNorDelete(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "[limits]\nmax_running = 1"})
	const hang = "trap '' TERM; echo >>began; sleep 300"
	sb := post[api.Sandbox](s, "/v1/sandboxes?wait_ms=0", api.SandboxSettings{Hooks: api.Hooks{Start: hang, TimeoutMS: api.MaxHookTimeoutMS}}, http.StatusAccepted).ID
	testenv.Eventually(t, "the hook runs", func() bool { return s.onVolume(sb, "began") != "" })
	s.kill()
	s.start()
	s.request("DELETE", "/v1/sandboxes/"+sb+"?wait_ms=0", "")
	if r := s.request("DELETE", "/v1/sandboxes/"+sb, ""); r.Status != http.StatusNoContent && r.Status != http.StatusNotFound || s.onVolume(sb, "began") != "\n" {
		t.Errorf("the second delete got %d, and the hook wrote %q", r.Status, s.onVolume(sb, "began"))
	}

	sb = s.create(api.SandboxSettings{Hooks: api.Hooks{Stop: hang, Destroy: hang, TimeoutMS: 200}})
	s.act(sb, "stop", api.StateOff)
	must(t, s.Delete(t.Context(), sb))
	if failures := s.eventsOf(sb, api.EventHookFailed); len(failures) != 2 || fmt.Sprint(failures[0].Hook, " ", failures[1].Hook) != "stop destroy" {
		t.Errorf("the failures are %+v", failures)
	}
}

func TestAFailedSandboxStillRunsItsDestroyHook(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create(api.SandboxSettings{Hooks: api.Hooks{Start: "[ $SANDLOT_OUTCOME = created ]", Destroy: "echo destroy >>log"}})
	s.act(sb, "stop", api.StateOff)
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+sb+"/start", ""), api.CodeUnavailable, "the start hook failed")
	if must(t, s.Delete(t.Context(), sb)); s.onVolume(sb, "log") != "destroy\n" {
		t.Errorf("the hook wrote %q", s.onVolume(sb, "log"))
	}
}
