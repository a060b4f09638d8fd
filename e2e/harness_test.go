package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/native/cgroup"
	"github.com/sandlot/sandlot/internal/store/storetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

// server is a real `sandlot serve` with a data folder of its own, and its admin's client.
type server struct {
	*client.Client
	t *testing.T

	URL, Data, Token string
	identity         identity
	args             []string
	log              string // the path of its log
	link             string // the sign-in link that it printed
	process          *exec.Cmd
	cgroups          []string
}

// options adjusts a server.
type options struct {
	settings string // TOML
	identity identity
	args     []string
	http     *http.Client
	twin     bool // see testedDatabase
}

// newServer starts a server. After the test it purges every sandbox, and fails if anything is left.
func newServer(t *testing.T, opts ...options) *server {
	t.Helper()
	requireSandboxes(t)
	o := onTestedDatabase(t, append(opts, options{})[0])
	dir := o.identity.tempDir(t)
	s := &server{t: t, Data: filepath.Join(dir, "data"), identity: o.identity, log: filepath.Join(dir, "log")}
	settings := filepath.Join(dir, "settings.toml")
	if !strings.Contains(o.settings, "[volumes]") { // folders start sooner, and tests can look into them
		o.settings += "\n[volumes]\nkind = \"folders\"\n"
	}
	must(t, os.WriteFile(settings, []byte(withDriver(t, o.settings)), 0o644))
	o.identity.own(t, settings)
	if raceEnabled {
		must(t, os.Mkdir(s.Data, 0o700))
		storetest.SQLiteFile(t, filepath.Join(s.Data, "sandlot.db"))
		o.identity.own(t, s.Data)
	}
	s.args = append([]string{"serve", "--data", s.Data, "--config", settings}, o.args...)
	s.URL = ownAddress()

	t.Cleanup(s.cleanUp)
	s.start()
	s.Token = strings.TrimSpace(string(value(os.ReadFile(filepath.Join(s.Data, "admin.token")))(t)))
	if o.twin {
		o.http = s.addTwin(o.http)
	}
	s.Client = value(client.New(client.Config{URL: s.URL, Token: s.Token, HTTPClient: o.http, ConfirmWithin: tested.patience}))(t)
	return s
}

// ownAddress returns one on loopback at which nobody takes a server's port while it restarts.
func ownAddress() string {
	return fmt.Sprintf("http://127.%d.%d.%d:0", 1+rand.N(250), rand.N(250), 1+rand.N(250))
}

var hostReport = sync.OnceValues(func() ([]byte, error) {
	doctor := exec.Command(binary, "doctor")
	doctor.Env = append(os.Environ(), "SANDLOT_DATA="+filepath.Join(scratch, "doctor"))
	return doctor.CombinedOutput()
})

// requireSandboxes skips a test on a machine that can't run a sandbox.
func requireSandboxes(t *testing.T) {
	t.Helper()
	if !onNative() {
		tested.settings(t)
	} else if report, err := hostReport(); err != nil {
		testenv.Missing(t, "this machine can't run sandboxes:\n%s", report)
	}
}

// start starts the server, again at the same address after kill or stop.
func (s *server) start() {
	s.t.Helper()
	log := value(os.OpenFile(s.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644))(s.t)
	defer log.Close()
	_, address, _ := strings.Cut(s.URL, "://")
	s.process = exec.Command(binary, append(s.args, "--listen", address)...)
	s.process.Dir, s.process.Stderr = "/", log
	stdout := value(s.process.StdoutPipe())(s.t)
	s.cgroups = append(s.cgroups, s.identity.launch(s.t, s.process)...)
	lines := bufio.NewReader(stdout)
	line, err := lines.ReadString('\n')
	if err != nil {
		s.t.Fatalf("the server didn't start: %v", err)
	}
	s.URL = strings.TrimSpace(strings.TrimPrefix(line, "Listening on"))
	rest, _ := lines.Peek(lines.Buffered()) // it came in the same write
	_, s.link, _ = strings.Cut(strings.TrimSpace(string(rest)), ": ")
}

// kill is kill -9.
func (s *server) kill() { _ = s.end(syscall.SIGKILL) }

// stop ends the server as an operator would.
func (s *server) stop() {
	if err := s.end(syscall.SIGTERM); err != nil {
		s.t.Errorf("the server ended with %v", err)
	}
}

func (s *server) end(signal syscall.Signal) error {
	process := s.process
	s.process = nil
	_ = process.Process.Signal(signal)
	return process.Wait()
}

