package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testenv"
)

// warm waits until the pool has n spares and the server no other instance than those in use, and returns the spares.
func (s *server) warm(n int, inUse ...string) (spares []string) {
	s.t.Helper()
	testenv.Eventually(s.t, "the pool is full", func() bool {
		spares = slices.DeleteFunc(s.instances(), func(id string) bool { return slices.Contains(inUse, id) })
		return len(spares) == n && strings.Contains(string(s.request("GET", "/metrics", "").Body), fmt.Sprintf("\nsandlot_warm_instances %d\n", n))
	})
	return spares
}

func TestAWarmInstanceServesOneSandboxOnce(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "[pool]\nsize = 2\n[limits]\nmax_running = 6\n"})
	spares := s.warm(2)

	first := value(s.Create(t.Context(), api.SandboxSettings{Env: map[string]string{"WHO": "first"}}))(t)
	if !slices.Contains(spares, first.InstanceID) {
		t.Fatalf("the sandbox has instance %s, and the pool had %v", first.InstanceID, spares)
	}
	s.expect(first.ID, "echo $WHO | tee mark /tmp/mark; sleep 600 >/dev/null 2>&1 &", "first")
	s.warm(2, first.InstanceID)
	if report := value(s.GC(t.Context(), api.GCRequest{}))(t); len(report.Items) > 0 {
		t.Errorf("gc took from the pool: %+v", report.Items)
	}

	value(s.Stop(t.Context(), first.ID, api.StopRequest{}))(t)
	made := make([]*api.Sandbox, 6) // which fill every slot, since a spare takes none
	var creates sync.WaitGroup
	for i := range made {
		creates.Go(func() {
			var err error
			if made[i], err = s.Create(t.Context(), api.SandboxSettings{}); err != nil {
				t.Error(err)
			}
		})
	}
	if creates.Wait(); t.Failed() {
		return
	}
	seen := []string{first.InstanceID}
	for _, sb := range made {
		if slices.Contains(seen, sb.InstanceID) {
			t.Errorf("instance %s served twice", sb.InstanceID)
		}
		seen = append(seen, sb.InstanceID)
		s.expect(sb.ID, "cat mark /tmp/mark 2>/dev/null; echo $WHO; echo used > mark", "")
	}
	expectProblem(t, s.request("POST", "/v1/sandboxes", "{}"), api.CodeExhausted, "slots")
	must(t, s.Purge(t.Context(), made[0].ID))
	s.expect(first.ID, "cat mark", "first")
}

func TestAWarmInstanceThatDiesIsReplaced(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "[pool]\nsize = 1\n"})
	dead := s.warm(1)[0]
	must(t, syscall.Kill(tested.guestPID(s, dead), syscall.SIGKILL))
	testenv.Eventually(t, "it is discarded", func() bool { return !slices.Contains(s.instances(), dead) })
	if spare, sb := s.warm(1)[0], s.show(s.create()); sb.InstanceID != spare {
		t.Errorf("the sandbox has instance %s, and the pool had %s", sb.InstanceID, spare)
	}
}

func TestASandboxThatAsksForAnotherInstanceStartsCold(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "[pool]\nsize = 1\n"})
	s.warm(1)
	parent := value(s.Create(t.Context(), api.SandboxSettings{Name: "taken"}))(t)
	s.expect(parent.ID, "echo kept > note", "")
	checkpoint := decode[api.Checkpoint](t, s.request("POST", "/v1/sandboxes/"+parent.ID+"/checkpoints", "{}"), http.StatusCreated)
	spares := s.warm(1, parent.InstanceID)

	expectProblem(t, s.request("POST", "/v1/sandboxes", `{"name": "taken"}`), api.CodeExists, "already called")
	used := []string{parent.InstanceID}
	for script, settings := range map[string]api.SandboxSettings{
		"test -z \"$(ls -A)\" && echo kept": {Bare: true},
		"cat note":                          {FromCheckpoint: checkpoint.ID},
	} {
		sb := value(s.Create(t.Context(), settings))(t)
		s.expect(sb.ID, script, "kept")
		used = append(used, sb.InstanceID)
	}
	if declares(t, canBeHardened) {
		used = append(used, value(s.Create(t.Context(), api.SandboxSettings{Hardened: true}))(t).InstanceID)
	}
	if left := s.warm(1, used...); !slices.Equal(left, spares) {
		t.Errorf("the pool had %v, and now has %v", spares, left)
	}
}

func TestARetriedCreateFindsTheSandboxThatTookASpare(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "[pool]\nsize = 1\n"})
	spares := s.warm(1)
	const body, key = `{"lifecycle": {"ready_command": "test -e go"}}`, "once"
	lost := make(chan struct{})
	go func() {
		defer close(lost)
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/v1/sandboxes", strings.NewReader(body))
		req.Header = http.Header{"Authorization": {"Bearer " + s.Token}, api.HeaderIdempotencyKey: {key}}
		if reply, err := http.DefaultClient.Do(req); err == nil {
			reply.Body.Close()
		}
	}()
	list := func() []api.Sandbox {
		return decode[api.Page[api.Sandbox]](t, s.request("GET", "/v1/sandboxes", ""), http.StatusOK).Items
	}
	testenv.Eventually(t, "the sandbox is recorded", func() bool { return len(list()) == 1 })
	s.kill()
	<-lost
	s.start()
	must(t, os.WriteFile(s.inWorkspace(list()[0].ID, "go"), nil, 0o644))

	sb := decode[api.Sandbox](t, s.request("POST", "/v1/sandboxes", body, api.HeaderIdempotencyKey, key), http.StatusCreated)
	if all := list(); len(all) != 1 || all[0].ID != sb.ID || sb.InstanceID != spares[0] {
		t.Errorf("the retry gave %s on instance %s, want the one on %s; all: %+v", sb.ID, sb.InstanceID, spares[0], all)
	}
}

func TestSparesEndWithTheirServer(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "[pool]\nsize = 2\n"})
	before := s.warm(2)
	s.kill()
	s.start()
	testenv.Eventually(t, "the killed server's spares are gone", func() bool {
		return !slices.ContainsFunc(s.instances(), func(id string) bool { return slices.Contains(before, id) })
	})
	s.warm(2)
	s.stop()
	if instances, volumes := s.instances(), tested.volumes(s); len(instances)+len(volumes) > 0 {
		t.Errorf("a server that was stopped left the instances %v and the volumes %v", instances, volumes)
	}
}

func TestThePoolFollowsTheDefaultImage(t *testing.T) {
	t.Parallel()
	needs(t, canTakeImages)
	s := newServer(t, options{settings: "[pool]\nsize = 1\n[images]\ndefault = \"note:1\"\nauto_pull = false\n"})
	var used []string
	create := func(note string) string {
		sb := value(s.Create(t.Context(), api.SandboxSettings{}))(t)
		s.expect(sb.ID, "cat /note", note)
		used = append(used, sb.InstanceID)
		return sb.InstanceID
	}
	var stale string
	for _, note := range []string{"first", "second"} {
		s.load(noteImage(t, note), "note:1")
		create(note)
		testenv.Eventually(t, "the spare of the earlier image is gone", func() bool { return !slices.Contains(s.instances(), stale) })
		if spares := s.warm(1, used...); create(note) != spares[0] {
			t.Errorf("the second sandbox of the %s image started cold", note)
		}
		stale = s.warm(1, used...)[0]
	}
}
