package e2e

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store/storetest"
)

func TestTheServerSpeaksTLS(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(nil) // lends its certificate, and a client that trusts it
	donor.Close()
	dir, certificate := identity{}.tempDir(t), donor.TLS.Certificates[0]
	for name, block := range map[string]*pem.Block{
		"cert": {Type: "CERTIFICATE", Bytes: certificate.Certificate[0]},
		"key":  {Type: "PRIVATE KEY", Bytes: value(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))(t)},
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600))
	}
	donor.Client().Transport.(*http.Transport).TLSClientConfig.ServerName = "example.com"

	s := newServer(t, options{settings: fmt.Sprintf("[tls]\ncert_file = '%s/cert'\nkey_file = '%[1]s/key'", dir), http: donor.Client()})
	if !strings.HasPrefix(s.URL, "https://") {
		t.Fatalf("the server is at %s", s.URL)
	}
	s.expect(s.create(), "echo private", "private")
}

func TestTheServerRunsOnPostgreSQL(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{args: []string{"--database", storetest.PostgresURL(t)}})
	sb := s.create(api.SandboxSettings{Name: "pg", Labels: map[string]string{"a": "b"}})
	c := s.background(sb, api.CommandRequest{Command: `printf '\0'; seq 100000; ` + gate("go") + "; exit 4"}, "100000")
	s.kill()
	s.start()
	s.openGate("pg", "go")
	if c = s.wait(c.ID); exitCode(c) != 4 || s.output(c.ID, api.Stdout) != "\x00"+numberedLines(1, 100000) {
		t.Errorf("the command has status %d and %d bytes", exitCode(c), c.StdoutBytes)
	}

	s.stop()
	if out, err := exec.Command(binary, "serve", "--data", s.Data).CombinedOutput(); err == nil || !strings.Contains(string(out), "belongs to installation") {
		t.Errorf("the folder with another database gave %v: %s", err, out)
	}
	if out, _ := exec.Command(binary, "serve", "--data", s.Data).CombinedOutput(); !strings.Contains(string(out), "this database is empty") {
		t.Errorf("the refusal has left its mark on the database: %s", out)
	}
}

func TestADataFolderHasOneServer(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	second := exec.Command(binary, "serve", "--data", s.Data, "--listen", "127.0.0.1:0")
	if out, _ := second.CombinedOutput(); second.ProcessState.ExitCode() != 125 || !strings.Contains(string(out), fmt.Sprint(s.process.Process.Pid)) {
		t.Errorf("a second server exited with %d: %s", second.ProcessState.ExitCode(), out)
	}
	if health := decode[api.Health](t, s.request("GET", "/healthz", "", "Authorization", ""), http.StatusOK); health.Status != "ok" {
		t.Errorf("the first one is %+v", health)
	}
}

func TestTheLogIsStructuredAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "\uFEFF[log]\r\nformat = \"json\"\r\n"})
	sb := s.create(api.SandboxSettings{Env: map[string]string{"KEY": "hunter2"}})
	s.expect(sb, "echo $KEY # hunter2", "hunter2")
	s.stop()
	var states []any
	for line := range strings.Lines(s.logText()) {
		var record map[string]any
		must(t, json.Unmarshal([]byte(line), &record))
		if record["sandbox"] == sb {
			states = append(states, record["state"])
		}
	}
	if fmt.Sprint(states) != "[running]" || strings.Contains(s.logText(), "hunter2") {
		t.Errorf("the log is:\n%s", s.logText())
	}
}
