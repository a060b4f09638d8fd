package e2e

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/testenv"
)

// desk is where somebody types commands: a working folder, and a data folder with no server yet.
type desk struct {
	t       *testing.T
	program string
	work    string
	data    datadir.Dir
	env     []string
}

func newDesk(t *testing.T) desk {
	t.Helper()
	t.Parallel()
	requireSandboxes(t)
	data := value(datadir.Open(filepath.Join(t.TempDir(), "data")))(t)
	d := desk{t: t, program: binary, work: t.TempDir(), data: data}
	d.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SANDLOT_") })
	d = d.with("SANDLOT_DATA=" + data.Path())
	if !onNative() {
		d.configure("")
	}
	t.Cleanup(d.tidy)
	return d
}

// configure writes the settings of the desk's server.
func (d desk) configure(settings string) {
	must(d.t, os.WriteFile(d.data.Path("sandlot.toml"), []byte(withDriver(d.t, settings)), 0o600))
}

// with returns the same desk with more variables.
func (d desk) with(env ...string) desk {
	d.env = slices.Concat(d.env, env)
	return d
}

// tidy purges the desk's sandboxes and ends its server.
func (d desk) tidy() {
	if _, err := os.Stat(d.data.TokenFile()); err != nil {
		return // no server ever ran
	}
	if ids := strings.Fields(d.ok("ls", "--all", "-q")); len(ids) > 0 {
		d.ok(append([]string{"rm", "--purge"}, ids...)...)
	}
	if server, held := d.data.Holder(); held {
		_ = server.Terminate()
	}
	d.awaitNoServer()
	if tested.tidy != nil {
		tested.tidy(&server{t: d.t, Data: d.data.Path()})
	}
}

func (d desk) server() datadir.Holder {
	d.t.Helper()
	server, held := d.data.Holder()
	if !held {
		d.t.Fatal("no server runs")
	}
	return server
}

func (d desk) awaitNoServer() {
	d.t.Helper()
	testenv.Eventually(d.t, "the server has left", func() bool { _, held := d.data.Holder(); return !held })
}

// write makes a file in the working folder.
func (d desk) write(name, content string) {
	d.t.Helper()
	path := filepath.Join(d.work, name)
	must(d.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
}

// read returns a file in the working folder, or the error as text.
func (d desk) read(name string) string {
	content, err := os.ReadFile(filepath.Join(d.work, name))
	if err != nil {
		return err.Error()
	}
	return string(content)
}

// invocation is one run of the command line.
type invocation struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr transcript
}

// command prepares a run, whose fields may be changed before start.
func (d desk) command(args ...string) *invocation {
	i := &invocation{Cmd: exec.Command(d.program, args...), t: d.t}
	i.Dir, i.Env, i.Stdout, i.Stderr = d.work, d.env, &i.stdout, &i.stderr
	return i
}

// ok runs a command that must succeed, and returns its output.
func (d desk) ok(args ...string) string {
	d.t.Helper()
	return d.command(args...).start().exits(0).stdout.String()
}

// prints runs a command that must succeed with exactly the given output.
func (d desk) prints(want string, args ...string) {
	d.t.Helper()
	if got := d.ok(args...); got != want {
		d.t.Errorf("%q printed %q, want %q", args, got, want)
	}
}

// refuses runs a command that must fail as Sandlot's own failures do, naming the cause.
func (d desk) refuses(cause string, args ...string) {
	d.t.Helper()
	d.command(args...).start().exits(125).complains(cause)
}

func (i *invocation) from(stdin io.Reader) *invocation {
	i.Stdin = stdin
	return i
}

func (i *invocation) start() *invocation {
	i.t.Helper()
	must(i.t, i.Start())
	hung := time.AfterFunc(2*time.Minute, func() { _ = i.Process.Kill() })
	i.t.Cleanup(func() {
		hung.Stop()
		_ = i.Process.Kill()
		_ = i.Wait()
	})
	return i
}

func (i *invocation) signal(sig os.Signal) *invocation {
	i.t.Helper()
	must(i.t, i.Process.Signal(sig))
	return i
}

// shows waits until the output holds text.
func (i *invocation) shows(text string) *invocation {
	i.t.Helper()
	testenv.Eventually(i.t, "the output has "+text, func() bool { return strings.Contains(i.stdout.String(), text) })
	return i
}

// exits waits for the end, which must have the given status; -1 stands for death by a signal.
func (i *invocation) exits(status int) *invocation {
	i.t.Helper()
	_ = i.Wait()
	if got := i.ProcessState.ExitCode(); got != status {
		i.t.Fatalf("%q exited with %d, want %d\n%.2000s", i.Args[1:], got, status, cmp.Or(i.stderr.String(), i.stdout.String()))
	}
	return i
}

func (i *invocation) complains(cause string) {
	i.t.Helper()
	if got := i.stderr.String(); !strings.HasPrefix(got, "sandlot: ") || !strings.Contains(got, cause) {
		i.t.Errorf("%q said %q, want it to name %q", i.Args[1:], got, cause)
	}
}

// transcript is output that may be read while it is being written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// openPipe returns a pipe that is closed when the test ends.
func openPipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}
