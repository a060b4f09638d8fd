package drivertest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/wire"
)

// startIf starts spec if the driver declares support for it. Otherwise it checks that the driver
// refuses with its reason, and returns nil.
func startIf(t tester, d driver.Driver, support driver.Support, spec driver.Spec) *box {
	t.Helper()
	if support.OK {
		return start(t, d, spec)
	}
	err := d.Check(spec)
	if api.CodeOf(err) != api.CodeUnsupported || support.Why == "" || !strings.Contains(err.Error(), support.Why) {
		t.Fatalf("an undeclared capability got %v, want a refusal that says %q", err, support.Why)
	}
	return nil
}

// startLimited is startIf for a limit. Only a shielded guest is sure to survive running into one.
func startLimited(t tester, d driver.Driver, support driver.Support, limit api.Resources) *box {
	t.Helper()
	if support.OK {
		requireShield(t, d)
	}
	return startIf(t, d, support, driver.Spec{Resources: limit})
}

func requireShield(t tester, d driver.Driver) {
	if support := d.Capabilities().Shield; !support.OK {
		t.Skip("the driver doesn't shield the guest: " + support.Why)
	}
}

func sandboxesAreApart(t tester, d driver.Driver) {
	one, other := start(t, d, driver.Spec{}), start(t, d, driver.Spec{})
	one.expect(`touch ours ~/ours `+tmp+`/ours`, "")
	other.expect(`ls ours ~/ours `+tmp+`/ours 2>/dev/null; :`, "")
	if !d.Capabilities().Shield.OK {
		return
	}
	one.expect(`touch /workspace/mine ~/mine /tmp/mine /dev/shm/mine; sleep 300 &`, "")
	other.expect(`ls /workspace/mine ~/mine /tmp/mine /dev/shm/mine 2>/dev/null; cat /proc/[0-9]*/comm 2>/dev/null | sed -n /^sleep$/p`, "")
}

func theWorkloadCannotHarmTheGuest(t tester, d driver.Driver) {
	requireShield(t, d)
	b := start(t, d, driver.Spec{})
	b.sh(`for s in $(seq 1 64); do kill -$s 1; done; prlimit --pid 1 --nofile=0; renice 19 1; kill -9 -1`)
	b.expect(`cat /proc/1/environ /proc/1/exe 2>/dev/null; ls /proc/1/fd 2>/dev/null; ls /proc/self/fd`, "0\n1\n2\n3")
	for fd := range 32 {
		cwd := "/proc/self/fd/" + strconv.Itoa(fd)
		if j := b.begin(wire.Spec{Script: "true", Cwd: cwd}).wait(); j.exit.Code == 0 {
			t.Fatalf("a command started in %s, which is one of the guest's descriptors", cwd)
		}
	}
}

func memoryLimit(t tester, d driver.Driver) {
	b := startLimited(t, d, d.Capabilities().MemoryLimit, api.Resources{MemoryMB: 32})
	if b == nil {
		return
	}
	if j := b.sh(`head -c 200M /dev/zero | tail`); j.exit.Code != 137 || j.exit.Cause != wire.CauseMemory {
		t.Fatalf("running out of memory gave %+v and %q", *j.exit, j.output)
	}
	if j := b.sh(`kill -9 $$`); j.exit.Cause != "" {
		t.Fatalf("a later kill was put down to %q", j.exit.Cause)
	}
	b.sh(`head -c 200M /dev/zero >/tmp/full; head -c 200M /dev/zero >/dev/shm/full`)
	b.expect(`rm /tmp/full /dev/shm/full; echo usable`, "usable")
}

