// Package tenanttest gives tests a guest to put into their boxes.
package tenanttest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/sandlot/sandlot/internal/tenant"
)

// build keeps the program in memory, since no test outlives the others to remove a file.
var build = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "guest")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, tenant.ProgramName)
	compile := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "github.com/sandlot/sandlot/cmd/sandlot-guest")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if output, err := compile.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the guest: %w\n%s", err, output)
	}
	return os.ReadFile(path)
})

// Program returns the path of a sandlot-guest that anybody can run, and that lasts as long as t.
// It is built once.
func Program(t testing.TB) string {
	t.Helper()
	program, err := build()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	path := filepath.Join(dir, tenant.ProgramName)
	if err := os.Chmod(filepath.Dir(dir), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, program, 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}
