package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
)

func TestBadInputIsRefusedByNameAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	create, run := "POST /v1/sandboxes", "POST /v1/sandboxes/"+sb+"/commands"
	mount := func(path, host string) string {
		return asJSON(t, api.SandboxSettings{Mounts: []api.Mount{{Path: path, HostPath: host}}})
	}
	manyVars := map[string]string{}
	for i := range api.MaxEnvVars + 1 {
		manyVars[fmt.Sprint("V", i)] = ""
	}
	long := strings.Repeat("x", api.MaxStringSize-10)
	for _, c := range []struct {
		route, body string
		code        api.Code
		cause       string
	}{
		{create, `{"name":`, api.CodeInvalid, "malformed JSON"},
		{create, `{} {}`, api.CodeInvalid, "malformed JSON"},
		{create, strings.Repeat("[", 100_000), api.CodeInvalid, "malformed JSON"},
		{create, "{\"name\":\"\xff\"}", api.CodeInvalid, "UTF-8"},
		{create, `[]`, api.CodeInvalid, "object"},
		{create, `{"colour":"x"}`, api.CodeInvalid, "colour: unknown field"},
		{create, `{"NAME":"x"}`, api.CodeInvalid, "NAME"},
		{create, `{"resources":{"memory":1}}`, api.CodeInvalid, "resources.memory"},
		{create, `{"name":7}`, api.CodeInvalid, "name"},
		{create, `{"name":"a/b"}`, api.CodeInvalid, "name"},
		{create, `{"env":{"A":1}}`, api.CodeInvalid, "env.A"},
		{create, `{"env":{"A":"x\u0000y"}}`, api.CodeInvalid, "env.A"},
		{create, `{"env":{"A=B":""}}`, api.CodeInvalid, "A=B"},
		{create, asJSON(t, api.SandboxSettings{Env: manyVars}), api.CodeTooLarge, "env"},
		{create, asJSON(t, api.SandboxSettings{Env: map[string]string{"A": long, "B": long, "C": long}}), api.CodeTooLarge, "env"},
		{create, `{"labels":{"":"x"}}`, api.CodeInvalid, "labels"},
		{create, `{"resources":{"memory_mb":-1}}`, api.CodeInvalid, "resources.memory_mb"},
		{create, `{"resources":{"memory_mb":1.5}}`, api.CodeInvalid, "memory_mb"},
		{create, `{"resources":{"memory_mb":1e30}}`, api.CodeInvalid, "memory_mb"},
		{create, `{"resources":{"cpus":1e6}}`, api.CodeInvalid, "resources.cpus"},
		{create, `{"resources":{"pids":1}}`, api.CodeInvalid, "resources.pids"},
		{create, `{"resources":{"disk_mb":100}}`, api.CodeUnsupported, "resources.disk_mb"},
		{create, `{"image":"Ubuntu"}`, api.CodeInvalid, "Ubuntu"},
		{create, `{"driver":"other"}`, api.CodeUnsupported, "other"},
		{create, mount("/x", "/no/such/folder"), api.CodeInvalid, "/no/such/folder"},
		{create, mount("/x", "relative"), api.CodeInvalid, "host_path"},
		{create, mount("/x", filepath.Dir(s.Data)), api.CodeInvalid, "data folder"},
		{create, mount("/proc/x", "/usr/bin"), api.CodeInvalid, "/proc"},
		{create, mount("/x\x00", "/usr/bin"), api.CodeInvalid, "NUL"},
		{create + "?wait_ms=-1", `{}`, api.CodeInvalid, "wait_ms"},
		{create, `{"name":"` + strings.Repeat("x", api.MaxBodySize) + `"}`, api.CodeTooLarge, "body"},
		{run, ``, api.CodeInvalid, "body"},
		{run, `{}`, api.CodeInvalid, "command"},
		{run, `{"command":"true","argv":["true"]}`, api.CodeInvalid, "not both"},
		{run, `{"argv":[""]}`, api.CodeInvalid, "argv[0]"},
		{run, `{"argv":"ls"}`, api.CodeInvalid, "argv"},
		{run, `{"argv":["ls","\u0000"]}`, api.CodeInvalid, "argv[1]"},
		{run, `{"command":"a\u0000"}`, api.CodeInvalid, "command"},
		{run, `{"command":"` + long + long + `"}`, api.CodeTooLarge, "command"},
		{run, asJSON(t, api.CommandRequest{Argv: []string{long, long, long, long, long}}), api.CodeTooLarge, "argv"},
		{run, `{"command":"true","cwd":"missing"}`, api.CodeInvalid, "cwd: /workspace/missing"},
		{run, `{"command":"true","cwd":"/etc/passwd"}`, api.CodeInvalid, "not a directory"},
		{run, `{"command":"true","cwd":"a\u0000"}`, api.CodeInvalid, "cwd"},
		{run, `{"command":"true","timeout_ms":-5}`, api.CodeInvalid, "timeout_ms"},
		{run, `{"command":"true","timeout_ms":9223372036854775807}`, api.CodeInvalid, "timeout_ms"},
		{run, `{"command":"true","wait_ms":-1}`, api.CodeInvalid, "wait_ms"},
		{run, `{"command":"true","background":"later"}`, api.CodeInvalid, "background"},
		{run, `{"command":"true","user":"nobody"}`, api.CodeInvalid, "user"},
		{run, `{"command":"true","tty":true,"cols":-1}`, api.CodeInvalid, "cols"},
		{"POST /v1/sandboxes/" + sb + "/pause", `{"instance_id":"old"}`, api.CodeInvalid, "takes none"},
		{"POST /v1/sandboxes/" + sb + "/stop", `{`, api.CodeInvalid, "malformed JSON"},
		{"PATCH /v1/sandboxes/" + sb, `{"env":{"A":"\u0000"}}`, api.CodeInvalid, "env.A"},
		{"DELETE /v1/sandboxes/" + sb + "?purge=perhaps", ``, api.CodeInvalid, "purge"},
		{"DELETE /v1/sandboxes/" + sb + "?prge=true", ``, api.CodeInvalid, "prge"},
		{"DELETE /v1/sandboxes/%25", ``, api.CodeNotFound, "%"},
		{"GET /v1/sandboxes/a%00%ff", ``, api.CodeNotFound, "sandbox"},
		{"GET /v1/sandboxes?limit=-1", ``, api.CodeInvalid, "limit"},
		{"GET /v1/sandboxes?cursor=nonsense", ``, api.CodeInvalid, "cursor"},
		{"GET /v1/sandboxes?state=sleepy", ``, api.CodeInvalid, "state"},
		{"GET /v1/sandboxes?label=%zz", ``, api.CodeInvalid, "query"},
		{"GET /v1/commands/none", ``, api.CodeNotFound, "none"},
		{"GET /v1/commands/none/output?stream=both", ``, api.CodeInvalid, "stream"},
		{"GET /v1/commands/none/output?offset=-1", ``, api.CodeInvalid, "offset"},
		{"PUT /v1/sandboxes", ``, api.CodeNotFound, "no route"},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		if c.code == api.CodeUnsupported && c.cause == "resources.disk_mb" && !onNative() && declares(t, canLimitDisk) {
			continue // it is good input there
		}
		if !declares(t, canMountHost) && strings.Contains(c.body, "host_path") {
			if s.request(method, path, c.body).Status < 400 {
				t.Errorf("%s was accepted", c.body)
			}
			continue
		}
		expectProblem(t, s.request(method, path, c.body), c.code, c.cause)
	}

	all := decode[api.Page[api.Sandbox]](t, s.request("GET", "/v1/sandboxes", ""), http.StatusOK).Items
	commands := s.request("GET", "/v1/sandboxes/"+sb+"/commands", "")
	if len(all) != 1 || all[0].Step != 0 || all[0].State != api.StateRunning || len(all[0].Env) != 0 || !strings.Contains(string(commands.Body), `"items":[]`) {
		t.Errorf("something changed: %+v and %s", all, commands.Body)
	}
}

