package e2e

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/kube"
	"github.com/sandlot/sandlot/internal/testenv"
)

// countProcesses counts those that a command sees, its own shell included. A guest and its relays have no parent there.
const countProcesses = `n=0; for p in /proc/[0-9]*; do read -r _ _ _ parent _ <$p/stat && [ $parent != 0 ] && n=$((n+1)); done 2>/dev/null; echo $n`

func TestASandboxCannotSeeTheHostOrItsNeighbours(t *testing.T) {
	t.Parallel()
	forEachIdentity(t, func(t *testing.T, id identity) {
		s := newServer(t, options{identity: id})
		sb, neighbour := s.create(), s.create()
		s.expect(neighbour, "touch /workspace/theirs ~/theirs /tmp/theirs; sleep 300 &", "")
		listener := value(net.Listen("tcp", "127.0.0.1:0"))(t)
		defer listener.Close()
		connect := func(address string) string {
			return "(exec 3<>/dev/tcp/" + strings.Replace(address, ":", "/", 1) + ") 2>/dev/null || echo refused"
		}

		const countDevices = `tail -n +3 /proc/net/dev | cut -d: -f1 | grep -cv -e lo -e tunl0 -e sit0 -e ip6tnl0 -e gre -e erspan0 -e vti0 || :`
		checks := map[string]string{
			`id -u; id -g; whoami`: "1000\n1000\nuser",
			countProcesses:         "1",
			`LC_ALL=C ls -Am /home /home/user /workspace /tmp`: "/home:\nuser\n\n/home/user:\n\n/tmp:\n\n/workspace:\nWORKSPACE.md, projects, tmp, uploads",
			countDevices:                                  "0",
			connect(listener.Addr().String()):             "refused",
			connect(strings.TrimPrefix(s.URL, "http://")): "refused",
			`grep -E '^(Cap|NoNew|Seccomp:)' /proc/self/status | cut -f2 | xargs`:      strings.Repeat("0000000000000000 ", 5) + "1 2",
			`unshare -U true 2>/dev/null || echo refused`:                              "refused",
			`ls -d ` + s.Data + ` /run/docker.sock /run/secrets/* 2>/dev/null | wc -l`: "0",
		}
		if tested.name == kube.Name { // whose Pods have a network, under a policy
			delete(checks, countDevices)
		}
		if onNative() { // which makes the box itself
			maps.Copy(checks, map[string]string{
				`ls -d /root /var /run/{lock,user,systemd} /opt /mnt /etc/shadow /etc/ssh /etc/ssl/private /sys/fs/cgroup ` + s.Data + ` 2>/dev/null | wc -l`: "0",
				`ls /dev | xargs`:                         "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero",
				`env | cut -d= -f1 | sort | xargs`:        "HOME LANG LOGNAME NPM_CONFIG_PREFIX PATH PIP_BREAK_SYSTEM_PACKAGES PWD SHELL SHLVL USER _",
				`cut -d: -f3 /proc/self/cgroup | sort -u`: "/",
				`grep -c '^0[[:space:]]\+0[[:space:]]' <(sed 's/^ *//' /proc/self/uid_map) || :`: "0",
			})
		}
		for script, want := range checks {
			s.expect(sb, script, want)
		}
	})
}

func TestASandboxCannotWriteToTheHost(t *testing.T) {
	onlyOn(t, "native") // whose image is the host's folders
	t.Parallel()
	forEachIdentity(t, func(t *testing.T, id identity) {
		toolchain := id.tempDir(t)
		must(t, os.Chmod(toolchain, 0o777))
		must(t, os.WriteFile(filepath.Join(toolchain, "tool"), []byte("#!/bin/sh\necho from the toolchain\n"), 0o755))
		s := newServer(t, options{identity: id, settings: fmt.Sprintf("[host_image]\nfolders = [%q]\npath = [%[1]q]", toolchain)})
		sb := s.create()
		s.expect(sb, "tool", "from the toolchain")
		for _, path := range []string{"/x", "/usr/x", "/usr/bin/x", "/etc/x", "/etc/passwd", "/home/x", "/dev/x", toolchain + "/x", "/proc/sys/kernel/hostname"} {
			if c := s.sh(sb, "echo x >"+path); exitCode(c) == 0 {
				t.Errorf("%s is writable", path)
			}
		}
		s.expect(sb, `mount -o remount,rw /usr 2>/dev/null || echo refused`, "refused")

		name := "/tmp/written-inside-" + sb
		s.expect(sb, "touch "+name, "")
		if _, err := os.Stat(name); err == nil {
			t.Errorf("%s appeared on the host", name)
		}
	})
}

