package e2e

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testenv"
)

// trySudo takes a Debian image that has sudo, on a server that allows root.
func (s *server) trySudo(image string) {
	t, ctx := s.t, s.t.Context()
	sb := s.create(api.SandboxSettings{Image: image, Sudo: true})
	for script, want := range map[string]string{
		`id -u; sudo id -u; sudo -u nobody whoami; sudo -i pwd`:                 "1000\n0\nnobody\n/root",
		`sudo su - user -c whoami`:                                              "user",
		`echo piped | sudo tee /etc/note; stat -c %U /etc/note`:                 "piped\nroot",
		`sudo sh -c 'exit 7'; echo $?; timeout 0.2 sudo sleep 1000; echo $?`:    "7\n124",
		`A=1 sudo -E printenv A; SSL_CERT_FILE=/ca sudo printenv SSL_CERT_FILE`: "1\n/ca",
		`sudo dpkg --purge attr >/dev/null && ! command -v getfattr; echo $?`:   "0",
		// Root is no more than a command that asks to be root, and the guest is out of its reach.
		`sudo grep -E 'CapEff|CapBnd|Seccomp:' /proc/self/status | cut -f2; grep CapEff /proc/self/status | cut -f2`:   "00000000000000fb\n00000000000000fb\n2\n0000000000000000",
		`sudo sh -c 'kill -KILL 1; kill -STOP 1; cat /proc/1/environ || unshare -U true || echo kept out' 2>/dev/null`: "kept out",
	} {
		s.expect(sb, "exec 2>&1; "+script, want)
	}
	if onNative() { // only the image's own programs are setuid; an engine mounts volumes as it likes
		s.expect(sb, `for d in /tmp /workspace ~; do sudo install -m 4755 /usr/bin/id $d/id && $d/id -u; done`, "1000\n1000\n1000")
	}
	if c := s.run(sb, api.CommandRequest{Command: "sudo sh -c 'test -t 0 && echo $USER >/dev/tty'", TTY: true}); strings.TrimSpace(c.Stdout) != "root" {
		t.Errorf("in a terminal it printed %q", c.Stdout)
	}
	tree := s.run(sb, api.CommandRequest{Command: "sudo sh -c 'setsid sleep 1000 & touch /up; wait'", Background: api.BackgroundNow})
	testenv.Eventually(t, "root's process runs", func() bool { return exitCode(s.sh(sb, "test -e /up")) == 0 })
	post[api.Command](s, "/v1/commands/"+tree.ID+"/stop", object{}, http.StatusOK)
	if left := value(s.Processes(ctx, sb))(t).Items; len(left) > 0 {
		t.Errorf("a stop left %+v", left)
	}

	step := api.BuildRequest{Dockerfile: "FROM " + image + "\nRUN id 1000 || useradd -u 1000 user\nUSER 1000\nRUN sudo -n touch /built"}
	_, err := s.build(step, nil)
	expectImageError(t, err, api.CodeInvalid, "sudo")
	step.Sudo, step.Name = true, "built"
	value(s.build(step, nil))(t)
	plain := s.create(api.SandboxSettings{Image: "built"})
	s.expectNoSudo(plain, "without sudo: true")
	if onNative() {
		s.expectNoSudo(s.create(api.SandboxSettings{Sudo: true}), "host image")
	}
	if s.canHarden() {
		hardened := s.create(api.SandboxSettings{Image: image, Hardened: true})
		if s.expect(hardened, "sudo true 2>&1 | grep -o hardened", "hardened"); onNative() { // elsewhere its login shell has the image's PATH
			s.expectNoSudo(hardened, "hardened")
		}
	}
	if c := s.run(plain, api.CommandRequest{Command: "sudo -u nobody whoami", User: "root"}); c.Stdout != "nobody\n" {
		t.Errorf("root's own sudo printed %q and %q", c.Stdout, c.Stderr)
	}
	s.expect(plain,
		"stat -c %U /built; grep NoNewPrivs /proc/self/status | cut -f2; ls /etc/sudoers.d/*sandlot 2>/dev/null || /usr/bin/sudo -n true 2>/dev/null || echo refused", "root\n1\nrefused")
}

func (s *server) expectNoSudo(sandbox, cause string) {
	s.t.Helper()
	if c := s.sh(sandbox, "bash -lc 'sudo true'"); exitCode(c) != 1 || !strings.Contains(c.Stderr, cause) {
		s.t.Errorf("sudo ended with %d and %q, which should say %q", exitCode(c), c.Stderr, cause)
	}
}

func TestSudoIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	expectProblem(t, s.request("POST", "/v1/sandboxes", `{"sudo":true}`), api.CodeForbidden, "allow_root")
	expectProblem(t, s.request("POST", "/v1/preflight", `{"sudo":true,"hardened":true}`), api.CodeInvalid, "hardened")
	if os.Geteuid() == 0 {
		s.expectNoSudo(s.create(), "allow_root")
	} else {
		s.expectNoSudo(s.create(), "ordinary user")
	}
}

func TestEachInstanceHasABootIDOfItsOwn(t *testing.T) {
	onlyOn(t, "native") // a container shows its host's
	t.Parallel()
	forEachIdentity(t, func(t *testing.T, id identity) {
		s := newServer(t, options{identity: id})
		const read = "cat /proc/sys/kernel/random/boot_id"
		for _, persist := range persistences(t) {
			sb := s.create(api.SandboxSettings{Persist: persist})
			first := s.sh(sb, read).Stdout
			if !regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\n$`).MatchString(first) {
				t.Fatalf("it is %q", first)
			}
			post[api.Sandbox](s, "/v1/sandboxes/"+sb+"/pause", object{}, http.StatusOK)
			s.expect(sb, read, strings.TrimSpace(first))
			post[api.Sandbox](s, "/v1/sandboxes/"+sb+"/stop", object{}, http.StatusOK)
			if again := s.sh(sb, read).Stdout; again == first || len(again) != len(first) {
				t.Errorf("after a stop it is %q, and before it was %q", again, first)
			}
		}
	})
}
