// Package s3test gives tests a real S3 server, which checks signatures.
package s3test

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sandlot/sandlot/internal/testenv"
)

// The server's one bucket, and its keys.
const (
	Bucket          = "data"
	AccessKeyID     = "DUMMYACCESSKEYFORTESTS"
	SecretAccessKey = "dummy/secret+key-for-the-tests"
)

// Rclone returns one that can be an S3 server, which Debian's is too old for, or else "".
var Rclone = sync.OnceValue(func() string {
	for _, program := range []string{"/opt/sandlot-s3/bin/rclone", "rclone"} {
		if help, _ := exec.Command(program, "serve", "s3", "--help").Output(); strings.Contains(string(help), "--auth-key") {
			return program
		}
	}
	return ""
})

// Server is rclone, behind a proxy that can be made to fail.
type Server struct {
	*httptest.Server        // which has TLS
	Dir              string // holds the bucket's objects, as files
	CAFile           string // its certificate, in PEM
	// Real is the server without its Fault.
	Real http.Handler
	// Fault, if it is set, answers in the server's place whenever it returns true.
	Fault atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

// Start returns a server that ends with the test. It caches its lists of folders, so a file that is
// put straight into Dir must be there before the first request.
func Start(t testing.TB) *Server {
	t.Helper()
	if Rclone() == "" {
		testenv.Missing(t, "rclone from version 1.65 on, on the PATH or in /opt/sandlot-s3/bin")
	}
	root, err := os.MkdirTemp("", "sandlot-s3-") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(root) })
	s, socket := &Server{Dir: filepath.Join(root, "buckets", Bucket), CAFile: filepath.Join(root, "ca.pem")}, filepath.Join(root, "s")
	server := exec.Command(Rclone(), "serve", "s3", filepath.Dir(s.Dir), "--addr", "unix://"+socket, "--config", "",
		"--auth-key", AccessKeyID+","+SecretAccessKey, "--cache-dir", root)
	server.Env = []string{"HOME=" + root}
	if err = os.MkdirAll(s.Dir, 0o755); err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }
	testenv.Eventually(t, "the S3 server listens", func() bool {
		conn, err := dial(t.Context(), "", "")
		return err == nil && conn.Close() == nil
	})

	quiet := log.New(io.Discard, "", 0)
	s.Real = &httputil.ReverseProxy{
		Rewrite:   func(p *httputil.ProxyRequest) { p.Out.URL.Scheme, p.Out.URL.Host, p.Out.Host = "http", "s3", p.In.Host },
		Transport: &http.Transport{DisableCompression: true, DialContext: dial}, ErrorLog: quiet,
	}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := s.Fault.Load(); fault == nil || !(*fault)(w, r) {
			s.Real.ServeHTTP(w, r)
		}
	}))
	s.Config.ErrorLog = quiet
	s.StartTLS()
	t.Cleanup(s.Close)
	if err := os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o644); err != nil {
		t.Fatal(err)
	}
	return s
}

// Outage breaks every connection until the function that it returns is called, which says how many it broke.
func (s *Server) Outage() (mend func() int64) {
	var broken atomic.Int64
	s.Fault.Store(new(func(http.ResponseWriter, *http.Request) bool {
		broken.Add(1)
		panic(http.ErrAbortHandler)
	}))
	return func() int64 {
		s.Fault.Store(nil)
		return broken.Load()
	}
}
