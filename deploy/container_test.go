package deploy

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/docker/dockertest"
)

const testImage = "local.test/sandlot:test"

func TestTheImageServesUnderCompose(t *testing.T) {
	socket := strings.TrimPrefix(dockertest.Lab(t).Settings.Host, "unix://")
	need(t, "docker", "docker-compose", "curl")
	released(t, "SHA256SUMS")
	s := newShell(t).in(".")
	s.run("docker", "build", "--quiet", "--network=none", "--file=Dockerfile", "--tag="+testImage,
		"--build-arg=BASE="+dockertest.Image(), "--build-arg=TARGETARCH="+runtime.GOARCH, scratch)
	t.Cleanup(func() { s.run("docker", "rmi", testImage) })

	// Kubernetes' init container does this, as the sandbox's user.
	s.run("docker", "run", "--rm", "--network=none", "--user=1000:1000", "--read-only", "--cap-drop=ALL", "--tmpfs=/guest",
		"--entrypoint=/usr/local/bin/sandlot-guest", testImage, "--guest", "install", "/guest")

	settings := filepath.Join(t.TempDir(), "sandlot.toml")
	if err := os.WriteFile(settings, []byte(s.run("cat", "sandlot.toml")+"\n[docker]\nimage = \""+dockertest.Image()+"\"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	s = s.with("SANDLOT_IMAGE="+testImage, "SANDLOT_SETTINGS="+settings, "DOCKER_SOCKET="+socket)
	compose := func(args ...string) string {
		t.Helper()
		return s.run("docker-compose", args...)
	}
	sandlot := func(args ...string) string {
		t.Helper()
		return compose(append([]string{"exec", "-T", "sandlot", "sandlot"}, args...)...)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(compose("logs"))
		}
		compose("down", "--volumes")
	})
	compose("up", "--detach", "--wait")
	sandlot("create", "--name", "box")
	t.Cleanup(func() { sandlot("rm", "--purge", "box") })
	task := sandlot("task", "run", "box", "--", "sh", "-c", "echo before; until [ -e /tmp/go ]; do sleep 0.1; done; echo after")

	compose("up", "--detach", "--wait", "--force-recreate") // as an upgrade does
	token := compose("exec", "-T", "sandlot", "cat", "/var/lib/sandlot/admin.token")
	s.run("curl", "--fail", "--silent", "--noproxy", "*", "--header", "Authorization: Bearer "+token,
		"--data", `{"command": "touch /tmp/go"}`, "http://127.0.0.1:7263/v1/sandboxes/box/commands")
	sandlot("task", "wait", task)
	if got := sandlot("task", "logs", task); got != "before\nafter" {
		t.Errorf("across a new container, the task printed %q", got)
	}
}
