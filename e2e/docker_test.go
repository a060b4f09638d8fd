package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	moby "github.com/moby/moby/client"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/docker"
	"github.com/sandlot/sandlot/internal/docker/dockertest"
	"github.com/sandlot/sandlot/internal/tenant/tenanttest"
	"github.com/sandlot/sandlot/internal/testenv"
)

// newDockerServer starts a server with these lines under [docker].
func newDockerServer(t *testing.T, lines string) *server {
	return newServer(t, options{settings: fmt.Sprintf("[docker]\nguest = %q\n%s", tenanttest.Program(t), lines)})
}

func TestDockerSandboxesOutliveARemoteEnginesRestart(t *testing.T) {
	t.Parallel()
	onlyOn(t, docker.Name)
	e, ctx := dockertest.NewPrivate(t, "--live-restore"), t.Context()
	e.Load(noteImage(t, "remote").saved(t, "tools:1"))
	s := newDockerServer(t, fmt.Sprintf("host = %q\ncert_path = %q\nimage = 'tools:1'", e.Settings.Host, e.Settings.CertPath))
	if report := value(s.Doctor(ctx))(t); !report.OK || !slices.Contains(report.Checks, api.Check{Name: "connection", OK: true, Detail: "TLS"}) {
		t.Errorf("the doctor's report is %+v", report)
	}
	sb := value(s.Create(ctx, api.SandboxSettings{}))(t)
	c := s.background(sb.ID, api.CommandRequest{Command: "cat /note >f; echo before; " + gate("go") + "; echo after"}, "before")

	e.Stop()
	testenv.Eventually(t, "the engine is missed", func() bool { return strings.Contains(s.show(sb.ID).Reason, e.Settings.Host) })
	if state := s.show(sb.ID).State; state != api.StateRunning {
		t.Errorf("with no word from the engine, the sandbox is %s", state)
	}
	e.Start("--live-restore")
	s.expect(sb.ID, ": >/tmp/go", "")
	if c = s.wait(c.ID); c.Stdout != "before\nafter\n" || c.InstanceID != sb.InstanceID {
		t.Errorf("with live-restore the command gave %+v", c)
	}

	e.Stop()
	e.Start() // which ends the containers that it finds
	s.awaitState(sb.ID, api.StateOff, "ended unexpectedly")
	s.expect(sb.ID, "cat f", "remote")
}

func TestDockerKeepsAnotherDriverFromItsInstances(t *testing.T) {
	onlyOn(t, docker.Name)
	d := newDesk(t)
	d.ok("create", "--name", "box")
	d.refuses("the docker driver still has an instance", "serve", "--driver", "process", "--listen", "127.0.0.1:0")
	d.prints("still\n", "exec", "box", "echo", "still")
}

func TestDockerTakesImagesFromTheServerThenTheEngineThenARegistry(t *testing.T) {
	onlyOn(t, docker.Name)
	d, e, ctx := newDesk(t), dockertest.Lab(t), t.Context()
	open, closed := newRegistry(t), newRegistry(t)
	d.configure(fmt.Sprintf("[docker]\nhost = %q\nregistries = [%q]", e.Settings.Host, open.host))
	run := func(want, image string) { t.Helper(); d.prints(want, "run", "--image", image, "--", "cat", "/note") }
	inEngine := func(image string) bool {
		_, err := e.ImageRemove(ctx, image, moby.ImageRemoveOptions{Force: true})
		return err == nil
	}

	allowed := open.push("tools:1", noteImage(t, "pulled by the engine"))
	run("pulled by the engine", allowed)
	d.refuses("the Docker engine couldn't pull", "run", "--image", open.host+"/absent", "--", "true")
	if listed := d.ok("image", "ls"); strings.Contains(listed, allowed) {
		t.Errorf("the server pulled it:\n%s", listed)
	}
	d.command("image", "load").from(noteImage(t, "the server's").saved(t, allowed)).start().exits(0)
	run("the server's", allowed)

	other := closed.push("tools:1", noteImage(t, "pulled by the server"))
	run("pulled by the server", other)
	if !inEngine(allowed) || inEngine(other) {
		t.Error("the engine doesn't have just what it pulled by name")
	}
}
