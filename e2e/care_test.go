package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

func (s *server) with(lifecycle api.Lifecycle) string {
	s.t.Helper()
	return s.create(api.SandboxSettings{Lifecycle: lifecycle})
}

// awaitState waits for a sandbox to reach a state by itself, for a reason that mentions cause.
func (s *server) awaitState(sandbox string, state api.State, cause string) {
	s.t.Helper()
	var sb api.Sandbox
	testenv.Eventually(s.t, "the sandbox is "+string(state), func() bool {
		sb = s.show(sandbox)
		return sb.State == state
	})
	if !strings.Contains(sb.Reason, cause) {
		s.t.Errorf("it is %s because %q, want %q", state, sb.Reason, cause)
	}
}

// outlast returns once a sandbox that begins to idle now has been paused for that, so that any
// other with the same limit has had its chance.
func (s *server) outlast(idleMS int64) {
	s.t.Helper()
	s.awaitState(s.with(api.Lifecycle{IdlePauseMS: &idleMS}), api.StatePaused, "idle")
}

func TestAnIdleSandboxIsPausedThenStoppedAndWakesOnUse(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.with(api.Lifecycle{IdlePauseMS: new(int64(300))})
	s.run(sb, api.CommandRequest{Command: "sleep 300", Kind: api.KindService})
	for _, want := range []string{"1", "2", "3"} {
		s.expect(sb, "echo >>/tmp/f; wc -l </tmp/f", want)
		s.awaitState(sb, api.StatePaused, "idle")
	}
	decode[api.Sandbox](t, s.request("PATCH", "/v1/sandboxes/"+sb, `{"lifecycle":{"idle_stop_ms":1500}}`), http.StatusOK)
	s.kill()
	s.start()
	s.awaitState(sb, api.StateOff, "idle")
	s.expect(sb, "ls /tmp", "")
}

func TestRunningWorkAndOpenCallsKeepASandboxAwake(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	const idleMS = 1000
	limit := api.Lifecycle{IdlePauseMS: new(int64(idleMS)), IdleStopMS: new(int64(idleMS))}
	working := s.with(limit)
	task := s.run(working, api.CommandRequest{Command: gate("go") + "; touch ok", Kind: api.KindMonitor})
	watched := s.with(limit)
	watcher := value(s.Watch(t.Context(), watched, "/workspace", client.WatchOptions{}))(t)
	instance := s.show(watched).InstanceID
	s.request("POST", "/v1/sandboxes/"+watched+"/mkdir", `{"path":"d"}`, api.HeaderIdempotencyKey, "a call that is over holds nothing")

	s.outlast(2 * idleMS)
	if a, b := s.show(working), s.show(watched); a.InstanceID != task.InstanceID || b.InstanceID != instance || a.State != api.StateRunning || b.State != api.StateRunning {
		t.Fatalf("in use, they became %+v and %+v", a, b)
	}
	s.openGate(working, "go")
	must(t, watcher.Close())
	s.awaitState(working, api.StateOff, "idle")
	s.awaitState(watched, api.StateOff, "idle")
	s.expect(working, "ls ok", "ok")
}

func TestOnRunEndRestsASandboxThatNobodyNeeds(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.put(chat, object{"sandbox_defaults": object{"lifecycle": object{"on_run_end": "pause"}}})
	claim := func(conversation string) string {
		return post[api.Run](s, "/v1/conversations/"+conversation+"/runs", object{"lease_ms": 600_000}, http.StatusCreated).ID
	}
	release := func(run string) { post[api.Run](s, "/v1/runs/"+run+"/release", nil, http.StatusOK) }
	sb := s.in("chat", "true").SandboxID
	stillRunning := func(why string) {
		t.Helper()
		if got := s.show(sb).State; got != api.StateRunning {
			t.Errorf("%s, it is %s", why, got)
		}
	}

	run, task := claim("chat"), s.task(sb, gate("go"))
	release(run)
	stillRunning("with a task")
	s.openGate(sb, "go")
	s.wait(task.ID)

	run, other := claim("chat"), claim("other")
	s.in("other", "true")
	release(run)
	stillRunning("in another conversation's run")
	question := post[api.Confirmation](s, "/v1/conversations/other/confirmations", nil, http.StatusCreated)
	s.awaitState(sb, api.StatePaused, "confirmation")

	post[api.Confirmation](s, "/v1/confirmations/"+question.ID+"/answer", nil, http.StatusOK)
	decode[api.Sandbox](t, s.request("PATCH", "/v1/sandboxes/"+sb, `{"lifecycle":{"on_run_end":"stop"}}`), http.StatusOK)
	s.in("other", "true")
	post[api.Run](s, "/v1/runs/"+other+"/renew", object{"lease_ms": 100}, http.StatusOK)
	s.awaitState(sb, api.StateOff, "run")
}

