// Package moduletest tests a driver module with the real sandlot, on a stand-in for its provider or
// on the live service.
package moduletest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandlot/sandlot/driver/drivertest"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/module/host"
	"github.com/sandlot/sandlot/internal/testenv"
)

// asModule is set for a test binary that is to be the module.
const asModule = "MODULETEST_AS_MODULE"

var programs string // the folder of sandlot and its guest

// Main is a package's TestMain. It lets the test binary stand for the module that main serves.
func Main(m *testing.M, main func()) {
	if os.Getenv(asModule) != "" {
		main()
		os.Exit(0)
	}
	status := m.Run()
	os.RemoveAll(programs)
	os.Exit(status)
}

var build = sync.OnceValue(func() (err error) {
	if programs, err = os.MkdirTemp("", "moduletest"); err != nil {
		return err
	}
	compile := exec.Command("go", "build", "-ldflags=-s -w", "-o", programs, "github.com/sandlot/sandlot/cmd/sandlot", "github.com/sandlot/sandlot/cmd/sandlot-guest")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("building sandlot: %w\n%s", err, output)
	}
	return os.Chmod(programs, 0o755)
})

// Sandlot returns a command of the real binary, with none of the caller's variables but the PATH.
func Sandlot(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	must(t, build())
	cmd := exec.Command(filepath.Join(programs, "sandlot"), args...)
	cmd.Env = environment(t, env)
	return cmd
}

func environment(t *testing.T, env []string) []string {
	return slices.Concat([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + os.TempDir(), asModule + "=1"}, env)
}

// Subject is a module, and the provider that it is to use.
type Subject struct {
	Name    string
	Command []string       // the test binary, by default
	Env     []string       // all that it gets beside PATH and a new HOME
	Options map[string]any // its table of options
}

func (s Subject) settings(t *testing.T) config.Module {
	if s.Command == nil {
		s.Command = []string{value(os.Executable())(t)}
	}
	return config.Module{Command: s.Command, Options: s.Options}
}

// Settings returns the TOML of a server that uses the module. It ends within [modules.NAME].
func (s Subject) Settings(t *testing.T) string {
	m := s.settings(t)
	var table bytes.Buffer
	must(t, toml.NewEncoder(&table).SetTablesInline(true).Encode(struct {
		Command []string       `toml:"command"`
		Options map[string]any `toml:"options,omitempty"`
	}{m.Command, m.Options}))
	return fmt.Sprintf("driver = %q\n[modules.%[1]s]\n%s", s.Name, &table)
}

// Live returns the module with the caller's own variables, and skips the test unless they have its credentials.
func Live(t *testing.T, name string) Subject {
	t.Helper()
	s := Subject{Name: name, Env: os.Environ()}
	if _, err := Start(t, s).Credentials(); err != nil {
		t.Skipf("not run against the live service: %v", err)
	}
	return s
}

// Start runs the module by itself, as an installation of its own, for a test to call.
func Start(t *testing.T, s Subject) *host.Module {
	t.Helper()
	return start(t, s, ident.New(), t.TempDir())
}

func start(t *testing.T, s Subject, installation, stateDir string) *host.Module {
	t.Helper()
	m := value(host.Start(t.Context(), host.Options{
		Module: s.settings(t), Name: s.Name, Installation: installation, StateDir: stateDir,
		Env: environment(t, s.Env), Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}))(t)
	t.Cleanup(m.Close)
	return m
}

// Run runs the conformance suite, and beside it a server that is used as its users would.
func Run(t *testing.T, s Subject) {
	var both sync.WaitGroup // which, unlike t.Parallel, ends before the caller goes on
	both.Go(func() { t.Run("Conformance", func(t *testing.T) { Conformance(t, s) }) })
	both.Go(func() { t.Run("Server", func(t *testing.T) { useAServer(t, s) }) })
	both.Wait()
}

// Conformance runs `sandlot driver check`, with any further arguments.
func Conformance(t *testing.T, s Subject, args ...string) {
	check := Sandlot(t, s.Env, append([]string{"driver", "check", "--json", "--config", settingsFile(t, s.Settings(t))}, args...)...)
	check.Stderr = t.Output()
	report, failure := check.Output()
	var last string
	for line := range bytes.Lines(report) {
		var result drivertest.Result
		must(t, json.Unmarshal(line, &result))
		last = result.Name
		t.Run(result.Name, func(t *testing.T) {
			switch result.Outcome {
			case drivertest.Failed:
				t.Error(result.Detail)
			case drivertest.Skipped:
				t.Skip(result.Detail)
			}
		})
	}
	if last != "NothingIsLeft" {
		failure = cmp.Or(failure, errors.New("the suite didn't come to its end"))
	}
	must(t, failure)
}

func settingsFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), config.FileName)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

var must = testenv.Must

func value[T any](v T, err error) func(testing.TB) T { return testenv.Value(v, err) }
