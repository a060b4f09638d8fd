package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/module/moduletest"
	"github.com/sandlot/sandlot/internal/testenv"
)

// flaky stands before a provider. It refuses the first create, loses the reply to the second, and
// cuts lists to one machine a page.
func flaky(t *testing.T, provider string) string {
	target, _ := url.Parse(provider)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	var (
		mu      sync.Mutex
		creates []time.Time
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		req.URL.RawQuery = strings.Replace(req.URL.RawQuery, "limit=100", "limit=1", 1)
		if req.Method == http.MethodPost && req.URL.Path == "/v2/sandboxes" {
			mu.Lock()
			defer mu.Unlock()
			switch creates = append(creates, time.Now()); len(creates) {
			case 1:
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusTooManyRequests)
				return
			case 2:
				if waited := creates[1].Sub(creates[0]); waited < time.Second {
					t.Errorf("it came back after %v", waited)
				}
				proxy.ServeHTTP(httptest.NewRecorder(), req)
				panic(http.ErrAbortHandler)
			}
		}
		proxy.ServeHTTP(w, req)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// dashboard calls the provider behind the module's back.
func dashboard(provider *moduletest.Server) module.REST {
	return module.REST{URL: provider.URL, Header: http.Header{"X-API-Key": {api.E2BKey(provider.Token)}}}
}

func TestMachinesAreMadeOnceAndOnOurTerms(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	m := moduletest.Start(t, subject(flaky(t, provider.URL), provider))
	terms := module.Terms{TimeoutMS: time.Hour.Milliseconds(), CloseNetwork: true, Port: 7477}
	var machine module.Bound
	began := time.Now()
	for _, name := range []string{"first", "second"} {
		testenv.Must(t, m.Call(t.Context(), module.MethodCreate, module.Create{Name: name, Terms: terms}, &machine))
	}
	var listing module.Listing
	if testenv.Must(t, m.Call(t.Context(), module.MethodList, struct{}{}, &listing)); len(listing.Machines) != 2 {
		t.Errorf("the list has %v", listing.Machines)
	}
	if testenv.Must(t, moduletest.Start(t, subject(provider.URL, provider)).Call(t.Context(), module.MethodList, struct{}{}, &listing)); len(listing.Machines) != 0 {
		t.Errorf("another installation sees %v", listing.Machines)
	}

	expectTerms := func(closed bool) {
		t.Helper()
		var info struct {
			EndAt     time.Time
			Lifecycle struct{ OnTimeout string }
			Network   struct{ AllowPublicTraffic *bool }
		}
		testenv.Must(t, dashboard(provider).JSON(t.Context(), module.Call{Method: http.MethodGet, Path: "/sandboxes/" + machine.Binding}, &info))
		network, err := provider.Network(t.Context(), machine.Binding)
		testenv.Must(t, err)
		if info.EndAt.Before(began.Add(time.Hour-time.Second)) || info.Lifecycle.OnTimeout != "pause" || info.Network.AllowPublicTraffic == nil || *info.Network.AllowPublicTraffic ||
			(network.Sandbox.Default == api.NetworkDeny) != closed || len(network.Sandbox.Allow) > 0 {
			t.Errorf("the machine has %+v, and the policy %+v", info, network.Sandbox)
		}
	}
	expectTerms(true)
	for _, terms.CloseNetwork = range []bool{false, true} {
		testenv.Must(t, m.Call(t.Context(), module.MethodStop, machine, nil))
		began = time.Now()
		testenv.Must(t, m.Call(t.Context(), module.MethodOpen, module.Open{Binding: machine.Binding, Wake: true, Terms: terms}, nil))
		expectTerms(terms.CloseNetwork)
	}
}

func TestWhatTheProviderDoesByItselfLosesNoFiles(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	e2b := subject(provider.URL, provider)
	s := moduletest.Serve(t, e2b.Settings(t), e2b.Env)
	box, err := s.Create(t.Context(), api.SandboxSettings{})
	testenv.Must(t, err)
	checkpoint, err := s.CreateCheckpoint(t.Context(), box.ID, api.CheckpointRequest{})
	testenv.Must(t, err)
	s.Expect(t, box.ID, "echo later >file", "")
	var machines, snapshots []struct{ SandboxID, SnapshotID string }
	testenv.Must(t, dashboard(provider).JSON(t.Context(), module.Call{Method: http.MethodGet, Path: "/v2/sandboxes"}, &machines))
	testenv.Must(t, dashboard(provider).JSON(t.Context(), module.Call{Method: http.MethodGet, Path: "/snapshots"}, &snapshots))

	s.Kill()
	testenv.Must(t, dashboard(provider).JSON(t.Context(), module.Call{Method: http.MethodPost, Path: "/sandboxes/" + machines[0].SandboxID + "/pause"}, nil))
	s.Launch()
	s.Expect(t, box.ID, "cat file", "later")

	testenv.Must(t, dashboard(provider).JSON(t.Context(), module.Call{Method: http.MethodDelete, Path: "/templates/" + snapshots[0].SnapshotID}, nil))
	if _, err := s.Restore(t.Context(), box.ID, checkpoint.ID); api.CodeOf(err) != api.CodeCheckpointUnavailable {
		t.Errorf("a restore from a snapshot that is gone gave %v", err)
	}
	s.Expect(t, box.ID, "cat file", "later")
}

func TestAServerDoesNotCloseTheNetworkUnderAnOpenSandbox(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	e2b := subject(provider.URL, provider)
	s := moduletest.Serve(t, e2b.Settings(t)+"network = 'open'\n", e2b.Env)
	if _, err := s.Create(t.Context(), api.SandboxSettings{Network: api.Network{Default: api.NetworkDeny}}); api.CodeOf(err) != api.CodeUnsupported {
		t.Errorf("a policy that nothing enforces gave %v", err)
	}
	_, err := s.Create(t.Context(), api.SandboxSettings{})
	testenv.Must(t, err)
	s.Kill()
	closed := s.Settings + ".closed"
	testenv.Must(t, os.WriteFile(closed, []byte(e2b.Settings(t)), 0o600))
	refusal, _ := moduletest.Sandlot(t, e2b.Env, "serve", "--data", s.Data, "--config", closed, "--listen", "127.0.0.1:0").CombinedOutput()
	if !strings.Contains(string(refusal), "was started with an open network") {
		t.Errorf("the server said %q", refusal)
	}
}