func TestAnEphemeralSandboxIsReapedWithoutHeartbeats(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "[limits]\nmax_running = 2"})
	session := api.SandboxSettings{Scope: api.Scope{Kind: api.ScopeSession, Key: "s"}}
	sb := s.create(session)
	first := s.sh(sb, "touch f")
	if l := s.show(sb).Lifecycle; !l.Ephemeral || l.HeartbeatIntervalMS != 300_000 || l.MaxLifetimeMS == 0 {
		t.Errorf("its lifecycle is %+v", l)
	}
	heartbeat := "/v1/sandboxes/" + sb + "/heartbeat"

	// Neither a pause nor the server's absence counts against it.
	s.act(sb, "pause", api.StatePaused)
	decode[api.Sandbox](t, s.request("PATCH", "/v1/sandboxes/"+sb, `{"lifecycle":{"heartbeat_interval_ms":700}}`), http.StatusOK)
	s.outlast(2500)
	s.act(sb, "resume", api.StateRunning)
	s.kill()
	time.Sleep(2500 * time.Millisecond) // the time itself is what must not count
	s.start()
	for began := time.Now(); time.Since(began) < 2500*time.Millisecond; time.Sleep(50 * time.Millisecond) {
		post[api.Sandbox](s, heartbeat, nil, http.StatusOK)
	}

	task := s.task(sb, "sleep 300")
	s.awaitState(sb, api.StateOff, "heartbeats")
	expectProblem(t, s.request("POST", heartbeat, ""), api.CodeConflict, "off")
	if s.hasVolume(sb) || task.InstanceID != first.InstanceID || s.resultOf(task).Status != api.StatusStopped {
		t.Errorf("its files remain, or its task gave %+v", s.resultOf(task))
	}
	if again := s.create(session); again != sb || s.sh(sb, "ls f").Stdout != "" || s.show(sb).InstanceID == first.InstanceID {
		t.Errorf("resuming gave %+v", s.show(again))
	}
}

func TestTheMaximumLifetimeEndsWhateverIsGoingOn(t *testing.T) {
	t.Parallel()
	limit := int64(3000)
	if !onNative() { // where a start takes seconds of it
		limit = 20_000
	}
	s := newServer(t, options{settings: fmt.Sprint("[limits]\nmax_lifetime_ms = ", limit)})
	expectProblem(t, s.request("POST", "/v1/sandboxes", fmt.Sprintf(`{"lifecycle":{"max_lifetime_ms":%d}}`, limit+1)), api.CodeInvalid, fmt.Sprint("caps it at ", limit))
	lasting, busy := s.create(), s.with(api.Lifecycle{Ephemeral: true})
	s.task(busy, "sleep 300")
	paused := s.with(api.Lifecycle{MaxLifetimeMS: limit - 500})
	s.expect(paused, "touch f", "")
	s.act(paused, "pause", api.StatePaused)
	hooked := post[api.Sandbox](s, "/v1/sandboxes?wait_ms=0", object{"lifecycle": object{"ephemeral": true}, "hooks": object{"start": "sleep 300"}}, http.StatusAccepted)
	s.kill()
	s.start()
	for _, sb := range []string{busy, paused, hooked.ID} {
		s.awaitState(sb, api.StateOff, "lifetime")
	}
	s.expect(paused, "ls f", "f")
	if got := s.show(lasting); got.State != api.StateRunning || got.ExpiresAt != nil {
		t.Errorf("one that asked for no limit is %+v", got)
	}
}

