package process

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/driver/drivertest"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/lineage"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/testenv"
	"github.com/sandlot/sandlot/internal/wire"
)

var must = testenv.Must

func newOptions(t *testing.T) Options {
	if err := requireGit(); err != nil {
		testenv.Missing(t, "%v", err)
	}
	return Options{Dir: t.TempDir(), Installation: ident.New()}
}

func open(t *testing.T, opts Options) *Driver {
	d, err := New(opts)
	must(t, err)
	return d
}

func TestConformance(t *testing.T) {
	t.Parallel()
	opts := newOptions(t)
	drivertest.Run(t, func(t *testing.T) driver.Driver { return open(t, opts) })
}

// box is a running instance.
type box struct {
	*link.Link
	t  *testing.T
	d  *Driver
	id string
}

func start(t *testing.T, d *Driver) box {
	id := ident.New()
	t.Cleanup(func() { must(t, d.Destroy(context.Background(), id)) })
	must(t, d.Start(t.Context(), driver.Spec{Sandbox: id, Instance: id}))
	conn, err := d.Connect(t.Context(), id)
	must(t, err)
	l, err := link.New(t.Context(), conn, 1)
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return box{l, t, d, id}
}

func (b box) call(op wire.Op, args, reply any) { must(b.t, b.Call(b.t.Context(), op, args, reply)) }

// spawn begins a script in which NAME.sleep is a process that sleeps, and returns the pids of those named.
func (b box) spawn(script string, names ...string) (command *wire.Stream, pids []int) {
	workspace := filepath.Join(b.d.folder(b.id), "workspace")
	for _, name := range names {
		must(b.t, os.WriteFile(filepath.Join(workspace, name+".sleep"), []byte("#!/bin/sh\necho $$ >"+name+"; exec /bin/sleep 300\n"), 0o600))
	}
	command, err := b.Open(b.t.Context(), wire.OpRun, wire.Run{ID: ident.New(), Spec: &wire.Spec{Script: "chmod +x *.sleep; " + script}})
	must(b.t, err)
	for _, name := range names {
		var pid int
		testenv.Eventually(b.t, name+" has started", func() bool {
			text, _ := os.ReadFile(filepath.Join(workspace, name))
			_, err := fmt.Sscanf(string(text), "%d\n", &pid)
			return err == nil
		})
		pids = append(pids, pid)
	}
	return command, pids
}

// expectState waits until each process is sleeping (S), stopped (T) or gone (Z).
func expectState(t *testing.T, want string, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		testenv.Eventually(t, fmt.Sprintf("process %d is in state %s", pid, want), func() bool {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return err != nil && want == "Z" || strings.Contains(string(stat), ") "+want+" ")
		})
	}
}

func TestOnlyItsOwnDescendantsAreListedPausedAndEnded(t *testing.T) {
	t.Parallel()
	d := open(t, newOptions(t))
	b, neighbour := start(t, d), start(t, d)
	stranger := exec.Command("sleep", "300")
	must(t, stranger.Start())
	t.Cleanup(func() { _, _ = stranger.Process.Kill(), stranger.Wait() })
	_, bystanders := neighbour.spawn("./n.sleep", "n")
	bystanders = append(bystanders, stranger.Process.Pid)

	const shed = "ulimit -x 100; "
	command, tree := b.spawn(`setsid ./a.sleep & (env -i setsid ./b.sleep &); (`+shed+`./c.sleep) & `+shed+`exec ./lead.sleep`, "a", "b", "c", "lead")
	_, others := b.spawn(`(setsid ./d.sleep &)`, "d")
	var listed api.Processes
	b.call(wire.OpProcesses, wire.None{}, &listed)
	for pid, want := range map[int]bool{tree[0]: true, tree[1]: true, tree[2]: true, tree[3]: true, others[0]: true, bystanders[0]: false, bystanders[1]: false} {
		if slices.ContainsFunc(listed.Items, func(p api.Process) bool { return p.PID == pid }) != want {
			t.Errorf("process %d: want listed to be %v in %+v", pid, want, listed.Items)
		}
	}
	for _, pid := range bystanders {
		if err := b.Call(t.Context(), wire.OpStopProcess, pid, nil); api.CodeOf(err) != api.CodeNotFound {
			t.Errorf("stopping a bystander gave %v", err)
		}
	}

	_, unmarked := b.spawn(shed+`(setsid ./e.sleep &)`, "e")
	others = append(others, unmarked...)
	b.call(wire.OpPause, wire.None{}, nil)
	expectState(t, "T", slices.Concat(tree, others)...)
	expectState(t, "S", bystanders...)
	b.call(wire.OpResume, wire.None{}, nil)

	must(t, command.Send(wire.Control{Stop: true}))
	expectState(t, "Z", tree...)
	expectState(t, "S", others...)

	must(t, d.Destroy(t.Context(), b.id))
	expectState(t, "Z", others...)
	expectState(t, "S", bystanders...)
}

func (b box) signalGuest(child int, sig unix.Signal) {
	all, err := lineage.Find(b.d.instance(b.id).owns)
	must(b.t, err)
	with := func(pid int) lineage.Process {
		return all[slices.IndexFunc(all, func(p lineage.Process) bool { return p.PID == pid })]
	}
	with(with(child).Parent).Signal(sig)
	<-b.Closed()
}

func TestALostHandleIsUnknown(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(b box, child int){
		"the guest is killed":   func(b box, child int) { b.signalGuest(child, unix.SIGKILL) },
		"its folder is removed": func(b box, _ int) { must(b.t, os.RemoveAll(b.d.instance(b.id).dir)) },
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t, open(t, newOptions(t)))
			_, pids := b.spawn("exec ./a.sleep", "a")
			lose(b, pids[0])
			testenv.Eventually(t, "the instance's fate is unknown", func() bool {
				alive, err := b.d.Alive(t.Context(), b.id)
				if !alive && err == nil {
					t.Fatal("the instance was reported gone while its command ran")
				}
				return err != nil
			})
			must(t, b.d.Destroy(t.Context(), b.id))
			expectState(t, "Z", pids...)
			if alive, err := b.d.Alive(t.Context(), b.id); alive || err != nil {
				t.Errorf("after Destroy, Alive gave %v and %v", alive, err)
			}
		})
	}
}

func TestAGuestThatIsToldToEndTakesItsCommandsWithIt(t *testing.T) {
	t.Parallel()
	b := start(t, open(t, newOptions(t)))
	_, pids := b.spawn("(setsid ./b.sleep &); exec ./a.sleep", "a", "b")
	b.signalGuest(pids[0], unix.SIGTERM)
	expectState(t, "Z", pids...)
}

func TestARootThatHoldsSandboxesIsNotAbandoned(t *testing.T) {
	t.Parallel()
	opts := newOptions(t)
	d := open(t, opts)
	must(t, os.Mkdir(d.folder("one"), 0o700))
	opts.Root = t.TempDir()
	if _, err := New(opts); err == nil || !strings.Contains(err.Error(), d.root+" still holds") {
		t.Errorf("a new root gave %v", err)
	}
	must(t, d.RemoveVolume(t.Context(), "one"))
	open(t, opts)
}
