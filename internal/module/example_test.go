package module_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/module/moduletest"
	"github.com/sandlot/sandlot/internal/testenv"
)

func TestMain(m *testing.M) { moduletest.Main(m, func() {}) }

var must = testenv.Must

func value[T any](v T, err error) func(testing.TB) T { return testenv.Value(v, err) }

// example returns the module in TypeScript, as the "$@" of a script that can meddle with it.
func example(t *testing.T, script string) moduletest.Subject {
	t.Parallel()
	root := value(filepath.Abs("../.."))(t)
	loader := filepath.Join(root, "node_modules", "tsx", "dist", "loader.mjs")
	if _, err := exec.LookPath("node"); err != nil {
		testenv.Missing(t, "Node.js isn't installed")
	}
	if _, err := os.Stat(loader); err != nil {
		testenv.Missing(t, "tsx isn't installed: run npm ci --ignore-scripts")
	}
	main := filepath.Join(root, "examples", "driver-local", "main.ts")
	return moduletest.Subject{Name: "local", Command: []string{"sh", "-c", script, "sh", "node", "--import", loader, main}}
}

func TestTheExample(t *testing.T) { moduletest.Run(t, example(t, `exec "$@"`)) }

func TestAModuleWithNoOptionalMethodKeepsFiles(t *testing.T) {
	moduletest.Conformance(t, example(t, `"$@" | sed -u 's/"stop":{"ok":true}/"stop":{"ok":false}/'`), "--run", "OnlyTheVolume|Drain|AStoppedSandbox")
}

func TestTheCheckFailsAModuleThatOnlyClaimsToStop(t *testing.T) {
	s := example(t, `sed -u 's/"method":"stop"/"method":"ping"/' | "$@"`)
	args := append([]string{"driver", "check", "--run", "AStoppedMachine", "--"}, s.Command...)
	report, err := moduletest.Sandlot(t, nil, args...).CombinedOutput()
	if err == nil || !strings.Contains(string(report), "FAIL  AStoppedMachine") {
		t.Errorf("it ended with %v:\n%s", err, report)
	}
}

func TestWhileAModuleIsDownItsSandboxesAreUnknownAndNotGone(t *testing.T) {
	dir := t.TempDir()
	pid, broken := filepath.Join(dir, "pid"), filepath.Join(dir, "broken")
	subject := example(t, fmt.Sprintf(`[ -e %s ] && echo out of order >&2 && exit 1; echo $$ >%s; exec "$@"`, broken, pid))
	s := moduletest.Serve(t, subject.Settings(t)+"lifetime_ms = 600000\n", nil)
	box := value(s.Create(t.Context(), api.SandboxSettings{}))(t)
	if life := time.Duration(box.Lifecycle.MaxLifetimeMS) * time.Millisecond; life != 5*time.Minute {
		t.Errorf("under a provider's timeout of 10 minutes, a sandbox has a lifetime of %v", life)
	}
	s.Expect(t, box.ID, "echo kept >file", "")

	must(t, os.WriteFile(broken, nil, 0o644))
	process := value(strconv.Atoi(strings.TrimSpace(string(value(os.ReadFile(pid))(t)))))(t)
	must(t, value(os.FindProcess(process))(t).Signal(syscall.SIGKILL))
	s.Expect(t, box.ID, "cat file", "kept") // the link to the guest doesn't pass through the module
	hasty := value(client.New(client.Config{URL: s.URL, Token: s.Token, ConfirmWithin: -1}))(t)
	_, _ = hasty.Stop(t.Context(), box.ID, api.StopRequest{})
	if sb := s.Await(t, box.ID, "waiting for the module", func(sb *api.Sandbox) bool { return strings.Contains(sb.Reason, "out of order") }); sb.State != api.StateStopping {
		t.Errorf("it is %s", sb.State)
	}

	must(t, os.Remove(broken))
	s.Await(t, box.ID, "off", func(sb *api.Sandbox) bool { return sb.State == api.StateOff })
	s.Expect(t, box.ID, "cat file", "kept")
}

func TestAGuestThatIsOnlyOutOfReachIsNotReplaced(t *testing.T) {
	astray := filepath.Join(t.TempDir(), "astray")
	script := fmt.Sprintf(`"$@" | while read -r line; do [ -e %s ] && line=$(echo "$line" | sed s/ws:/astray:/); printf '%%s\n' "$line"; done`, astray)
	s := moduletest.Serve(t, example(t, script).Settings(t), nil)
	box := value(s.Create(t.Context(), api.SandboxSettings{}))(t).ID
	task := value(s.Run(t.Context(), box, api.CommandRequest{Command: "until [ -e go ]; do sleep .1; done; echo done", Background: api.BackgroundNow}))(t)
	s.Kill()
	must(t, os.WriteFile(astray, nil, 0o644))
	s.Launch()
	s.Await(t, box, "silent", func(sb *api.Sandbox) bool { return strings.Contains(sb.Reason, "doesn't answer") })
	must(t, os.Remove(astray))
	s.Await(t, box, "back", func(sb *api.Sandbox) bool { return sb.Reason == "" })
	s.Expect(t, box, "touch go", "")
	if c := value(s.Wait(t.Context(), task.ID))(t); c.Stdout != "done\n" {
		t.Errorf("the task is %s, with the output %q", c.State, c.Stdout)
	}
}

func TestAMachineThatComesBackIsKeptAndAnOrphanIsDestroyed(t *testing.T) {
	s := moduletest.Serve(t, example(t, `exec "$@"`).Settings(t), nil)
	box := value(s.Create(t.Context(), api.SandboxSettings{}))(t).ID
	s.Expect(t, box, "echo kept >file", "")
	machine := value(filepath.Glob(filepath.Join(s.Data, "modules", "local", "*", "sandlot-"+box+"-*")))(t)[0]
	aside := filepath.Join(s.Data, "aside")
	vanish := func() {
		value(s.Stop(t.Context(), box, api.StopRequest{}))(t)
		must(t, os.Rename(machine, aside))
		if _, err := s.Start(t.Context(), box); err == nil || !strings.Contains(err.Error(), "vanished") {
			t.Errorf("the start after its machine had vanished gave %v", err)
		}
		value(s.Restart(t.Context(), box, api.RestartRequest{}))(t)
	}
	vanish()
	must(t, os.Rename(aside, machine)) // in time for the next start
	s.Expect(t, box, "cat file", "kept")
	vanish()
	s.Expect(t, box, "[ ! -e file ] && echo anew", "anew")

	s.Kill()
	refusal, _ := moduletest.Sandlot(t, nil, "serve", "--data", s.Data, "--driver", "process", "--listen", "127.0.0.1:0").CombinedOutput()
	if !strings.Contains(string(refusal), "the module local still has instances") {
		t.Errorf("another driver said %q", refusal)
	}
	foreign, orphan := filepath.Join(filepath.Dir(machine), "other"), filepath.Join(filepath.Dir(machine), "sandlot-zzzzzzzzzzzzzzzzzzzz-z")
	must(t, os.Rename(aside, machine))
	must(t, os.Mkdir(foreign, 0o700))
	must(t, os.Mkdir(orphan, 0o700))
	s.Launch()
	moduletest.Eventually(t, "the orphan, which is listed last, is gone", func() bool {
		_, err := os.Stat(orphan)
		return err != nil
	})
	value(os.Stat(machine))(t)
	value(os.Stat(foreign))(t)
	s.Expect(t, box, "echo still", "still")
}