func TestWorkWaitsForTheReadyCommand(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	body := object{"scope": object{"kind": "session", "key": "s"}, "lifecycle": object{"ready_command": "echo >>tries; [ $(wc -l <tries) -ge 3 ]"}}
	s.expect(post[api.Sandbox](s, "/v1/sandboxes?wait_ms=0", body, http.StatusAccepted).ID, "wc -l <tries", "3")

	never := post[api.Sandbox](s, "/v1/sandboxes", object{"lifecycle": object{"ready_command": "exit 4", "ready_timeout_ms": 300}}, http.StatusCreated)
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+never.ID+"/commands", `{"command":"true"}`), api.CodeConflict, "ready_command failed")
}

func TestAJobsSandboxComesAndGoesAroundItsCommands(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	job := func(script string, status int) api.Command {
		return post[api.Command](s, "/v1/jobs/nightly/commands", object{
			"command": script, "background": map[int]string{200: "never", 202: "now"}[status],
			"sandbox_defaults": object{"env": object{"A": "1"}, "lifecycle": object{"idle_stop_ms": 200}},
		}, status)
	}
	broken := s.request("POST", "/v1/jobs/nightly/commands", `{"command":"true","sandbox_defaults":{"hooks":{"start":"exit 9"}}}`)
	expectProblem(t, broken, api.CodeConflict, "status 9")
	if strings.Contains(string(broken.Body), "restart") {
		t.Errorf("a job is told to restart: %s", broken.Body)
	}
	must(t, s.Delete(t.Context(), s.list("?scope=job&orphaned=true")[0].ID)) // it no longer has the key

	first := job("echo $A >f; "+gate("go")+"; cat f", http.StatusAccepted)
	if len(s.list("")) != 0 || len(s.list("?scope=job")) != 1 {
		t.Errorf("the lists are %+v and %+v", s.list(""), s.list("?scope=job"))
	}
	if second := job("touch /tmp/go", http.StatusOK); second.SandboxID != first.SandboxID {
		t.Error("a command beside the first got another sandbox")
	}
	testenv.Eventually(t, "it is gone", func() bool { return len(s.list("?scope=job")) == 0 })
	if s.hasVolume(first.SandboxID) || s.wait(first.ID).Stdout != "1\n" {
		t.Error("its files remain, or its output doesn't")
	}
	if third := job("ls f", http.StatusOK); third.Stdout != "" {
		t.Error("the next command found the last one's files")
	}
}

func TestAWholeWorkspaceIsStartedStoppedAndDestroyed(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{args: []string{"--stop-on-exit"}})
	member := s.member("member")
	theirs, ephemeral := member.create(), s.with(api.Lifecycle{Ephemeral: true})
	expectProblem(t, member.request("POST", "/v1/workspace/stop", ""), api.CodeForbidden, "admin")

	if batch := post[api.Batch](s, "/v1/workspace/stop", nil, http.StatusOK); len(batch.Items) != 2 || len(s.instances()) != 0 {
		t.Errorf("stop gave %+v", batch)
	}
	if post[api.Batch](s, "/v1/workspace/init", nil, http.StatusOK); s.show(theirs).State != api.StateRunning || s.show(ephemeral).State != api.StateOff {
		t.Errorf("after init they are %+v", s.list("?all=true"))
	}
	task := member.task(theirs, "sleep 300")
	if s.stop(); len(s.instances()) != 0 {
		t.Errorf("the server's exit left %v", s.instances())
	}
	if s.start(); s.show(theirs).State != api.StateOff || member.resultOf(task).Status != api.StatusStopped {
		t.Errorf("after it the sandbox is %+v, and the result %+v", s.show(theirs), member.resultOf(task))
	}
	if post[api.Batch](s, "/v1/workspace/destroy", nil, http.StatusOK); len(s.list("?all=true")) != 0 {
		t.Errorf("destroy left %+v", s.list("?all=true"))
	}
}

