package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/module/host"
	"github.com/sandlot/sandlot/internal/module/moduletest"
	standin "github.com/sandlot/sandlot/internal/standin/modal"
)

func TestMain(m *testing.M) { moduletest.Main(m, main) }

func on(p *standin.Provider, options map[string]any, env ...string) moduletest.Subject {
	return moduletest.Subject{Name: "modal", Env: append(p.Env(), env...), Options: options}
}

func TestOnAStandIn(t *testing.T) {
	t.Parallel()
	p := standin.New(t)
	moduletest.Run(t, on(p, nil))
	if running, snapshots := len(p.Running()), p.Snapshots(); running+snapshots > 0 {
		t.Errorf("%d sandboxes and %d snapshots are left", running, snapshots)
	}
}

func TestLive(t *testing.T) { moduletest.Run(t, moduletest.Live(t, "modal")) }

func call[Result any](t *testing.T, m *host.Module, method module.Method, params any) (result Result) {
	t.Helper()
	if err := m.Call(t.Context(), method, params, &result); err != nil {
		t.Fatalf("%s: %v", method, err)
	}
	return result
}

func expectRefusal(t *testing.T, m *host.Module, method module.Method, params any, code module.Code, cause string) {
	t.Helper()
	if err := m.Call(t.Context(), method, params, new(any)); module.CodeOf(err) != code || !strings.Contains(err.Error(), cause) {
		t.Errorf("%s gave %v (%s), want %s about %q", method, err, module.CodeOf(err), code, cause)
	}
}

func order(name string) module.Create {
	return module.Create{Name: name, Terms: module.Terms{TimeoutMS: 600_500, CloseNetwork: true, Port: 7477}}
}

func TestASandboxGetsItsTermsAndTheOptions(t *testing.T) {
	t.Parallel()
	p := standin.New(t)
	m := moduletest.Start(t, on(p, map[string]any{"cpus": 1.5, "memory_mb": 512, "regions": []string{"eu"}}))
	closed := call[module.Bound](t, m, module.MethodCreate, order("closed"))
	got := p.Running()[closed.Binding]
	network, resources := got.GetNetworkAccess(), got.GetResources()
	if network.GetNetworkAccessType() != pb.NetworkAccess_ALLOWLIST || len(network.GetAllowedCidrs())+len(network.GetAllowedDomains()) > 0 ||
		len(got.GetOpenPorts().GetPorts()) > 0 || got.GetTimeoutSecs() != 601 || got.HasIdleTimeoutSecs() ||
		resources.GetMilliCpuMax() != 1500 || resources.GetMemoryMbMax() != 512 || !slices.Equal(got.GetSchedulerPlacement().GetRegions(), []string{"eu"}) {
		t.Errorf("Modal was asked for %v", got)
	}

	open := order("open")
	open.Terms.CloseNetwork = false
	opened := call[module.Bound](t, m, module.MethodCreate, open)
	if got := p.Running()[opened.Binding]; got.GetNetworkAccess().GetNetworkAccessType() != pb.NetworkAccess_OPEN {
		t.Errorf("with an open network, Modal was asked for %v", got)
	}
}

func TestCreateMakesOneSandboxThroughLimitsAndLostReplies(t *testing.T) {
	t.Parallel()
	p := standin.New(t)
	m := moduletest.Start(t, on(p, nil))
	var want []module.Machine
	for i, faults := range [][]standin.Fault{
		nil,
		{standin.Throttle, standin.Throttle},
		{standin.LoseReply}, // which the SDK tries again
		{standin.LoseReply, standin.LoseReply, standin.LoseReply, standin.LoseReply}, // until it gives up
		{standin.Throttle, standin.LoseReply, standin.Throttle},
	} {
		p.Inject("SandboxCreateV2", faults...)
		name := fmt.Sprint("machine-", i)
		want = slices.Insert(want, 0, module.Machine{Name: name, Binding: call[module.Bound](t, m, module.MethodCreate, order(name)).Binding})
	}
	call[module.Bound](t, moduletest.Start(t, on(p, nil)), module.MethodCreate, order("of-another-installation"))

	p.Inject("SandboxListV2", standin.Throttle)
	if got := call[module.Listing](t, m, module.MethodList, struct{}{}).Machines; !slices.Equal(got, want) || len(p.Running()) != len(want)+1 {
		t.Errorf("of %d sandboxes, the list has %v, want %v", len(p.Running()), got, want)
	}
}