func TestAKeyMakesARequestHappenOnce(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	post := func(path, body, key string) response {
		return s.request("POST", path, body, api.HeaderIdempotencyKey, key)
	}
	expectProblem(t, post("/v1/sandboxes", `{"name":7}`, "make"), api.CodeInvalid, "name")
	sb := decode[api.Sandbox](t, post("/v1/sandboxes", `{}`, "make"), http.StatusCreated).ID
	expectProblem(t, post("/v1/sandboxes", `{"name":"other"}`, "make"), api.CodeConflict, "different request")

	commands, script := "/v1/sandboxes/"+sb+"/commands", asJSON(t, api.CommandRequest{Command: "echo ran >>log; cat >>log", OpenStdin: true, Background: "never"})
	c := nextAs[api.Command](s.events("POST", commands, script, api.HeaderIdempotencyKey, "run"), api.SSEStarted)
	if again := nextAs[api.Command](s.events("POST", commands, script, api.HeaderIdempotencyKey, "run"), api.SSEStarted); again.ID != c.ID {
		t.Errorf("a retry beside the first attempt got command %s, not %s", again.ID, c.ID)
	}
	post("/v1/commands/"+c.ID+"/stdin", "typed\n", "type")
	s.kill()
	s.start()
	if r := post("/v1/commands/"+c.ID+"/stdin", "typed\n", "type"); r.Status != http.StatusNoContent {
		t.Errorf("the repeated input got %d %s", r.Status, r.Body)
	}
	must(t, s.CloseStdin(t.Context(), c.ID))
	if decode[api.Sandbox](t, post("/v1/sandboxes", `{}`, "make"), http.StatusCreated).ID != sb || decode[api.Command](t, post(commands, script, "run"), http.StatusOK).ID != c.ID {
		t.Error("a retry after the kill made something new")
	}
	s.expect(sb, "cat log", "ran\ntyped")

	post("/v1/sandboxes/"+sb+"/stop", "", "stop")
	instance := s.act(sb, "start", api.StateRunning).InstanceID
	if post("/v1/sandboxes/"+sb+"/stop", "", "stop"); s.act(sb, "start", api.StateRunning).InstanceID != instance {
		t.Error("a repeated stop reached the next instance")
	}
}
