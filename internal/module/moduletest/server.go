package moduletest

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
)

// patience suits a live provider, and a loaded machine.
const patience = 5 * time.Minute

// Server is a real `sandlot serve`, and its admin's client.
type Server struct {
	*client.Client
	URL, Token, Data string
	// Settings is the file that each Launch reads.
	Settings string

	t       *testing.T
	env     []string
	process *exec.Cmd
}

// Serve starts a server. After the test it purges every sandbox.
func Serve(t *testing.T, settings string, env []string) *Server {
	t.Helper()
	// With an address of its own, nobody takes its port while it restarts.
	s := &Server{t: t, env: env, Data: filepath.Join(t.TempDir(), "data"), Settings: settingsFile(t, settings),
		URL: fmt.Sprintf("http://127.%d.%d.%d:0", 1+rand.N(250), rand.N(250), 1+rand.N(250))}
	must(t, os.Chmod(filepath.Dir(filepath.Dir(s.Data)), 0o755)) // for the native driver's own users
	s.Launch()
	t.Cleanup(s.cleanUp)
	s.Token = s.read("admin.token")
	s.Client = value(client.New(client.Config{URL: s.URL, Token: s.Token, ConfirmWithin: patience}))(t)
	return s
}

// Launch starts the server again, at the same address.
func (s *Server) Launch() {
	s.t.Helper()
	s.process = Sandlot(s.t, s.env, "serve", "--data", s.Data, "--config", s.Settings, "--listen", strings.TrimPrefix(s.URL, "http://"))
	s.process.Stderr, s.process.WaitDelay = s.t.Output(), time.Second
	stdout := value(s.process.StdoutPipe())(s.t)
	must(s.t, s.process.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		s.t.Fatalf("the server didn't start: %v", s.process.Wait())
	}
	s.URL = strings.TrimSpace(strings.TrimPrefix(line, "Listening on"))
}

// Kill is kill -9.
func (s *Server) Kill() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
	s.process = nil
}

func (s *Server) cleanUp() {
	if s.process == nil {
		s.Launch()
	}
	s.purge()
	_ = s.process.Process.Signal(syscall.SIGTERM)
	if err := s.process.Wait(); err != nil {
		s.t.Errorf("the server ended with %v", err)
	}
}

func (s *Server) purge() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	all, err := client.Collect(s.Sandboxes(ctx, client.SandboxFilter{All: true}))
	if err != nil {
		s.t.Error(err)
	}
	for _, sb := range all {
		if err := s.Purge(ctx, sb.ID); err != nil && api.CodeOf(err) != api.CodeNotFound {
			s.t.Errorf("purging %s: %v", sb.ID, err)
		}
	}
}

func (s *Server) read(name string) string {
	return strings.TrimSpace(string(value(os.ReadFile(filepath.Join(s.Data, name)))(s.t)))
}

// Expect runs a script that must succeed with the given output, white space around it aside.
func (s *Server) Expect(t *testing.T, sandbox, script, want string) {
	t.Helper()
	c := value(s.Run(t.Context(), sandbox, api.CommandRequest{Command: script, Background: api.BackgroundNever}))(t)
	if c.ExitCode == nil || *c.ExitCode != 0 || strings.TrimSpace(c.Stdout) != want {
		t.Fatalf("%s\nis %s with stdout %q and stderr %q, want %q", script, c.State, c.Stdout, c.Stderr, want)
	}
}

// Await waits until a sandbox is as wanted.
func (s *Server) Await(t *testing.T, sandbox, what string, wanted func(*api.Sandbox) bool) (sb *api.Sandbox) {
	t.Helper()
	Eventually(t, "the sandbox is "+what, func() bool {
		sb = value(s.Sandbox(t.Context(), sandbox))(t)
		return wanted(sb)
	})
	return sb
}

// Eventually waits for a condition.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began, delay := time.Now(), 10*time.Millisecond; !holds(); delay = min(2*delay, time.Second/2) {
		if time.Since(began) > patience/2 {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(delay)
	}
}
