package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/testenv"
)

// declaredLack is the value of each TEST_NO_ variable, and so the reason of a test that skips for it.
const declaredLack = "the driver declares that it can't"

// node returns a command that runs Node.js at the root of the repository, where the pinned client
// packages are. Of the caller's variables it gets only the PATH, so no client finds a real service's
// address or key: env must point it at the test's server.
func node(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	root := value(filepath.Abs(".."))(t)
	if _, err := exec.LookPath("node"); err != nil {
		testenv.Missing(t, "Node.js isn't installed")
	}
	if _, err := os.Stat(filepath.Join(root, "node_modules")); err != nil {
		testenv.Missing(t, "the client packages aren't installed: run npm ci --ignore-scripts")
	}
	cmd := exec.CommandContext(t.Context(), "node", args...)
	cmd.Dir = root
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "NO_COLOR=1"}, env...)
	cmd.Env = append(cmd.Env, "TEST_DRIVER="+tested.name)
	for variable, c := range map[string]capability{
		"TEST_NO_MOUNTS": canMountHost, "TEST_NO_IMAGES": canTakeImages, "TEST_NO_ROOT": canBeRoot, "TEST_NO_PERSISTENCE": canPersist,
	} {
		if !declares(t, c) {
			cmd.Env = append(cmd.Env, variable+"="+declaredLack)
		}
	}
	return cmd
}

// runNode is node for a program that must succeed. It returns the standard output.
func runNode(t *testing.T, env []string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := node(t, env, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("node %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// testNode runs a file of node:test tests, by its path under e2e/clients or an absolute one. A test
// that is skipped counts as missing, unless that is for a declaredLack.
func testNode(t *testing.T, env []string, file string) {
	t.Helper()
	if !filepath.IsAbs(file) {
		file = filepath.Join("e2e", "clients", file)
	}
	report := runNode(t, env, "--test-reporter=tap", file)
	t.Log(report)
	if strings.Contains(report, "\n# tests 0\n") || !strings.Contains(report, "\n# fail 0\n") {
		t.Fatal("the file ran no tests")
	}
	if strings.Count(report, " # SKIP") > strings.Count(report, " # SKIP "+declaredLack) {
		testenv.Missing(t, "some of the tests were skipped")
	}
}
