package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testenv"
)

const processWarning = "can reach its credentials"

// onlyWithoutEngine skips a test of the process driver, which would be the same on every testbed.
func onlyWithoutEngine(t *testing.T) {
	t.Helper()
	if !onNative() {
		t.Skip("it is about the process driver itself")
	}
}

func newProcessServer(t *testing.T, settings string) *server {
	onlyWithoutEngine(t)
	return newServer(t, options{settings: settings, args: []string{"--driver", "process"}})
}

func TestTheProcessDriverKeepsSandboxesInFolders(t *testing.T) {
	t.Parallel()
	root, ctx := value(filepath.EvalSymlinks(t.TempDir()))(t), t.Context()
	s := newProcessServer(t, fmt.Sprintf("[volumes]\ndir = %q", root))
	sb := s.create()
	workspace := strings.TrimSpace(s.sh(sb, "pwd").Stdout)
	if !strings.HasPrefix(workspace, root) {
		t.Fatalf("commands start in %s, which isn't in %s", workspace, root)
	}
	must(t, s.WriteFile(ctx, sb, "/workspace/a", []byte("1")))
	must(t, s.WriteFile(ctx, sb, "/home/user/b", []byte("2")))
	s.expect(sb, `cat "$SANDLOT_WORKSPACE_DIR/a" ~/b; test -f WORKSPACE.md`, "12")
	if info := value(s.Stat(ctx, sb, "a"))(t); info.Path != workspace+"/a" {
		t.Errorf("the file's path is %s", info.Path)
	}
	for line := range strings.Lines(s.sh(sb, `env; tr '\0' '\n' </proc/$PPID/environ`).Stdout) {
		if name, _, _ := strings.Cut(line, "="); (name == "PATH" || name == "HOME") && strings.TrimSpace(line) == name+"="+os.Getenv(name) {
			t.Errorf("a command or its guest has the server's %s", line)
		}
	}

	checkpoint := value(s.CreateCheckpoint(ctx, sb, api.CheckpointRequest{}))(t)
	waiting := s.run(sb, api.CommandRequest{Command: `until [ -e go ]; do sleep .05; done; echo survived`, Background: api.BackgroundNow})
	s.kill()
	s.start()
	s.expect(sb, "touch go; echo changed >a", "")
	if c := value(s.Wait(ctx, waiting.ID))(t); c.Stdout != "survived\n" {
		t.Errorf("after a restart, the command gave %+v", c)
	}
	value(s.Restore(ctx, sb, checkpoint.ID))(t)
	s.expect(sb, "cat a ~/b; test ! -e go", "12")

	// A guest that is killed leaves its commands running, which is no stop.
	stranded := s.run(sb, api.CommandRequest{Argv: []string{"sleep", "300"}, Background: api.BackgroundNow})
	testenv.Eventually(t, "the command has started", func() bool { return value(s.Command(ctx, stranded.ID))(t).PID != 0 })
	must(t, syscall.Kill(value(strconv.Atoi(strings.TrimSpace(s.sh(sb, "echo $PPID").Stdout)))(t), syscall.SIGKILL))
	testenv.Eventually(t, "the command is unknown", func() bool { return value(s.Command(ctx, stranded.ID))(t).State == api.CommandUnknown })
	if got := value(s.Sandbox(ctx, sb))(t); got.State != api.StateRunning {
		t.Errorf("without its guest, the sandbox is %s", got.State)
	}
	must(t, s.Purge(ctx, sb))
	if _, err := os.Stat(workspace); err == nil {
		t.Error("a purge left the folder")
	}
}

