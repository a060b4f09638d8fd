package standin

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/testenv"
)

// TestSDK runs a file of node:test tests that drive a provider's SDK against the server, and fails
// unless they use every route and parameter that it declares. Node gets none of the caller's
// variables but the PATH, and can connect only to 127.0.0.1.
func (s *Server) TestSDK(t *testing.T, sdk, file string, env ...string) {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil {
		testenv.Missing(t, "Node.js isn't installed")
	}
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Dir(string(module))
	if _, err := os.Stat(filepath.Join(root, "node_modules", sdk)); err != nil {
		testenv.Missing(t, "%s isn't installed: run npm ci --ignore-scripts", sdk)
	}
	fence := filepath.Join(root, "internal", "standin", "testdata", "loopback.cjs")
	node := exec.CommandContext(t.Context(), "node", "--require", fence, "--test-reporter=tap", file)
	node.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "NO_COLOR=1", "DO_NOT_TRACK=1"}, env...)
	report, err := node.CombinedOutput()
	t.Logf("%s", report)
	if err != nil {
		t.Fatalf("%s: %v", file, err)
	}
	if unused := s.Unused(); len(unused) > 0 {
		t.Errorf("the SDK never sent these, so nothing shows that the provider takes them:\n%s", strings.Join(unused, "\n"))
	}
}