func pidLimit(t tester, d driver.Driver) {
	b := startLimited(t, d, d.Capabilities().PIDLimit, api.Resources{PIDs: 32})
	if b == nil {
		return
	}
	// It has more processes than any hog can get.
	bystander := b.begin(wire.Spec{Script: `for i in $(seq 18); do tail -f /dev/null & done; echo up; sleep 300`}).until("up")
	for _, hog := range []string{
		`for i in $(seq 100); do sleep 301 & done; wait`,
		`exec sh -c 'for i in $(seq 100); do sleep 302 & done'`,
		`bomb() { bomb | bomb & }; bomb; sleep 303`,
	} {
		if j := b.sh(hog); j.exit.Code == 0 || j.exit.Cause != wire.CausePIDs {
			t.Fatalf("%s\ngave %+v and %q", hog, *j.exit, j.output)
		}
		b.expect(sleepers, "300")
	}
	if bystander.stop(); bystander.exit.Cause != wire.CauseStop {
		t.Fatalf("a bystander ended with %+v", *bystander.exit)
	}
}

func cpuLimit(t tester, d driver.Driver) {
	b := startLimited(t, d, d.Capabilities().CPULimit, api.Resources{CPUs: 0.1})
	if b == nil {
		return
	}
	// A busy machine only lowers the share, so this bound holds under any load.
	j := b.sh(`timeout 2 sh -c 'while :; do :; done'; cut -d' ' -f16,17 /proc/$$/stat; :`)
	ticks := numbers(t, j.output)
	if usedMS := 10 * (ticks[0] + ticks[1]); usedMS == 0 || usedMS > j.exit.DurationMS/5 {
		t.Fatalf("a tenth of a core got %d ms of processor in %d ms", usedMS, j.exit.DurationMS)
	}
}

func diskLimit(t tester, d driver.Driver) {
	if b := startLimited(t, d, d.Capabilities().DiskLimit, api.Resources{DiskMB: 32}); b != nil {
		b.expect(`head -c 100M /dev/urandom >big 2>/dev/null || echo full; rm big`, "full")
	}
}

func root(t tester, d driver.Driver) {
	asRoot := wire.Spec{Script: `id -u; touch f; chown 7 f; stat -c %u f`, Root: true}
	if j := start(t, d, driver.Spec{}).begin(asRoot).wait(); j.exit.Code == 0 {
		t.Fatalf("root ran without being allowed: %q", j.output)
	}
	b := startIf(t, d, d.Capabilities().Root, driver.Spec{AllowRoot: true})
	if b == nil {
		return
	}
	if j := b.begin(asRoot).wait(); j.output != "0\n7\n" {
		t.Fatalf("root gave %+v and %q", *j.exit, j.output)
	}
	b.expect(`[ $(id -u) != 0 ] && grep CapEff /proc/self/status | tr -d '\t'`, "CapEff:0000000000000000")
}

func hostMounts(t tester, d driver.Driver) {
	live, fixed := t.TempDir(), t.TempDir()
	must(t, os.MkdirAll(filepath.Join(live, ".git"), 0o755))
	must(t, os.WriteFile(filepath.Join(fixed, "f"), []byte("fixed"), 0o600))
	b := startIf(t, d, d.Capabilities().HostMounts, driver.Spec{Mounts: []api.Mount{
		{Path: "/workspace/sub/fixed", HostPath: fixed, ReadOnly: true},
		{Path: "/workspace", HostPath: live},
	}})
	if b == nil {
		return
	}
	b.expect(`cat sub/fixed/f; echo live >new; touch .git/index`, "fixed")
	if text, err := os.ReadFile(filepath.Join(live, "new")); string(text) != "live\n" {
		t.Fatalf("the host sees %q, %v", text, err)
	}
	for _, forbidden := range []string{
		"touch sub/fixed/g", "touch .git/hooks/pre-commit", "echo x >>.git/config", "rm .git/config", "mv .git/hooks h", "mv .git g",
	} {
		if b.sh(forbidden).exit.Code == 0 {
			t.Errorf("%s succeeded", forbidden)
		}
	}
}

func numbers(t tester, text string) (all []int64) {
	t.Helper()
	for word := range strings.FieldsSeq(text) {
		if n, err := strconv.ParseInt(word, 10, 64); err == nil {
			all = append(all, n)
		}
	}
	if len(all) < 2 {
		t.Fatalf("want at least two numbers, got %q", text)
	}
	return all
}