func TestRunningOutOfMemoryOrProcessesEndsOnlyTheCommand(t *testing.T) {
	t.Parallel()
	forEachIdentity(t, func(t *testing.T, id identity) {
		s := newServer(t, options{identity: id})
		limits := api.Resources{MemoryMB: 64, PIDs: 32}
		if !declares(t, canLimitPIDs) {
			limits.PIDs = 0
		} else if defaults := value(s.Sandbox(t.Context(), s.create()))(t).Resources; defaults.MemoryMB == 0 || defaults.PIDs == 0 {
			if id.delegated || os.Geteuid() == 0 && !id.ordinary {
				testenv.Missing(t, "this machine has no cgroups to limit with")
			}
			expectProblem(t, s.request("POST", "/v1/sandboxes", asJSON(t, api.SandboxSettings{Resources: limits})), api.CodeUnsupported, "cgroup")
			return
		}
		sb := s.create(api.SandboxSettings{Resources: limits})

		if c := s.sh(sb, `head -c 300M /dev/zero | tail`); exitCode(c) != 137 || !c.OOMKilled || !strings.Contains(c.Reason, "memory") {
			t.Errorf("out of memory: %+v", c)
		}
		s.expect(sb, "echo usable | cat", "usable")
		if limits.PIDs == 0 {
			return
		}
		if c := s.sh(sb, `for i in $(seq 99); do sleep 300 & done; wait`); exitCode(c) == 0 || !c.PIDsExhausted || !strings.Contains(c.Reason, "processes") {
			t.Errorf("out of processes: %+v", c)
		}
		s.expect(sb, listSleeps, "")

		// This one's command is over before the limit is reached.
		s.sh(sb, `bomb() { bomb | bomb & }; bomb`)
		testenv.Eventually(t, "the bomb is gone", func() bool { return s.sh(sb, countProcesses).Stdout == "1\n" })
	})
}

func TestRootNeedsTheOperatorsLeave(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+s.create()+"/commands", `{"command":"id","user":"root"}`), api.CodeForbidden, "allow_root")
	if !rootIsPossible(t) {
		return // only a privileged server has a second id to give
	}
	s = newServer(t, options{settings: "[sandbox]\nallow_root = true"})
	c := s.run(s.create(), api.CommandRequest{Command: "id -u; cat /proc/1/environ; touch /usr/x", User: "root"})
	// Only the host image is read-only to root.
	if c.Stdout != "0\n" || !strings.Contains(c.Stderr, "environ") || onNative() == (exitCode(c) == 0) {
		t.Errorf("root got %q and %q", c.Stdout, c.Stderr)
	}
}

func TestNoThreadOfAGuestKeepsRootsIDs(t *testing.T) {
	t.Parallel()
	if !onNative() || !rootIsPossible(t) {
		t.Skip("only a native guest that root starts has ids to give up")
	}
	s := newServer(t)
	threads := value(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", s.guestPID(s.create()))))(t)
	if len(threads) < 2 {
		t.Fatalf("the guest has the threads %q", threads)
	}
	for _, path := range threads {
		if ids := regexp.MustCompile(`(?m)^(Uid|Gid|Groups):.*\s0\s`).Find(value(os.ReadFile(path))(t)); ids != nil {
			t.Errorf("%s has %s", path, ids)
		}
	}
}
