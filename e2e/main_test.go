package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"github.com/sandlot/sandlot/internal/testenv"
)

var (
	// scratch holds the binary and every test's folders. Any user can enter it.
	scratch string
	// binary is the sandlot under test.
	binary string
	// raceEnabled means that the binary has the race detector, and so uses far more memory.
	raceEnabled bool
)

func TestMain(m *testing.M) {
	// The tests mostly wait for other processes, so more run at once than there are cores. A flag still wins.
	_ = flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0))))
	status, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

func buildAndRun(m *testing.M) (status int, err error) {
	if err := chooseTestbed(); err != nil {
		return 1, err
	}
	if scratch, err = os.MkdirTemp("", "sandlot-e2e-"); err != nil {
		return 1, err
	}
	defer os.RemoveAll(scratch)
	info, _ := debug.ReadBuildInfo()
	raceEnabled = slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})

	binary = filepath.Join(scratch, "sandlot")
	args := []string{"build", "-o", binary}
	if raceEnabled {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "../cmd/sandlot")...).CombinedOutput(); err != nil {
		return 1, fmt.Errorf("building sandlot: %w\n%s", err, out)
	}
	for _, path := range []string{scratch, binary} {
		if err := os.Chmod(path, 0o755); err != nil {
			return 1, err
		}
	}
	return m.Run(), nil
}

// must fails the test at an error.
var must = testenv.Must

// value is must for a call with a result: value(f())(t).
func value[T any](v T, err error) func(testing.TB) T { return testenv.Value(v, err) }
