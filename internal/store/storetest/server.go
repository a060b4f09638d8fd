package storetest

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/internal/testenv"
)

// nobody runs PostgreSQL for a test that is root, which it refuses to be.
const nobody = 65534

// Server is a PostgreSQL of one test's own, on a Unix socket.
type Server struct {
	URL, Socket string

	t        testing.TB
	dir, bin string
	process  *exec.Cmd // nil while it is stopped
}

// StartPostgres starts a Server, which may not answer yet, and ends with the test.
func StartPostgres(t testing.TB) *Server {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = slices.Insert(found, 0, onPath)
	}
	if len(found) == 0 {
		testenv.Missing(t, "PostgreSQL isn't installed, and SANDLOT_TEST_POSTGRES isn't set")
	}
	dir, err := os.MkdirTemp("", "sandlot-pg-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	s := &Server{
		URL: "postgres://test@/postgres?host=" + url.QueryEscape(dir), Socket: filepath.Join(dir, ".s.PGSQL.5432"),
		t: t, dir: dir, bin: filepath.Dir(found[len(found)-1]),
	}
	if out, err := s.program("initdb", "--username=test", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, strings.TrimSpace(string(out)))
	}
	s.Start()
	t.Cleanup(s.Stop)
	return s
}

func (s *Server) program(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, name), append(args, "-D", filepath.Join(s.dir, "data"))...)
	cmd.Dir = s.dir
	if os.Geteuid() == 0 {
		must(s.t, os.Chown(s.dir, nobody, nobody))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// Start starts it again, after Stop or Crash.
func (s *Server) Start() {
	s.process = s.program("postgres", "-F", "-h", "", "-k", s.dir)
	must(s.t, s.process.Start())
}

// Stop cuts its connections and shuts it down, as a restart does.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Crash ends it at once, so that its next start has to recover.
func (s *Server) Crash() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal syscall.Signal) {
	if s.process != nil {
		_ = s.process.Process.Signal(signal)
		_ = s.process.Wait()
		s.process = nil
	}
}
