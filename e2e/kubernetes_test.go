package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/kube"
	"github.com/sandlot/sandlot/internal/kube/cluster"
	"github.com/sandlot/sandlot/internal/kube/kubetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

// kubectl acts as the cluster's admin, in the sandboxes' namespace.
func (s *server) kubectl(input string, args ...string) string {
	s.t.Helper()
	return kubetest.Pipe(s.t, input, append([]string{"kubectl", "--namespace", kubeSettings(s.t).Namespace}, args...)...)
}

// awaitReason waits until a sandbox is in a state, with a reason that mentions the cause.
func (s *server) awaitReason(sandbox string, state api.State, cause string) {
	s.t.Helper()
	var sb *api.Sandbox
	defer func() {
		if s.t.Failed() && sb != nil {
			s.t.Logf("it is %s, with the reason %q", sb.State, sb.Reason)
		}
	}()
	testenv.Eventually(s.t, "the sandbox is "+string(state)+" because "+cause, func() bool {
		time.Sleep(200 * time.Millisecond) // the cluster needs the processor more
		sb = value(s.Sandbox(s.t.Context(), sandbox))(s.t)
		return sb.State == state && strings.Contains(sb.Reason, cause)
	})
}

// beginCreate returns the id of a sandbox that is starting.
func (s *server) beginCreate(settings string) string {
	return decode[api.Sandbox](s.t, s.request("POST", "/v1/sandboxes?wait_ms=0", settings), 202).ID
}

func TestKubernetesTellsWhyAPodHasGone(t *testing.T) {
	onlyOn(t, kube.Name)
	t.Parallel()
	evict := func(s *server, pod string) {
		s.kubectl(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+pod+`"}}`,
			"create", "--filename=-", "--raw", "/api/v1/namespaces/"+kubeSettings(s.t).Namespace+"/pods/"+pod+"/eviction")
	}
	for name, c := range map[string]struct {
		happen func(s *server, pod string)
		reason string
	}{
		"Evicted": {evict, "its Pod was evicted"},
		"EvictedWhileTheServerIsDown": {func(s *server, pod string) {
			s.kill()
			evict(s, pod)
			s.kubectl("", "wait", "--for=jsonpath={.status.phase}=Failed", "--timeout=1m", "pod/"+pod)
			s.start()
		}, "its Pod was evicted"},
		"DeletedByForce": {func(s *server, pod string) { s.kubectl("", "delete", "--force", "--wait=false", "pod/"+pod) }, "its Pod was deleted"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			id := s.create()
			s.expect(id, "echo kept >f", "")
			task := s.run(id, api.CommandRequest{Command: "sleep 300", Background: api.BackgroundNow})
			c.happen(s, "sandlot-"+id)
			s.awaitReason(id, api.StateOff, c.reason)
			if lost := decode[api.Command](t, s.request("GET", "/v1/commands/"+task.ID+"?wait_ms=60000", ""), 200); lost.State == api.CommandRunning {
				t.Errorf("the task is still %s", lost.State)
			}
			s.expect(id, "cat f", "kept")
		})
	}
}

func TestKubernetesEvictsAPodThatFillsItsNode(t *testing.T) {
	onlyOn(t, kube.Name)
	t.Parallel()
	s := newServer(t)
	s.changeSetting("scratch_mb = 10240", "scratch_mb = 128")
	id := s.create()
	s.run(id, api.CommandRequest{Command: "fallocate -l 200M /tmp/big", Background: api.BackgroundNow})
	s.awaitReason(id, api.StateOff, "its Pod was evicted: Pod ephemeral local storage usage exceeds")
}

// changeSetting restarts the server with one of the testbed's settings replaced.
func (s *server) changeSetting(old, changed string) {
	s.stop()
	text := string(value(os.ReadFile(s.settingsFile()))(s.t))
	if !strings.Contains(text, old) {
		s.t.Fatalf("the settings have no %s:\n%s", old, text)
	}
	must(s.t, os.WriteFile(s.settingsFile(), []byte(strings.Replace(text, old, changed, 1)), 0o644))
	s.start()
}

