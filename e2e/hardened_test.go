package e2e

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
)

var _ = addAccess(map[string]accessRow{
	"getHardening": {refuses: forUsers},
	"setHardening": {refuses: forAdmins | subagents, body: `{"enforced":false}`},
}, func(*server, map[string]string) {})

// canHarden reports whether a server can enforce hardened mode, and checks that it refuses it if not.
func (s *server) canHarden() bool {
	s.t.Helper()
	report := post[api.Report](s, "/v1/preflight", object{"hardened": true}, http.StatusOK)
	i := slices.IndexFunc(report.Checks, func(c api.Check) bool { return c.Name == "hardened" })
	if i < 0 || report.Checks[i].OK != report.OK {
		s.t.Fatalf("preflight gave %+v", report)
	}
	if !report.OK {
		cause := "cgroup"
		if !declares(s.t, canBeHardened) {
			cause = tested.capabilities(s.t).Hardening.Why
		}
		expectProblem(s.t, s.request("POST", "/v1/sandboxes", `{"hardened":true}`), api.CodeUnsupported, cause)
		expectProblem(s.t, s.request("PUT", "/v1/policy/hardening", `{"enforced":true}`), api.CodeUnsupported, cause)
	}
	return report.OK
}

const tryPtrace = `python3 -c 'import ctypes; print(ctypes.CDLL(None).ptrace(0, 0, 0, 0))'`

func TestHardenedModeIsEnforcedWholeOrRefused(t *testing.T) {
	t.Parallel()
	forEachIdentity(t, func(t *testing.T, id identity) {
		s := newServer(t, options{identity: id})
		if can := s.canHarden(); os.Geteuid() == 0 && can != (declares(t, canBeHardened) && (!id.ordinary || id.delegated)) {
			t.Fatalf("it can be enforced: %v", can)
		} else if !can {
			return
		}
		sb := value(s.Create(t.Context(), api.SandboxSettings{Hardened: true}))(t)
		if r := sb.Resources; r.CPUs == 0 || r.MemoryMB == 0 || r.PIDs == 0 {
			t.Errorf("its limits are %+v", r)
		}
		s.expect(sb.ID, tryPtrace+`; grep NoNewPrivs /proc/self/status | cut -f2; touch /x 2>/dev/null || echo read-only`, "-1\n1\nread-only")
	})
}

func TestAWorkspaceHardensTheSandboxesThatItHasAndWillHave(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t, options{settings: allowRootIfPossible(t)}), t.Context()
	if !s.canHarden() {
		return
	}
	before := s.create(api.SandboxSettings{Persist: persistences(t)[0]})
	s.expect(before, "echo kept >f; "+tryPtrace, "0")
	value(s.SetHardening(ctx, api.Hardening{Enforced: true}))(t)
	s.awaitState(before, api.StateOff, "hardened")
	after := s.create()
	value(s.SetHardening(ctx, api.Hardening{}))(t)
	fork := post[api.Page[api.Sandbox]](s, "/v1/sandboxes/"+before+"/fork", object{}, http.StatusCreated).Items[0].ID
	for _, sb := range []string{before, after, fork} {
		s.expect(sb, tryPtrace+`; awk '$2 == "/" { print substr($4, 1, 2) }' /proc/mounts`, "-1\nro")
		if r := s.request("POST", "/v1/sandboxes/"+sb+"/commands", `{"command":"id","user":"root"}`); r.Status != http.StatusForbidden || !strings.Contains(string(r.Body), "root") {
			t.Errorf("root got %d %s", r.Status, r.Body)
		}
	}
	s.expect(before, "cat f", "kept")
	if s.show(s.create()).Hardened {
		t.Error("it is still enforced")
	}
}

func allowRootIfPossible(t *testing.T) string {
	if !rootIsPossible(t) {
		return ""
	}
	return "[sandbox]\nallow_root = true"
}
