package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/kube"
)

// expectFailures checks that a preflight fails exactly the named checks, each with a cause and a cure.
func (s *server) expectFailures(settings api.SandboxSettings, want ...string) {
	s.t.Helper()
	report := value(s.Preflight(s.t.Context(), settings))(s.t)
	var failed []string
	for _, c := range report.Checks {
		if c.Required && !c.OK && c.Detail != "" && c.Fix != "" {
			failed = append(failed, c.Name)
		}
	}
	if report.OK != (len(want) == 0) || !slices.Equal(slices.Sorted(slices.Values(failed)), slices.Sorted(slices.Values(want))) {
		s.t.Errorf("%+v\ngave %+v; want the failures %q", settings, report, want)
	}
}

// surveys reports whether the driver is a driver.Surveyor. What only one can tell is otherwise unchecked.
func surveys() bool { return tested.name != kube.Name }

func needsSurveyor(t *testing.T) {
	if !surveys() {
		t.Skipf("the %s driver can't look into an image or at its disk before a start", tested.name)
	}
}

func TestPreflightNamesWhatWouldFailAndMakesNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	if report := decode[api.Report](t, s.request("POST", "/v1/preflight", ""), http.StatusOK); !report.OK || len(report.Checks) == 0 {
		t.Errorf("the default settings gave %+v", report)
	}
	s.expectFailures(api.SandboxSettings{Driver: "other"}, "driver")
	s.expectFailures(api.SandboxSettings{Mounts: []api.Mount{{Path: "/data", HostPath: "/no/such/folder"}}}, "mounts")
	if surveys() {
		s.expectFailures(api.SandboxSettings{Requires: []string{"cat", "/usr/bin/env"}})
		s.expectFailures(api.SandboxSettings{Image: "127.0.0.1:1/other"}, "image")
		s.expectFailures(api.SandboxSettings{Requires: []string{"no-such-tool"}, Resources: api.Resources{DiskMB: 1}}, "program no-such-tool", "resources.disk_mb")
	} else {
		s.expectFailures(api.SandboxSettings{Requires: []string{"cat"}}, "programs")
		s.expectFailures(api.SandboxSettings{Image: "host"}, "image")
	}
	value(s.SetCommandPolicy(t.Context(), api.CommandPolicy{Rules: []api.CommandRule{{Pattern: "curl *", Action: api.PolicyDeny}}}))(t)
	s.expectFailures(api.SandboxSettings{Hooks: api.Hooks{Start: "curl localhost"}}, "command policy")
	expectProblem(t, s.request("POST", "/v1/preflight", `{"requires": ["../bin/sh"]}`), api.CodeInvalid, "requires[0]")

	sandboxes := value(client.Collect(s.Sandboxes(t.Context(), client.SandboxFilter{})))(t)
	if volumes := tested.volumes(s); len(sandboxes)+len(volumes)+len(s.instances()) > 0 {
		t.Errorf("preflight made %v, %v and %v", sandboxes, volumes, s.instances())
	}
}

func TestPreflightFindsTheProgramsThatASandboxWould(t *testing.T) {
	onlyOn(t, "native") // whose image is the host's folders
	t.Parallel()
	shown, hidden := identity{}.tempDir(t), identity{}.tempDir(t)
	must(t, os.Chmod(shown, 0o755))
	for _, path := range []string{shown + "/tool", hidden + "/tool"} {
		must(t, os.WriteFile(path, []byte("#!/bin/sh\n"), 0o755))
	}
	must(t, os.Symlink(hidden+"/tool", shown+"/linked"))
	s := newServer(t, options{settings: fmt.Sprintf("[host_image]\nfolders = [%q]\npath = [%[1]q]", shown)})

	s.expectFailures(api.SandboxSettings{Requires: []string{"tool", "linked", hidden + "/tool"}}, "program linked", "program "+hidden+"/tool")
	s.expect(s.create(), "tool && ! linked && ! "+hidden+"/tool", "")
}

func TestPreflightSeesSlotsAndQuotas(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "[limits]\nmax_running = 1"})
	sb := s.create()
	s.expectFailures(api.SandboxSettings{}, "capacity")
	value(s.Stop(t.Context(), sb, api.StopRequest{}))(t)
	s.expectFailures(api.SandboxSettings{})
	value(s.SetWorkspaceQuota(t.Context(), api.Quota{Sandboxes: new(int64(1))}))(t)
	s.expectFailures(api.SandboxSettings{}, "quota")
}

func TestALimitThatCannotBeEnforcedFailsPreflightOnlyIfAskedFor(t *testing.T) {
	onlyOn(t, "native")
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can start a server that surely has no cgroup")
	}
	s := newServer(t, options{identity: identity{ordinary: true}})
	s.expectFailures(api.SandboxSettings{})
	s.expectFailures(api.SandboxSettings{Resources: api.Resources{MemoryMB: 64}}, "resources.memory_mb")
}

func TestAnEphemeralSandboxStartsOnlyIfItPassesPreflight(t *testing.T) {
	needsSurveyor(t)
	t.Parallel()
	ephemeral := func(program string) api.SandboxSettings {
		return api.SandboxSettings{Lifecycle: api.Lifecycle{Ephemeral: true}, Requires: []string{program}}
	}
	expectFailedStart := func(s *server, program, reason string) {
		t.Helper()
		if sb, err := s.Create(t.Context(), ephemeral(program)); !errors.Is(err, client.ErrFailed) || !strings.Contains(sb.Reason, reason) {
			t.Errorf("got %+v and %v, want a sandbox that failed at %q", sb, err, reason)
		}
	}
	s := newServer(t, options{settings: "[limits]\nmax_running = 1"})
	expectFailedStart(s, "no-such-tool", "preflight: program no-such-tool")
	s.expect(s.create(ephemeral("cat")), "echo ready", "ready")

	full := newServer(t, options{settings: "[limits]\nmin_free_mb = 1_000_000_000"})
	expectFailedStart(full, "cat", "preflight: disk")
	full.expect(full.create(), "echo lasting", "lasting")
}

func TestThePreflightCommandFailsWithItsReport(t *testing.T) {
	needsSurveyor(t)
	d := newDesk(t)
	if report := d.ok("preflight", "--require", "cat"); !strings.Contains(report, "ok    program cat") {
		t.Errorf("it printed:\n%s", report)
	}
	d.command("preflight", "--require", "no-such-tool").start().shows("FAIL  program no-such-tool").exits(125)
}
