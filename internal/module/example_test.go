package module_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandlot/sandlot/internal/module/moduletest"
	"github.com/sandlot/sandlot/internal/testenv"
)

func TestMain(m *testing.M) { moduletest.Main(m, func() {}) }

func TestTheExampleInTypeScript(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	tsx := filepath.Join(root, "node_modules", ".bin", "tsx")
	if _, err := exec.LookPath("node"); err != nil {
		testenv.Missing(t, "Node.js isn't installed")
	}
	if _, err := os.Stat(tsx); err != nil {
		testenv.Missing(t, "tsx isn't installed: run npm ci --ignore-scripts")
	}
	moduletest.Run(t, moduletest.Subject{Name: "local", Command: []string{tsx, filepath.Join(root, "examples", "driver-local", "main.ts")}})
}
