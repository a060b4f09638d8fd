package e2e

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testenv"
)

var _ = addE2BTest("interpreter example", func(t *testing.T, s e2bServer) {
	out := runNode(t, s.env, "--import", "tsx", "examples/e2b-interpreter/main.ts")
	if !strings.HasPrefix(out, "adding up\ntotal: 300\nerror: KeyError 'Mar'\nchart: ") {
		t.Errorf("it printed %q", out)
	}
})

// interpreter is the code interpreter of one sandbox, without a client.
type interpreter struct {
	*server
	Sandbox string `json:"sandboxID"`
	Access  string `json:"envdAccessToken"`
}

func (s *server) newInterpreter(env object) interpreter {
	if _, err := exec.LookPath("/usr/bin/python3"); err != nil {
		testenv.Missing(s.t, "python3 isn't installed")
	}
	in := post[interpreter](s, "/sandboxes", object{"templateID": "code-interpreter-v1", "timeout": 600, "envVars": env}, http.StatusCreated)
	in.server = s
	return in
}

// await begins a cell, and reads its answer up to the first line that has want.
func (in interpreter) await(code string, status int, want string) {
	in.t.Helper()
	body := value(json.Marshal(object{"code": code}))(in.t)
	reply := in.open("POST", "/execute", string(body), "E2b-Sandbox-Id", in.Sandbox, "E2b-Sandbox-Port", "49999", "X-Access-Token", in.Access)
	in.t.Cleanup(func() { reply.Body.Close() })
	var seen strings.Builder
	for lines := bufio.NewScanner(reply.Body); lines.Scan(); seen.WriteString(lines.Text()) {
		if reply.StatusCode == status && strings.Contains(lines.Text(), want) {
			return
		}
	}
	in.t.Fatalf("%s: want %d with %s, got %d %s", code, status, want, reply.StatusCode, &seen)
}

func TestTheInterpreterOutlivesTheServerAndHeedsThePolicy(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	in := s.newInterpreter(nil)
	in.await("import signal; kept = 42; print(kept * 101); signal.pause()", http.StatusOK, "4242")
	s.kill()
	s.start()
	in.await("kept", http.StatusOK, `"text":"42"`)
	post[api.Sandbox](s, "/v1/sandboxes/"+in.Sandbox+"/restart", object{}, http.StatusOK)
	post[api.Sandbox](s, "/v1/sandboxes/"+in.Sandbox+"/start", object{}, http.StatusOK)
	in.await("kept", http.StatusOK, "NameError")

	s.newInterpreter(object{"PATH": "/nowhere"}).await("1", http.StatusConflict, "needs python3")
	value(s.SetCommandPolicy(t.Context(), api.CommandPolicy{Rules: []api.CommandRule{{Pattern: "python3 *", Action: api.PolicyDeny}}}))(t)
	s.newInterpreter(nil).await("1", http.StatusForbidden, "command policy")
}
