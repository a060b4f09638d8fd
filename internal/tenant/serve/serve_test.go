package serve_test

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/driver/drivertest"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/tenant"
	_ "github.com/sandlot/sandlot/internal/tenant/serve"
	"github.com/sandlot/sandlot/internal/testenv"
	"github.com/sandlot/sandlot/internal/wire"
)

var must = testenv.Must

func (h *hosted) started(t *testing.T, sandbox string) (instance string) {
	instance = ident.New()
	t.Cleanup(func() { must(t, h.Destroy(context.Background(), instance)) })
	must(t, h.Start(t.Context(), driver.Spec{Sandbox: sandbox, Instance: instance}))
	return instance
}

func (h *hosted) conn(t *testing.T, instance string) net.Conn {
	conn, err := h.Connect(t.Context(), instance)
	must(t, err)
	return conn
}

// succeeds runs a script that prints nothing.
func (h *hosted) succeeds(t *testing.T, instance, script string) {
	t.Helper()
	l, err := link.New(t.Context(), h.conn(t, instance), 1)
	must(t, err)
	defer l.Close()
	s, err := l.Open(t.Context(), wire.OpRun, wire.Run{ID: ident.New(), Spec: &wire.Spec{Script: "exec >/dev/null 2>&1; " + script}})
	must(t, err)
	must(t, s.Recv(&wire.Started{}))
	var batch wire.Batch
	if must(t, s.Recv(&batch)); batch.Exit == nil || batch.Exit.Code != 0 {
		t.Errorf("%s\ngave %+v", script, batch.Exit)
	}
}

func TestCommandsGetTheImagesVariablesAndNotTheOrders(t *testing.T) {
	h := newHosted(t)
	instance := h.started(t, "s")
	h.succeeds(t, instance, `[ $OF_THE_IMAGE = kept ] && [ "$SANDLOT_WORKSPACE_DIR" = "$PWD" ] && [ -n "$https_proxy" ] && command -v sandlot`)
	h.succeeds(t, instance, `[ -z "$`+tenant.OrdersVar+`" ] && ! grep -q `+tenant.OrdersVar+` /proc/$PPID/environ`)
}

func TestAParkedVolumeComesBackOnANewMachine(t *testing.T) {
	h := newHosted(t)
	first := h.started(t, "s")
	h.succeeds(t, first, `echo 1 >f; mkdir ~/locked; echo 2 >~/locked/g; chmod 0 ~/locked; truncate -s 1G sparse`)
	must(t, h.Park(t.Context(), "s", h.conn(t, first)))
	must(t, h.Destroy(t.Context(), first))
	must(t, errors.Join(os.Chmod(h.home("s")+"/locked", 0o700), os.RemoveAll(h.home("s"))))
	if size, err := h.Size(t.Context(), driver.Holding{ID: "s"}); err != nil || size > 1<<20 {
		t.Errorf("the parked volume takes %d bytes, %v", size, err)
	}

	second := h.started(t, "s")
	h.succeeds(t, second, `[ $(stat -c %a ~/locked) = 0 ] && chmod 700 ~/locked && [ "$(cat f ~/locked/g | xargs)" = "1 2" ] && [ $(stat -c %s sparse) = 1073741824 ]`)
	if pending, err := h.Pending(t.Context(), "s"); pending || err != nil {
		t.Errorf("after the start pending is %v, %v", pending, err)
	}
}

func TestAGuestServesOnlyAFilledVolumeAndFillsOnlyAnUnusedOne(t *testing.T) {
	h, instance := newHosted(t), ident.New()
	t.Cleanup(func() { must(t, h.Destroy(context.Background(), instance)) })
	must(t, h.launch(driver.Spec{Sandbox: "s", Instance: instance}, true))
	if _, err := link.New(t.Context(), h.conn(t, instance), 1); api.CodeOf(err) != api.CodeUnavailable {
		t.Errorf("a server that came too early got %v", err)
	}
	must(t, h.Checkpoint(t.Context(), "none", "empty", nil))
	must(t, h.Clone(t.Context(), "empty", "s"))
	must(t, h.Fill(t.Context(), "s", h.conn(t, instance)))
	h.succeeds(t, instance, `touch work`)

	must(t, h.Clone(t.Context(), "empty", "s"))
	if err := h.Fill(t.Context(), "s", h.conn(t, instance)); api.CodeOf(err) != api.CodeConflict {
		t.Errorf("a second fill gave %v", err)
	}
	h.succeeds(t, instance, `[ -e work ]`)
}

func TestAGuestThatCannotServeSaysWhy(t *testing.T) {
	home := t.TempDir()
	fit := tenant.Orders{Instance: "i", Hosted: true, Workspace: home + "/w", Run: home + "/run", Listen: "127.0.0.1:0", Key: keys.GuestKey("i")}
	for cause, spoil := range map[string]func(*tenant.Orders){
		"key is missing":   func(o *tenant.Orders) { o.Key = "" },
		"listening":        func(o *tenant.Orders) { o.Listen = "127.0.0.1:99999" },
		"can allow root":   func(o *tenant.Orders) { o.AllowRoot = true },
		"name no instance": func(o *tenant.Orders) { o.Instance = "" },
		"not a directory":  func(o *tenant.Orders) { o.Workspace = "/dev/null/w" },
		"only a hosted":    func(o *tenant.Orders) { o.Hosted = false },
	} {
		orders := fit
		spoil(&orders)
		if output, err := guestCommand(home, orders, tenant.Start).CombinedOutput(); err == nil || !strings.Contains(string(output), cause) {
			t.Errorf("got %q and %v, want a failure about %q", output, err, cause)
		}
	}
	fit.Hosted = false
	if output, _ := guestCommand(home, fit, tenant.Serve).CombinedOutput(); !strings.Contains(string(output), "isn't process 1") {
		t.Errorf("outside a container the guest said %q", output)
	}
}

func TestAnInstalledGuestKnocks(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		must(t, guestCommand(dir, tenant.Orders{}, tenant.Install, dir+"/bin", dir+"/volume/home").Run())
	}
	_, err := os.Stat(dir + "/volume/home")
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	knock := func() int {
		command := exec.Command(filepath.Join(dir, "bin", tenant.ProgramName), tenant.Args(tenant.Knock, listener.Addr().String())...)
		_ = command.Run()
		return command.ProcessState.ExitCode()
	}
	open := knock()
	listener.Close()
	if closed := knock(); open != 0 || closed != tenant.ExitShutOut {
		t.Errorf("an open port gave %d, and a closed one %d", open, closed)
	}
}

// forgetful breaks the contract.
type forgetful struct{ *hosted }

func (forgetful) Instances(context.Context) ([]string, error) { return nil, nil }

func TestTheSuiteRunsOutsideGoTest(t *testing.T) {
	d := forgetful{newHosted(t)}
	var outcomes []drivertest.Outcome
	ok := drivertest.Check(t.Context(), func() (driver.Driver, error) { return d, nil },
		regexp.MustCompile("RunsACommand|DestroyIsConfirmed|CannotHarm"), func(r drivertest.Result) { outcomes = append(outcomes, r.Outcome) })
	if ok || !slices.Equal(outcomes, []drivertest.Outcome{drivertest.Passed, drivertest.Failed, drivertest.Skipped}) {
		t.Errorf("ok is %v, with %v", ok, outcomes)
	}
	if len(d.running) != 0 {
		t.Errorf("the failed case left %v", d.running)
	}
}