func TestASandboxThatTimedOutOrVanishedIsGone(t *testing.T) {
	t.Parallel()
	p := standin.New(t)
	m := moduletest.Start(t, on(p, nil))
	for name, end := range map[string]func(){"timed-out": func() { p.Skip(11 * time.Minute) }, "vanished": p.Lose} {
		bound := call[module.Bound](t, m, module.MethodCreate, order(name))
		end()
		if got := call[module.Status](t, m, module.MethodStatus, bound); got.State != module.Gone {
			t.Errorf("the sandbox that %s is %s", name, got.State)
		}
		expectRefusal(t, m, module.MethodOpen, module.Open{Binding: bound.Binding}, module.CodeNotFound, "no longer")
		call[struct{}](t, m, module.MethodDestroy, bound)
	}
}

func TestASnapshotLastsUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	p := standin.New(t)
	m := moduletest.Start(t, on(p, nil))
	bound := call[module.Bound](t, m, module.MethodCreate, order("parent"))
	saved := call[module.Saved](t, m, module.MethodCheckpoint, module.Checkpoint{Binding: bound.Binding, Name: "kept"})
	fork := order("fork")
	fork.Checkpoint = saved.Checkpoint

	p.Skip(365 * 24 * time.Hour)
	call[module.Bound](t, m, module.MethodCreate, fork)
	for range 2 {
		call[struct{}](t, m, module.MethodRemoveCheckpoint, saved)
	}
	fork.Name = "late"
	expectRefusal(t, m, module.MethodCreate, fork, module.CodeCheckpointUnavailable, saved.Checkpoint)
}

func TestAStoppedSandboxOutlastsASpellWithAnotherAccount(t *testing.T) {
	t.Parallel()
	own, other := standin.New(t), standin.New(t)
	variables := filepath.Join(t.TempDir(), "modal.env")
	use := func(p *standin.Provider) {
		if err := os.WriteFile(variables, []byte(strings.Join(p.Env(), "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	use(own)
	s := moduletest.Serve(t, on(own, nil).Settings(t)+fmt.Sprintf("credentials_file = %q\n", variables), own.Env())
	box, err := s.Create(t.Context(), api.SandboxSettings{})
	if err != nil {
		t.Fatal(err)
	}
	moveTo := func(p *standin.Provider) {
		s.Kill()
		use(p)
		s.Launch()
	}
	missOnce := func() {
		if _, err := s.Stop(t.Context(), box.ID, api.StopRequest{}); err != nil {
			t.Fatal(err)
		}
		moveTo(other)
		if _, err := s.Start(t.Context(), box.ID); err == nil || !strings.Contains(err.Error(), "is gone") {
			t.Fatalf("the start without its snapshot gave %v", err)
		}
		if _, err := s.Restart(t.Context(), box.ID, api.RestartRequest{}); err != nil {
			t.Fatal(err)
		}
	}
	s.Expect(t, box.ID, "echo kept >file", "")
	missOnce()
	moveTo(own)
	s.Expect(t, box.ID, "cat file", "kept")
	missOnce()
	s.Expect(t, box.ID, "[ ! -e file ] && echo anew", "anew")
}

func TestRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	p := standin.New(t)
	expectRefusal(t, moduletest.Start(t, on(p, nil, "MODAL_TOKEN_SECRET=wrong")), module.MethodCreate, order("a"), module.CodeDenied, tokenSecret)
	expectRefusal(t, moduletest.Start(t, on(p, map[string]any{"image": standin.MissingImage})), module.MethodCreate, order("b"), module.CodeFailed, "manifest unknown")
	expectRefusal(t, moduletest.Start(t, on(p, map[string]any{"image": "im-missing"})), module.MethodCreate, order("c"), module.CodeFailed, "im-missing")

	for cause, o := range map[string]options{
		"can't be empty":    {Image: "debian"},
		"must be a name":    {App: "a", Image: "debian\nRUN true"},
		"can't be negative": {App: "a", Image: "debian", CPUs: -1},
	} {
		if _, err := describe(o); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%+v gave %v, want an error about %q", o, err, cause)
		}
	}
}
