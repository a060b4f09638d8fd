// Package deploy tests what scripts/release builds, installed as a user would install it.
package deploy

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sandlot/sandlot/internal/testenv"
)

// scratch holds the release, and lies outside the checkout.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "sandlot-release-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var buildRelease = sync.OnceValue(func() error {
	out, err := exec.Command("../scripts/release", "--quick", "--out", scratch, "linux/"+runtime.GOARCH).CombinedOutput()
	if err != nil {
		return fmt.Errorf("scripts/release: %w\n%s", err, out)
	}
	return nil
})

// released returns the one file of this machine's release that has an ending.
func released(t *testing.T, ending string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds a release")
	}
	need(t, "bash", "git", "tar", "gzip", "sha256sum")
	if err := buildRelease(); err != nil {
		t.Fatal(err)
	}
	found, _ := filepath.Glob(filepath.Join(scratch, "*"+ending))
	if len(found) != 1 {
		t.Fatalf("the release has %q, want one *%s", found, ending)
	}
	return found[0]
}

func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, "%v", err)
		}
	}
}

// shell is where commands are typed.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T) shell {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SANDLOT_") })
	return shell{t, t.TempDir(), env}
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s shell) in(dir string) shell {
	s.dir = dir
	return s
}

func (s shell) try(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s %q: %w\n%s%s", program, args, err, out, exit.Stderr)
	}
	return string(bytes.TrimSpace(out)), err
}

// run returns the output of a command that must succeed.
func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	out, err := s.try(program, args...)
	if err != nil {
		s.t.Fatal(err)
	}
	return out
}