func (s *server) settingsFile() string { return s.args[slices.Index(s.args, "--config")+1] }

func TestKubernetesTellsWhyAnImageIsMissing(t *testing.T) {
	onlyOn(t, kube.Name)
	t.Parallel()
	var asked atomic.Int64
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		http.NotFound(w, r)
	}))
	defer registry.Close()
	host := registry.Listener.Addr().String()
	settings := `{"image": "` + host + `/missing:1"}`

	s := newServer(t)
	s.awaitReason(s.beginCreate(settings), api.StateFailed, "may not be pulled; see kubernetes.registries")
	if asked.Load() != 0 {
		t.Error("a node asked a registry that the settings don't list")
	}
	s.changeSetting("registries = []", `registries = ["`+host+`"]`)
	s.awaitReason(s.beginCreate(settings), api.StateFailed, "the image "+host+"/missing:1 can't be pulled: ")
	if left := s.instances(); len(left) > 0 {
		t.Errorf("the failed starts left %v", left)
	}
}

func TestKubernetesWaitsForANodeThatFits(t *testing.T) {
	onlyOn(t, kube.Name)
	t.Parallel()
	s := newServer(t)
	label := "fits-" + s.installation()
	s.changeSetting("[kubernetes]\n", "[kubernetes]\nnode_selector = { "+label+" = 'yes' }\n")
	abandoned, patient := s.beginCreate("{}"), s.beginCreate("{}")
	for _, id := range []string{abandoned, patient} {
		s.awaitReason(id, api.StateStarting, "its Pod can't be scheduled: 0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector")
	}
	must(t, s.Purge(t.Context(), abandoned))

	s.kubectl("", "label", "node/lab", label+"=yes")
	s.expect(patient, "echo placed", "placed")
	if sb := value(s.Sandbox(t.Context(), patient))(t); sb.Reason != "" {
		t.Errorf("it runs, with the reason %q", sb.Reason)
	}
}

func TestKubernetesNeverTakesALostNodeForAStop(t *testing.T) {
	onlyOn(t, kube.Name)
	kubetest.Alone(t)
	s := newServer(t)
	left, stopped := s.beginCreate("{}"), s.create()
	s.expect(left, "mkfifo go", "")
	task := s.run(left, api.CommandRequest{Command: "read _ <go; echo survived", Background: api.BackgroundNow})

	kubetest.Run(t, "lab-cluster", "lose-node")
	findNode := sync.OnceFunc(func() { kubetest.Run(t, "lab-cluster", "find-node") })
	defer findNode()
	s.awaitReason(left, api.StateRunning, "its node lab doesn't answer")
	decode[api.Sandbox](t, s.request("POST", "/v1/sandboxes/"+stopped+"/stop?wait_ms=0", ""), 202)
	testenv.Eventually(t, "its Pod is being deleted", func() bool { return s.kubeObjects(cluster.Pods, "sandlot/sandbox="+stopped)[0].Deleting() })
	s.kubectl("", "delete", "--force", "--wait=false", "pod/sandlot-"+stopped) // which is no evidence either
	if sb := decode[api.Sandbox](t, s.request("POST", "/v1/sandboxes/"+stopped+"/stop?wait_ms=1000", ""), 202); sb.State != api.StateStopping {
		t.Errorf("on a lost node the sandbox became %s", sb.State)
	}
	s.awaitReason(stopped, api.StateStopping, "its node lab doesn't answer")

	findNode()
	s.awaitReason(stopped, api.StateOff, "")
	s.expect(left, "echo >go", "")
	if c := decode[api.Command](t, s.request("GET", "/v1/commands/"+task.ID+"?wait_ms=60000", ""), 200); c.Stdout != "survived\n" {
		t.Errorf("the task gave %+v", c)
	}
}
