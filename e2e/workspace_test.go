package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testenv"
)

// requireInImage skips a test unless the script, which tries a program, succeeds in the sandbox.
func (s *server) requireInImage(sandbox, script string) {
	s.t.Helper()
	if c := s.sh(sandbox, script); exitCode(c) != 0 {
		testenv.Missing(s.t, "the host image fails at %s: %s", script, c.Stderr)
	}
}

// replaceInstance leaves the sandbox with nothing but its volume.
func (s *server) replaceInstance(sandbox string) {
	s.t.Helper()
	value(s.Restart(s.t.Context(), sandbox, api.RestartRequest{}))(s.t)
}

// makeWheel builds /tmp/NAME-1-py3-none-any.whl, with a module and a program that prints its path.
const makeWheel = `python3 - %s <<'END'
import sys, zipfile
name = sys.argv[1]
with zipfile.ZipFile(f"/tmp/{name}-1-py3-none-any.whl", "w") as wheel:
    wheel.writestr(f"{name}.py", "def main(): print(__file__)")
    for file, text in {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        "RECORD": "",
    }.items():
        wheel.writestr(f"{name}-1.dist-info/{file}", text)
END`

func TestWhatPipInstallsOutlivesTheInstance(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	s.requireInImage(sb, "pip --version")
	s.expect(sb, fmt.Sprintf(makeWheel, "greet"), "")
	s.expect(sb, "id -u && pip install -q --no-index /tmp/greet-*.whl", "1000")

	s.replaceInstance(sb)
	s.expect(sb, "python3 -c 'import greet' && greet | cut -d/ -f1-4", "/home/user/.local")
	if c := s.run(sb, api.CommandRequest{Argv: []string{"greet"}}); exitCode(c) != 0 {
		t.Errorf("without a shell, the program gave status %d and %q", exitCode(c), c.Stderr)
	}
	s.expect(s.create(), "command -v greet || echo none", "none")
}

func TestPipInAVirtualEnvironmentInstallsThere(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	s.requireInImage(sb, "python3 -c 'import ensurepip'")
	s.expect(sb, fmt.Sprintf(makeWheel, "inner"), "")
	s.expect(sb, "python3 -m venv env && . env/bin/activate && pip install -q --no-index /tmp/inner-*.whl", "")

	s.replaceInstance(sb)
	s.expect(sb, "env/bin/inner | cut -d/ -f1-3", "/workspace/env")
	s.expect(sb, "python3 -c 'import inner' 2>/dev/null || echo absent", "absent")
}

func TestWhatNpmInstallsGloballyOutlivesTheInstance(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	s.requireInImage(sb, "npm --version")
	s.expect(sb, `mkdir /tmp/greet && cd /tmp/greet &&
		echo '{"name": "greet", "version": "1.0.0", "bin": {"greet": "greet.js"}}' > package.json &&
		printf '#!/usr/bin/env node\nconsole.log(__filename)\n' > greet.js &&
		npm install -g --offline --silent "./$(npm pack --offline --silent)"`, "")

	s.replaceInstance(sb)
	s.expect(sb, "greet", "/home/user/.local/lib/node_modules/greet/greet.js")
}

func TestTheHostImageTakesNoSystemPackages(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	s.requireInImage(sb, "command -v apt-get")
	s.expect(sb, "apt-get install -y hello >/dev/null 2>&1 || echo refused", "refused")
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+sb+"/commands", `{"command": "apt-get update", "user": "root"}`), api.CodeForbidden, "allow_root")
}

func TestOnlyANewVolumeIsLaidOut(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	s.expect(sb, "LC_ALL=C stat -c '%n %u %a' *", "WORKSPACE.md 1000 644\nprojects 1000 755\ntmp 1000 755\nuploads 1000 755")
	s.expect(sb, "echo mine > WORKSPACE.md && rmdir tmp", "")

	s.replaceInstance(sb)
	s.expect(sb, "cat WORKSPACE.md && echo */", "mine\nprojects/ uploads/")
}

func TestAHostFolderAtTheWorkspaceIsLeftAsItIs(t *testing.T) {
	needs(t, canMountHost)
	t.Parallel()
	s := newServer(t)
	folder := s.identity.tempDir(t)
	s.expect(s.create(api.SandboxSettings{Mounts: []api.Mount{{Path: "/workspace/", HostPath: folder}}}), "ls -A", "")
	if entries := value(os.ReadDir(folder))(t); len(entries) > 0 {
		t.Errorf("the host's folder gained %v", entries)
	}
}

func TestAttachmentsOfOneNameAreAllKept(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	s.expect(sb, "rmdir uploads", "")

	paths := make([]string, 8)
	var uploads sync.WaitGroup
	for i := range paths {
		uploads.Go(func() {
			if info, err := s.AddUpload(t.Context(), sb, "../my data.tar.gz", strings.NewReader(fmt.Sprint(i))); err != nil {
				t.Error(err)
			} else {
				paths[i] = info.Path
			}
		})
	}
	uploads.Wait()
	for i, path := range paths {
		s.expect(sb, "cat "+path, fmt.Sprint(i))
	}
	for _, want := range []string{"/workspace/uploads/my_data.tar.gz", "/workspace/uploads/my_data-8.tar.gz"} {
		if !slices.Contains(paths, want) {
			t.Errorf("%s isn't among %v", want, paths)
		}
	}
	s.expect(sb, "ls -A uploads | wc -l; echo $(LC_ALL=C ls -A)", "8\nWORKSPACE.md projects tmp uploads")
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+sb+"/uploads", "x"), api.CodeInvalid, "name")
}

func TestAnAttachmentIsNotWrittenThroughALinkOfItsName(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	s.expect(sb, "ln -s ../elsewhere uploads/notes", "")
	info := decode[api.FileInfo](t, s.request("POST", "/v1/sandboxes/"+sb+"/uploads?name=notes", "text"), http.StatusCreated)
	s.expect(sb, "test ! -e elsewhere && stat -c '%n %u' "+info.Path, "/workspace/uploads/notes-2 1000")
}

func TestInstructionsDescribeTheSandboxWithoutWakingIt(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create(api.SandboxSettings{Env: map[string]string{"API_KEY": "hunter2"}, Lifecycle: api.Lifecycle{IdleStopMS: new(int64(90 * 60_000))}})
	value(s.SetCommandPolicy(t.Context(), api.CommandPolicy{Rules: []api.CommandRule{{Pattern: "git push *", Action: api.PolicyConfirm}}}))(t)
	value(s.Stop(t.Context(), sb, api.StopRequest{}))(t)

	text := value(s.Instructions(t.Context(), sb))(t).Markdown
	for _, want := range []string{"one folder in `/workspace/projects/`", "Never overwrite", "worktree", "`API_KEY`", "`git push *`", "1h30m"} {
		if !strings.Contains(text, want) {
			t.Errorf("the instructions lack %q:\n%s", want, text)
		}
	}
	if strings.Contains(text, "hunter2") {
		t.Errorf("the instructions show a variable's value:\n%s", text)
	}
	if state := value(s.Sandbox(t.Context(), sb))(t).State; state != api.StateOff {
		t.Errorf("the sandbox is %s", state)
	}
}
