package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
)

// testbed is a driver that the suite can run on. Its engine is on this machine, as the lab's are, so
// a test can go behind the server's back.
type testbed struct {
	name string
	// image is that of a sandbox which names none.
	image string
	// patience, if set, replaces the time for which a lifecycle call waits.
	patience time.Duration
	// settings returns the driver's own tables of TOML. It ends a test that lacks the engine.
	settings func(t *testing.T) string
	// capabilities returns what the driver declares. The native driver's depend on who runs it, so it has none here.
	capabilities func(t *testing.T) driver.Capabilities

	// instances and volumes return the ids of the server's that hold anything.
	instances, volumes func(s *server) []string
	// workspaceDir returns the folder that holds a sandbox's /workspace, or any missing one if it has no volume.
	workspaceDir func(s *server, sandbox string) string
	// guestPID returns this machine's pid of an instance's guest.
	guestPID func(s *server, instance string) int
	// guestLog returns what an instance's guest has complained of.
	guestLog func(s *server, instance string) string
	// plantStray makes what looks like an instance of the server's, which no record owns.
	plantStray func(s *server)
	// tidy, if set, removes what a server that has ended for good keeps in the engine.
	tidy func(s *server)
}

var (
	testbeds = map[string]testbed{}
	// tested is the one that $SANDLOT_TEST_DRIVER names.
	tested testbed
)

// addTestbed is for a file's variable: var _ = addTestbed(...).
func addTestbed(b testbed) bool {
	testbeds[b.name] = b
	return true
}

func chooseTestbed() error {
	name := cmp.Or(os.Getenv("SANDLOT_TEST_DRIVER"), "native")
	var ok bool
	if tested, ok = testbeds[name]; !ok {
		return fmt.Errorf("SANDLOT_TEST_DRIVER: choose from %v, not %q", slices.Sorted(maps.Keys(testbeds)), name)
	}
	return nil
}

func onNative() bool { return tested.name == "native" }

// onlyOn skips a test that is about one driver itself, unless the suite runs on that.
func onlyOn(t *testing.T, name string) {
	t.Helper()
	if tested.name != name {
		t.Skipf("it is about the %s driver itself", name)
	}
}

// capability picks one of a driver's.
type capability func(driver.Capabilities) driver.Support

func canMountHost(c driver.Capabilities) driver.Support  { return c.HostMounts }
func canTakeImages(c driver.Capabilities) driver.Support { return c.Images }
func canPersist(c driver.Capabilities) driver.Support    { return c.Persistence }
func canBeRoot(c driver.Capabilities) driver.Support     { return c.Root }
func canBeHardened(c driver.Capabilities) driver.Support { return c.Hardening }
func canLimitPIDs(c driver.Capabilities) driver.Support  { return c.PIDLimit }
func canLimitDisk(c driver.Capabilities) driver.Support  { return c.DiskLimit }

// declares reports whether the driver declares a capability. Tests of the native driver ask their servers.
func declares(t *testing.T, c capability) bool { return onNative() || c(tested.capabilities(t)).OK }

// needs skips a test unless the driver declares all these capabilities.
func needs(t *testing.T, all ...capability) {
	t.Helper()
	for _, c := range all {
		if !declares(t, c) {
			t.Skipf("the %s driver declares that it can't: %s", tested.name, c(tested.capabilities(t)).Why)
		}
	}
}

// rootIsPossible reports whether a server of the tests' own identity can allow root.
func rootIsPossible(t *testing.T) bool {
	if onNative() {
		return os.Geteuid() == 0
	}
	return tested.capabilities(t).Root.OK
}

// persistences returns those that the driver has, the one that keeps most first.
func persistences(t *testing.T) []api.Persist {
	if declares(t, canPersist) {
		return []api.Persist{api.PersistEverything, api.PersistVolume}
	}
	return []api.Persist{api.PersistVolume}
}

// withDriver adds the driver's settings to a test's own, unless those have its table.
func withDriver(t *testing.T, settings string) string {
	if onNative() {
		return settings
	}
	if !strings.Contains(settings, "["+tested.name+"]") {
		settings += "\n" + tested.settings(t)
	}
	rest := strings.TrimPrefix(settings, "\uFEFF") // a byte order mark stays first
	return fmt.Sprintf("%sdriver = %q\n%s", strings.TrimSuffix(settings, rest), tested.name, rest)
}

var _ = addTestbed(testbed{
	name: "native", image: "host",
	instances:    func(s *server) []string { return namesIn(filepath.Join(s.Data, "instances")) },
	volumes:      func(s *server) []string { return namesIn(filepath.Join(s.Data, "volumes")) },
	workspaceDir: func(s *server, sandbox string) string { return filepath.Join(s.Data, "volumes", sandbox, "workspace") },
	guestPID: func(s *server, instance string) int {
		record := value(os.ReadFile(filepath.Join(s.Data, "instances", instance, "guest")))(s.t)
		return value(strconv.Atoi(strings.Fields(string(record))[1]))(s.t)
	},
	guestLog: func(s *server, instance string) string {
		log, _ := os.ReadFile(filepath.Join(s.Data, "instances", instance, "guest.log"))
		return string(log)
	},
	plantStray: func(s *server) { must(s.t, os.Mkdir(filepath.Join(s.Data, "instances", "stray"), 0o700)) },
})

func namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// installation returns the id that labels all that the server makes in an engine.
func (s *server) installation() string {
	return strings.TrimSpace(string(value(os.ReadFile(filepath.Join(s.Data, "installation")))(s.t)))
}

// instances returns the instances that hold anything, in order.
func (s *server) instances() []string { return slices.Sorted(slices.Values(tested.instances(s))) }

func (s *server) hasVolume(sandbox string) bool { return slices.Contains(tested.volumes(s), sandbox) }

// inWorkspace returns this machine's path of a file in a sandbox's /workspace.
func (s *server) inWorkspace(sandbox, name string) string {
	return filepath.Join(tested.workspaceDir(s, sandbox), name)
}

// guestPID returns this machine's pid of a running sandbox's guest.
func (s *server) guestPID(sandbox string) int {
	return tested.guestPID(s, value(s.Sandbox(s.t.Context(), sandbox))(s.t).InstanceID)
}