func TestTheProcessDriverWarnsAndRefuses(t *testing.T) {
	t.Parallel()
	s, ctx := newProcessServer(t, ""), t.Context()
	report := value(s.Preflight(ctx, api.SandboxSettings{}))(t)
	if !report.OK || !slices.ContainsFunc(report.Checks, func(c api.Check) bool { return strings.Contains(c.Detail, processWarning) }) {
		t.Errorf("preflight gave %+v", report)
	}
	if log := s.logText(); !strings.Contains(log, processWarning) {
		t.Errorf("the log has no warning: %s", log)
	}
	for _, body := range []string{
		`{"resources":{"memory_mb":256}}`, `{"hardened":true}`, `{"network":{"default":"deny"}}`, `{"persist":"everything"}`,
		`{"image":"127.0.0.1:1/none"}`, fmt.Sprintf(`{"mounts":[{"path":"/mnt","host_path":%q}]}`, t.TempDir()),
	} {
		expectProblem(t, s.request("POST", "/v1/sandboxes", body), api.CodeUnsupported, "process driver")
	}
	if _, err := s.SetNetworkPolicy(ctx, api.Network{Deny: []string{"a.test"}}); api.CodeOf(err) != api.CodeUnsupported {
		t.Errorf("a workspace's policy gave %v", err)
	}
}

func TestTheProcessDriverAtTheCommandLine(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts four servers")
	}
	onlyWithoutEngine(t)
	d := newDesk(t)
	settings := func(text string) { must(t, os.WriteFile(d.data.Path("sandlot.toml"), []byte(text), 0o600)) }
	settings("driver = 'process'\n[egress]\ndefault = 'deny'")
	d.refuses("a network policy under [egress]", "serve", "--listen", "127.0.0.1:0")
	settings("driver = 'process'")
	d.command("doctor").start().shows(processWarning).exits(0)
	d.command("create").start().exits(0).complains(processWarning)
	d.command("run", "--", "true").start().exits(0).complains(processWarning)
	d.refuses("the process driver still has instances", "serve", "--driver", "native", "--listen", "127.0.0.1:0")
}

func TestTheProcessDriverSharesTheNetworkWithCare(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "/usr/bin/curl", "/usr/bin/python3")
	const token = "real-token-51d0"
	h, ctx := newGuardedHost(t, token, nil), t.Context()
	s := newProcessServer(t, h.settings()+"proxy = 'none'\n")
	s.putSecret("TOKEN", token, api.LevelUser, "a.example.com")
	sb := s.create(api.SandboxSettings{Secrets: []string{"TOKEN"}})
	s.expect(sb, curlWithToken+h.url("a"), "yes")
	if os.Geteuid() == 0 {
		s.expect(sb, fmt.Sprintf(`setpriv --reuid %d curl -s -w '%%{http_connect}' %s; true`, ordinaryID, h.url("a")), "403")
	}

	port := value(strconv.Atoi(strings.TrimSpace(s.sh(sb, `python3 -Sc 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'`).Stdout)))(t)
	s.serveApp(sb, "127.0.0.1", port)
	if listeners := value(s.Listeners(ctx, sb))(t).Items; len(listeners) != 1 {
		t.Errorf("the sandbox lists the machine's ports: %+v", listeners)
	}
	s.visitor().reaches(s.preview(sb, port, true).URL)
	neighbour := s.create()
	if r := s.visitor().get(s.preview(neighbour, port, true).URL); r.Status < 400 {
		t.Errorf("a preview reached a port that isn't its sandbox's: %d", r.Status)
	}
}

func TestTheProcessDriverChecksOutRepositories(t *testing.T) {
	if testing.Short() {
		t.Skip("checkouts are the same on every driver")
	}
	onlyWithoutEngine(t)
	s, host := newAppServer(t, "driver = 'process'")
	sb := s.create(withApp())
	s.expect(sb, inApp+"echo 2 >a; git commit -qam two; git push -q; echo 3 >a; git add a; mkdir build; echo 4 >build/b", "")
	if got := host.git("app", "show", "sandlot/"+sb+":a"); got != "2" {
		t.Errorf("upstream has %q", got)
	}
	fork := value(s.Fork(t.Context(), sb, api.ForkRequest{}))(t)[0].ID
	for _, id := range []string{sb, fork} {
		s.expect(id, inApp+"git branch --show-current; git status --porcelain; cat build/b", "sandlot/"+id+"\nM  a\n4")
	}
	value(s.Stop(t.Context(), sb, api.StopRequest{}))(t)
	if saved := s.checkoutIn(sb); saved.Uncommitted == "" {
		t.Errorf("the stop saved no uncommitted work: %+v", saved)
	}
}