func TestAPauseThatWasAskedForSuspendsTheIdleStop(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	asked, dozing := s.create(), s.with(api.Lifecycle{IdlePauseMS: new(int64(100))})
	s.awaitState(dozing, api.StatePaused, "idle")
	for _, sb := range []string{asked, dozing} {
		s.act(sb, "pause", api.StatePaused)
		decode[api.Sandbox](t, s.request("PATCH", "/v1/sandboxes/"+sb, `{"lifecycle":{"idle_stop_ms":300}}`), http.StatusOK)
	}
	s.outlast(1000)
	if paused := s.list("?state=paused"); len(paused) != 3 {
		t.Errorf("they are %+v", s.list(""))
	}
	s.act(asked, "start", api.StateRunning)
	s.awaitState(asked, api.StateOff, "idle")
}

func TestInitReportsAStartThatFails(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create(api.SandboxSettings{Hooks: api.Hooks{Start: "[ $SANDLOT_OUTCOME = created ]"}})
	s.act(sb, "stop", api.StateOff)
	item := post[api.Batch](s, "/v1/workspace/init", nil, http.StatusOK).Items[0]
	if item.State != api.StateFailed || item.Error == nil || !strings.Contains(item.Error.Detail, "the start hook failed") {
		t.Errorf("init gave %+v", item)
	}
}

func TestAPatchAddsAndRemovesDeadlines(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	patch := func(sandbox string, l api.LifecyclePatch) *api.Sandbox {
		return value(s.Update(t.Context(), sandbox, api.SandboxPatch{Lifecycle: l}))(t)
	}
	sb := s.with(api.Lifecycle{MaxLifetimeMS: 3_600_000})
	const intervalMS = 500
	s.outlast(api.MissedHeartbeats * intervalMS)
	asked := time.Now()
	patch(sb, api.LifecyclePatch{HeartbeatIntervalMS: new(int64(intervalMS))})
	s.awaitState(sb, api.StateOff, "heartbeats")
	if after := time.Since(asked); after < api.MissedHeartbeats*intervalMS*time.Millisecond {
		t.Errorf("it was stopped after %v, for heartbeats from before they were asked for", after)
	}

	none := api.LifecyclePatch{MaxLifetimeMS: new(int64), HeartbeatIntervalMS: new(int64)}
	if l := patch(sb, none).Lifecycle; l.MaxLifetimeMS != 0 || l.HeartbeatIntervalMS != 0 {
		t.Errorf("its lifecycle is still %+v", l)
	}
	ephemeral := s.with(api.Lifecycle{Ephemeral: true, MaxLifetimeMS: 3_600_000, HeartbeatIntervalMS: 60_000})
	if l := patch(ephemeral, none).Lifecycle; l.MaxLifetimeMS != 86_400_000 || l.HeartbeatIntervalMS != api.DefaultHeartbeatIntervalMS {
		t.Errorf("an ephemeral sandbox has %+v, want the defaults", l)
	}
	expectProblem(t, s.request("PATCH", "/v1/sandboxes/"+ephemeral, `{"lifecycle":{"ephemeral":false}}`), api.CodeInvalid, "can't be changed")
}

func TestALoweredCapShortensALifetimeAndRefusesNoOtherPatch(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.with(api.Lifecycle{MaxLifetimeMS: 7_200_000})
	s.stop()
	s.rewriteSettings("[limits]\nmax_lifetime_ms = 3600000")
	s.start()
	if got := value(s.Update(t.Context(), sb, api.SandboxPatch{Name: new("renamed")}))(t); got.Lifecycle.MaxLifetimeMS != 3_600_000 {
		t.Errorf("its lifecycle is %+v", got.Lifecycle)
	}
	expectProblem(t, s.request("PATCH", "/v1/sandboxes/"+sb, `{"lifecycle":{"max_lifetime_ms":7200000}}`), api.CodeInvalid, "caps")
}
