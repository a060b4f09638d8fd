package e2e

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

var _ = addE2BTest("examples/e2b-mastra", func(t *testing.T, s e2bServer) {
	if out := runNode(t, s.env, "--import", "tsx", "examples/e2b-mastra/main.ts"); !strings.HasSuffix(out, "hello from user\n") {
		t.Errorf("it printed %q", out)
	}
})

var _ = addE2BTest("examples/e2b-cli", func(t *testing.T, s e2bServer) {
	needs(t, canTakeImages)
	if !slices.Contains(s.env, "TEST_HAS_IMAGE=1") {
		testenv.Missing(t, "the lab's image isn't here")
	}
	script := exec.CommandContext(t.Context(), "../examples/e2b-cli/run.sh")
	script.Env = node(t, s.env).Env
	out, err := script.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "hello, build\nhello, sandbox\n") {
		t.Errorf("%v: %s", err, out)
	}
	if left := s.request("GET", "/templates/aliases/greeter", ""); left.Status != http.StatusNotFound {
		t.Errorf("the template is left: %d", left.Status)
	}
})

var _ = addE2BTest("cli-templates", func(t *testing.T, s e2bServer) {
	cli := func(args ...string) string {
		return runNode(t, s.env, append([]string{"node_modules/@e2b/cli/dist/index.js", "template"}, args...)...)
	}
	b := decode[templateBuild](t, s.request("POST", "/v3/templates", `{"name":"listed"}`), http.StatusAccepted)
	defer s.request("DELETE", "/templates/listed", "")
	cli("publish", "--yes", "listed")
	lines := strings.Split(cli("list"), "\n")
	if !slices.ContainsFunc(lines, func(l string) bool { return strings.Contains(l, b.TemplateID) && strings.Contains(l, "Public") }) {
		t.Errorf("the list is %q", lines)
	}
})

// templateBuild is what E2B's API says of a build.
type templateBuild struct {
	TemplateID, BuildID, Status string
	Reason                      struct{ Message, Step string }
	LogEntries                  json.RawMessage
}

func (b templateBuild) path() string { return "/templates/" + b.TemplateID + "/builds/" + b.BuildID }

// startBuild starts one with the limits that older SDKs always send.
func (s *server) startBuild(name string, recipe object, scripts ...string) templateBuild {
	s.t.Helper()
	var steps []object
	for _, script := range scripts {
		steps = append(steps, object{"type": "RUN", "args": []string{script}})
	}
	recipe["steps"] = steps
	b := decode[templateBuild](s.t, s.request("POST", "/v3/templates", asJSON(s.t, object{"name": name, "cpuCount": 2, "memoryMB": 1024})), http.StatusAccepted)
	if reply := s.request("POST", "/v2"+b.path(), asJSON(s.t, recipe)); reply.Status != http.StatusAccepted {
		s.t.Fatalf("starting the build: %v", reply)
	}
	return b
}

// awaitBuild returns a build once it has finished, or its log has the text.
func (s *server) awaitBuild(b templateBuild, text string) templateBuild {
	s.t.Helper()
	testenv.Eventually(s.t, "the build gets that far", func() bool {
		b = decode[templateBuild](s.t, s.request("GET", b.path()+"/status", ""), http.StatusOK)
		return b.Status != "building" || text != "" && strings.Contains(string(b.LogEntries), `"`+text+`"`)
	})
	return b
}

// The image has no bash, no useradd and no user 1000.
func TestATemplateOutlivesAStoppedBuildAndGC(t *testing.T) {
	needs(t, canTakeImages)
	t.Parallel()
	forEachIDMap(t, func(t *testing.T, who identity) {
		t.Parallel()
		s := newServer(t, options{identity: who})
		private := newRegistry(t).push("private/tools:1", noteImage(t, "private\n"))
		from := func(password string) object {
			return object{"fromImage": private, "fromImageRegistry": object{"type": "registry", "username": "reader", "password": password}}
		}
		if b := s.awaitBuild(s.startBuild("tools", from("wrong")), ""); b.Status != "error" || b.Reason.Step != "base" {
			t.Fatalf("with a wrong password: %+v", b)
		}
		const write = "cat /note > copy"
		for _, end := range []func(){s.stop, s.kill} {
			b := s.awaitBuild(s.startBuild("tools", from("letmein"), write, "echo waiting; sleep 600"), "waiting")
			end()
			s.start()
			if b = s.awaitBuild(b, ""); b.Status != "error" || !strings.Contains(b.Reason.Message, "the server stopped") {
				t.Fatalf("an interrupted build: %+v", b)
			}
		}
		older := s.awaitBuild(s.startBuild("tools", from(""), write, "echo older > version"), "")
		newer := s.awaitBuild(s.startBuild("tools", from(""), write), "")
		if older.Status != "ready" || newer.Status != "ready" || !strings.Contains(string(newer.LogEntries), "CACHED") {
			t.Fatalf("%+v\n%+v", older, newer)
		}

		expectImageError(t, s.RemoveImage(t.Context(), "templates/"+newer.TemplateID+":"+newer.BuildID), api.CodeConflict, "a build of a template")
		value(s.GC(t.Context(), api.GCRequest{All: true}))(t)
		if images := value(client.Collect(s.Images(t.Context(), false)))(t); len(images) != 1 || images[0].ID != newer.BuildID {
			t.Errorf("gc left %+v", images)
		}
		if reply := s.request("GET", older.path()+"/status", ""); reply.Status != http.StatusNotFound {
			t.Errorf("the build without a tag is left: %v", reply)
		}
		sb := decode[struct{ SandboxID string }](t, s.request("POST", "/v2/sandboxes", `{"templateID":"tools"}`), http.StatusCreated).SandboxID
		s.expect(sb, "id -u; cat ~/copy", "1000\nprivate")
		must(t, s.Purge(t.Context(), sb))

		testenv.Eventually(t, "the killed server's step is gone", func() bool { return len(s.instances()) == 0 })
		s.request("DELETE", "/templates/tools", "")
		value(s.GC(t.Context(), api.GCRequest{}))(t)
		if n := s.layersOnDisk(); n != 0 {
			t.Errorf("%d layers are left", n)
		}
	})
}