func (s *server) cleanUp() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute+4*tested.patience)
	defer cancel()
	defer s.checkLog()
	if s.Client != nil {
		if s.process == nil {
			s.start()
		}
		all, err := client.Collect(s.Sandboxes(ctx, client.SandboxFilter{All: true}))
		must(s.t, err)
		jobs, err := client.Collect(s.Sandboxes(ctx, client.SandboxFilter{All: true, Scope: api.ScopeJob}))
		must(s.t, err)
		for _, sb := range append(all, jobs...) {
			s.checkGuestLog(sb.InstanceID)
			err := s.Purge(ctx, sb.ID)
			for errors.Is(err, client.ErrUnconfirmed) && ctx.Err() == nil {
				err = s.Purge(ctx, sb.ID)
			}
			if err != nil && api.CodeOf(err) != api.CodeNotFound {
				s.t.Errorf("purging %s: %v", sb.ID, err)
			}
		}
	}
	if s.process != nil {
		s.stop() // which ends its pool
	}
	if s.Client != nil {
		if left := s.instances(); len(left) > 0 {
			s.t.Errorf("instances were left behind: %v", left)
		}
	}
	if tested.tidy != nil && s.Client != nil {
		tested.tidy(s)
	}
	must(s.t, cgroup.Remove(ctx, s.cgroups))
}

func (s *server) checkLog() {
	log := s.logText()
	if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
		s.t.Errorf("the server's log has a race or a panic:\n%s", log)
	} else if s.t.Failed() {
		s.t.Logf("the end of the server's log:\n%s", log[max(0, len(log)-4000):])
	}
}

func (s *server) checkGuestLog(instance string) {
	if instance == "" {
		return
	}
	if log := tested.guestLog(s, instance); log != "" {
		s.t.Errorf("a guest complained:\n%s", log)
	}
}

func (s *server) logText() string { return string(value(os.ReadFile(s.log))(s.t)) }

// peakMB returns the most memory that a process has ever had.
func peakMB(t *testing.T, pid int) int {
	_, after, _ := strings.Cut(string(value(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))(t)), "VmHWM:")
	return value(strconv.Atoi(strings.Fields(after)[0]))(t) >> 10
}

// create returns the id of a new, running sandbox.
func (s *server) create(settings ...api.SandboxSettings) string {
	s.t.Helper()
	sb, err := s.Create(s.t.Context(), append(settings, api.SandboxSettings{})[0])
	for errors.Is(err, client.ErrUnconfirmed) { // an engine may have a large image to take first
		sb, err = s.Start(s.t.Context(), sb.ID)
	}
	return value(sb, err)(s.t).ID
}

// run sends a command, and returns what the server answers.
func (s *server) run(sandbox string, req api.CommandRequest) *api.Command {
	s.t.Helper()
	return value(s.Run(s.t.Context(), sandbox, req))(s.t)
}

// sh runs a script to its end.
func (s *server) sh(sandbox, script string) *api.Command {
	s.t.Helper()
	return s.run(sandbox, api.CommandRequest{Command: script, Background: api.BackgroundNever})
}

// expect runs a script that must succeed with this stdout, white space around it aside.
func (s *server) expect(sandbox, script, want string) {
	s.t.Helper()
	if c := s.sh(sandbox, script); exitCode(c) != 0 || strings.TrimSpace(c.Stdout) != want {
		s.t.Fatalf("%s\ngave status %d, stdout %q and stderr %q; want stdout %q", script, exitCode(c), c.Stdout, c.Stderr, want)
	}
}

// exitCode is -1 for a command that has none.
func exitCode(c *api.Command) int {
	if c.ExitCode == nil {
		return -1
	}
	return *c.ExitCode
}

// response is a whole reply.
type response struct {
	Status  int
	Header  http.Header
	Trailer http.Header
	Body    []byte
}

// open sends a request as the admin. headers are names and values in turn, and may replace Authorization.
func (s *server) open(method, path, body string, headers ...string) *http.Response {
	s.t.Helper()
	req := value(http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body)))(s.t)
	req.Close = true
	req.Header.Set("Authorization", "Bearer "+s.Token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return value(http.DefaultClient.Do(req))(s.t)
}

// request is open for a reply that is read to its end.
func (s *server) request(method, path, body string, headers ...string) response {
	s.t.Helper()
	resp := s.open(method, path, body, headers...)
	defer resp.Body.Close()
	data := value(io.ReadAll(resp.Body))(s.t)
	return response{resp.StatusCode, resp.Header, resp.Trailer, data}
}

// decode returns the body of a reply that must have the given status.
func decode[T any](t *testing.T, r response, status int) (body T) {
	t.Helper()
	if r.Status != status {
		t.Fatalf("got %d %s, want %d", r.Status, r.Body, status)
	}
	must(t, json.Unmarshal(r.Body, &body))
	return body
}

// expectProblem checks that a reply is a problem with the code, whose detail mentions the cause.
func expectProblem(t *testing.T, r response, code api.Code, cause string) {
	t.Helper()
	var problem api.Error
	err := json.Unmarshal(r.Body, &problem)
	if err != nil || r.Status != code.Status() || problem.Code != code || !strings.Contains(problem.Detail, cause) ||
		r.Header.Get("Content-Type") != "application/problem+json" {
		t.Errorf("got %d %.500s, want the problem %s about %q", r.Status, bytes.TrimSpace(r.Body), code, cause)
	}
}
