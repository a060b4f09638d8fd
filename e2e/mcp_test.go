package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/browse/chromium"
	"github.com/sandlot/sandlot/internal/testenv"
)

func TestMCPWithTheTypeScriptClient(t *testing.T) {
	t.Parallel()
	if _, err := chromium.Find(""); err != nil {
		testenv.Missing(t, "%v", err)
	}
	const settings = "[browser]\nenabled = %v\ntimeout_ms = 120000\n[limits]\nlog_mb = 2\n[previews]\nallow_public = false\n"
	s := newServer(t, options{settings: fmt.Sprintf(settings, declares(t, canMountHost))})
	testNode(t, []string{"SERVER=" + s.URL, "TOKEN=" + s.Token, "BINARY=" + binary, "DATA=" + s.Data}, "mcp/all.test.js")
}

func TestTheMCPExampleNeedsNoSetUp(t *testing.T) {
	d := newDesk(t)
	env := []string{"SANDLOT_DATA=" + d.data.Path(), "PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}
	out := runNode(t, env, "--import", "tsx", "examples/mcp/main.ts")
	if !strings.HasPrefix(out, "42\n") || !strings.Contains(out, "exit code 0]\n1000000\n") {
		t.Errorf("the example printed:\n%s", out)
	}

	t.Log("a line that is no message is answered, and ends nothing")
	stdin, typed := openPipe(t)
	server := d.command("mcp").from(stdin).start()
	value(io.WriteString(typed, "hello\n\n[]\n"+strings.Repeat("x", api.MaxBodySize+1)+"\n"+`{"jsonrpc":"2.0","id":7,"method":"ping"}`+"\r\n"))(t)
	server.shows("isn't JSON").shows("isn't one JSON-RPC message").shows("over the limit").shows(`"id":7,"result"`)
	must(t, typed.Close())
	server.exits(0)
}

type bearer string

func (token bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(req)
}

func TestMCPWithoutSessionsAndWithTooMany(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	transport := &sdk.StreamableClientTransport{Endpoint: s.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(s.Token)}}
	agent := value(sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))(t)
	defer agent.Close()
	if hello := agent.InitializeResult(); agent.ID() != "" || !strings.HasPrefix(hello.Instructions, "# Your sandbox") {
		t.Errorf("got the session %q and %+v, want the protocol that has none", agent.ID(), hello)
	}
	if slices.ContainsFunc(value(agent.ListTools(t.Context(), nil))(t).Tools, func(tool *sdk.Tool) bool { return tool.Name == "browse" }) {
		t.Error("browse is offered with browsing off")
	}
	reply := value(agent.CallTool(t.Context(), &sdk.CallToolParams{Name: "execute", Arguments: map[string]any{"command": "whoami"}}))(t)
	if text := reply.Content[0].(*sdk.TextContent).Text; !strings.HasPrefix(text, "user\n") {
		t.Errorf("whoami gave %q", text)
	}

	post := func(session, message string) response {
		return s.request("POST", "/mcp", `{"jsonrpc":"2.0","id":1,`+message+"}", "Content-Type", "application/json", "Accept", "*/*", "Mcp-Session-Id", session)
	}
	var sessions []string
	for range 65 { // one more than a user may have
		sessions = append(sessions, post("", `"method":"initialize","params":{"protocolVersion":"2025-11-25"}`).Header.Get("Mcp-Session-Id"))
	}
	expectProblem(t, post(sessions[0], `"method":"ping"`), api.CodeNotFound, "no such session")
	if r := post(sessions[1], `"method":"ping"`); r.Status != http.StatusOK {
		t.Errorf("more than the oldest session was ended: %d %s", r.Status, r.Body)
	}
}

func TestAnMCPCallOutlastsAKillOfTheServer(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sandbox := s.create()
	program := exec.Command(binary, "mcp", "--sandbox", sandbox, "--hand-off", "10m")
	program.Env = []string{"SANDLOT_URL=" + s.URL, "SANDLOT_TOKEN=" + s.Token}
	begun := make(chan struct{})
	once := sync.OnceFunc(func() { close(begun) })
	agent := value(sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, n *sdk.ProgressNotificationClientRequest) {
			if n.Params.Message == "begun" {
				once()
			}
		},
	}).Connect(t.Context(), &sdk.CommandTransport{Command: program}, nil))(t)
	defer agent.Close()

	call := &sdk.CallToolParams{Name: "execute", Arguments: map[string]any{"command": "echo begun; until [ -e /tmp/go ]; do sleep 0.01; done; echo ended"}}
	call.SetProgressToken("token")
	var text []byte
	replied := make(chan error, 1)
	go func() {
		reply, err := agent.CallTool(t.Context(), call)
		text, _ = json.Marshal(reply)
		replied <- err
	}()
	select {
	case <-begun:
	case err := <-replied:
		t.Fatalf("got %s and %v before any progress", text, err)
	}
	s.kill()
	s.start()
	s.expect(sandbox, "touch /tmp/go", "")
	must(t, <-replied)
	if left := value(client.Collect(s.Results(t.Context(), client.Everywhere)))(t); len(left) > 0 || !bytes.Contains(text, []byte(`exit code 0]\nbegun\nended`)) {
		t.Errorf("got %s, and the results %+v are left", text, left)
	}
}

func TestMCPInstallRegistersWithTheAgentsThatAreThere(t *testing.T) {
	d := newDesk(t)
	d = d.with("HOME="+d.work, "CLAUDE_CONFIG_DIR=", "CODEX_HOME=")
	d.refuses("name one", "mcp", "install")
	d.refuses(`not "emacs"`, "mcp", "install", "emacs")
	d.refuses("--memory", "mcp", "install", "claude", "--memory", "lots")

	d.write(".claude.json", "{")
	d.write(".codex/config.toml", "# mine\n")
	d.refuses(".claude.json: not valid JSON", "mcp", "install", "--dir", ".", "--hardened")
	want := "# mine\n\n[mcp_servers.sandlot]\ncommand = \"" + binary + "\"\n" + `args = ["mcp","--dir",".","--hardened=true","--data","` + d.data.Path() + "\"]\n"
	if got := d.read(".codex/config.toml"); got != want || d.read(".claude.json") != "{" {
		t.Errorf("Codex has\n%s\nwant\n%s", got, want)
	}

	d.with("SANDLOT_URL=http://sandlot.test", "SANDLOT_TOKEN=hush").ok("mcp", "install", "claude-code", "--scope", "project")
	if got := d.read(".mcp.json"); !strings.Contains(got, `"SANDLOT_URL": "http://sandlot.test"`) || strings.Contains(got, "hush") {
		t.Errorf("the project has\n%s", got)
	}
}
