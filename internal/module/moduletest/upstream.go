package moduletest

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// upstreamToken is the credential that must never reach a machine.
const upstreamToken = "the-real-token-of-upstream"

// upstream is an HTTPS host that only the server can reach. To the right token it serves the git
// repository app, and "yes" at its root.
type upstream struct {
	host     string // with its port
	settings string
	repo     string
}

func newUpstream(t *testing.T) upstream {
	dir := t.TempDir()
	u := upstream{repo: filepath.Join(dir, "app")}
	must(t, os.Mkdir(u.repo, 0o755))
	u.git(t, "init", "--quiet", "--initial-branch", "main")
	u.git(t, "config", "http.receivepack", "true")
	must(t, os.WriteFile(filepath.Join(u.repo, "greeting"), []byte("hello\n"), 0o644))
	u.git(t, "add", ".")
	u.git(t, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "Begin")

	backend := &cgi.Handler{Path: value(exec.LookPath("git"))(t), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch _, password, _ := req.BasicAuth(); {
		case password != upstreamToken && req.Header.Get("Authorization") != "Bearer "+upstreamToken:
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "no", http.StatusUnauthorized)
		case req.URL.Path == "/":
			fmt.Fprint(w, "yes")
		default:
			backend.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(server.Close)
	u.host = fmt.Sprintf("example.com:%d", server.Listener.Addr().(*net.TCPAddr).Port) // the name in its certificate
	roots := filepath.Join(dir, "roots.pem")
	must(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	u.settings = fmt.Sprintf("[egress]\nproxy = 'none'\nallow_private = ['127.0.0.1/32']\nca_files = [%q]\nhosts = { 'example.com' = '127.0.0.1' }\n", roots)
	return u
}

func (u upstream) git(t *testing.T, args ...string) string {
	t.Helper()
	git := exec.Command("git", args...)
	git.Dir, git.Env = u.repo, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := git.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}
