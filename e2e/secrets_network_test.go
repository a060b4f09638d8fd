package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testenv"
)

// guardedHost is an HTTPS server on loopback, known as a.example.com and b.example.com, which its
// certificate covers, and as c.test, which it doesn't. It answers "yes" to the right token.
type guardedHost struct {
	port, caFile string

	mu    sync.Mutex
	token string
	seen  []string // "HOST CREDENTIAL BODY" of each request since the last look
}

func newGuardedHost(t *testing.T, token string, behind http.Handler) *guardedHost {
	h := &guardedHost{token: token, caFile: filepath.Join(identity{}.tempDir(t), "ca.pem")}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, credential, ok := req.BasicAuth()
		if !ok {
			credential = strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
		}
		var body []byte
		if req.URL.Path == "/" {
			body, _ = io.ReadAll(req.Body)
		}
		name, _, _ := strings.Cut(req.Host, ".")
		h.mu.Lock()
		h.seen = append(h.seen, strings.TrimSpace(fmt.Sprintf("%s %s %s", name, credential, body)))
		right := credential == h.token
		h.mu.Unlock()
		w.Header().Set("Echo", req.Header.Get("Authorization"))
		switch {
		case !right:
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "no", http.StatusUnauthorized)
		case req.URL.Path == "/redirect":
			http.Redirect(w, req, h.url("b"), http.StatusFound)
		case req.URL.Path == "/":
			fmt.Fprint(w, "yes")
		default:
			behind.ServeHTTP(w, req)
		}
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	_, h.port, _ = net.SplitHostPort(server.Listener.Addr().String())
	must(t, os.WriteFile(h.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	return h
}

func (h *guardedHost) url(name string) string {
	return "https://" + name + ".example.com:" + h.port + "/"
}

func (h *guardedHost) settings() string {
	return fmt.Sprintf(`[egress]
allow_private = ["127.0.0.1/32"]
hosts = { "a.example.com" = "127.0.0.1", "b.example.com" = "127.0.0.1", "c.test" = "127.0.0.1" }
ca_files = [%q]
`, h.caFile)
}

// sandbox returns the settings of one that reaches only this host.
func (h *guardedHost) sandbox(secrets ...string) api.SandboxSettings {
	return api.SandboxSettings{
		Secrets: secrets, Env: map[string]string{"A": h.url("a"), "B": h.url("b"), "PORT": h.port},
		Network: api.Network{Default: "deny", Allow: []string{"a.example.com", "b.example.com", "c.test"}},
	}
}

func (h *guardedHost) expectSeen(t *testing.T, want ...string) {
	t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	if got := strings.Join(h.seen, ", "); got != strings.Join(want, ", ") {
		t.Errorf("the host saw %q, want %q", got, want)
	}
	h.seen = nil
}

func (s *server) placeholder(sandbox, name string) string {
	s.t.Helper()
	got := strings.TrimSpace(s.sh(sandbox, "echo $"+name).Stdout)
	if !strings.HasPrefix(got, api.PlaceholderPrefix) {
		s.t.Fatalf("$%s is %q", name, got)
	}
	return got
}

func (s *server) requireInside(sandbox, script string) {
	s.t.Helper()
	if c := s.sh(sandbox, script); exitCode(c) != 0 {
		testenv.Missing(s.t, "the host image fails %s: %s", script, c.Stderr)
	}
}

const curlWithToken = `curl -sS -H "Authorization: Bearer $TOKEN" `

func TestSecretsReachOnlyTheirHostsAndOnlyFromTheirInstance(t *testing.T) {
	t.Parallel()
	const token = "real-token-7c41e09b"
	h, ctx := newGuardedHost(t, token, nil), t.Context()
	s := newServer(t, options{settings: h.settings()})
	s.putSecret("TOKEN", "the-workspaces", api.LevelWorkspace, "b.example.com")
	s.putSecret("TOKEN", token, api.LevelUser, "a.example.com", "c.test")
	sb := s.create(h.sandbox("TOKEN"))
	s.requireInside(sb, "command -v curl")
	mine := s.placeholder(sb, "TOKEN")

	s.expect(sb, curlWithToken+`-d "$TOKEN" -w ' %{http_version} %header{echo}' $A`, "yes 2 Bearer "+mine)
	h.expectSeen(t, "a "+token+" "+mine)
	s.expect(sb, curlWithToken+`-H "Host: a.example.com" $B`, "no")
	h.expectSeen(t, "a "+mine)
	s.expect(sb, curlWithToken+`-H "Host: b.example.com" -o /dev/null -w '%{http_code}' $A`, "421")
	s.expect(sb, curlWithToken+`--location-trusted ${A}redirect`, "no")
	h.expectSeen(t, "a "+token, "b "+mine)
	s.expect(sb, curlWithToken+`https://c.test:$PORT/ | grep -c 'no verified TLS'`, "1")
	s.expect(sb, `for url in $A $B; do curl -sv $url 2>&1 | grep -c 'issuer:.*Sandlot'; done; true`, "1\n0")
	h.expectSeen(t, "a", "b")

	// Another sandbox has no use for it, even once it has the same secret.
	other := s.create(h.sandbox())
	s.expect(other, `ls /run/sandlot | grep -c pem; echo "[$TOKEN$SSL_CERT_FILE]"`, "0\n[]")
	value(s.Update(ctx, other, api.SandboxPatch{Secrets: &[]string{"TOKEN"}}))(t)
	s.expect(other, curlWithToken+"$A; TOKEN="+mine+"; "+curlWithToken+"$A", "yesno")
	value(s.Update(ctx, other, api.SandboxPatch{Secrets: &[]string{}}))(t)
	s.expect(other, `echo "[$TOKEN]"`, "[]")
	h.expectSeen(t, "a "+token, "a "+mine)

	// Nor has a fork, which gets one of its own.
	s.expect(sb, "echo $TOKEN > saved", "")
	fork := value(s.Fork(ctx, sb, api.ForkRequest{}))(t)[0].ID
	s.expect(fork, curlWithToken+"$A; TOKEN=$(cat saved); "+curlWithToken+"$A", "yesno")
	h.expectSeen(t, "a "+token, "a "+mine)

	s.kill()
	s.start()
	s.expect(sb, "TOKEN="+mine+"; "+curlWithToken+"$A", "yes")
	s.expect(sb, `{ env; cat /proc/*/environ /proc/*/cmdline /run/sandlot/*; } > found 2>/dev/null; grep -c 'real-token-7c4[1]' found; true`, "0")
	s.expectNoTrace(token)

	decode[object](t, s.request("POST", "/v1/sandboxes/"+sb+"/stop", ""), http.StatusOK)
	s.expect(sb, curlWithToken+"$A; TOKEN="+mine+"; "+curlWithToken+"$A", "yesno")
}

func TestSecretsChangeUnderAnOpenConnection(t *testing.T) {
	t.Parallel()
	h, ctx := newGuardedHost(t, "", nil), t.Context()
	s := newServer(t, options{settings: h.settings() + `
[secrets.commands.TOKEN]
command = ["sh", "-c", "echo >> runs; echo minted-$(wc -l < runs)"]
cache_ms = 0
hosts = ["*.example.com"]
headers = ["Authorization: Bearer {value}"]
`})
	sb := s.create(h.sandbox("TOKEN"))
	s.requireInside(sb, "command -v python3")
	c := s.background(sb, api.CommandRequest{OpenStdin: true, Argv: []string{"python3", "-u", "-c", `
import http.client, os, sys
conn = http.client.HTTPSConnection("a.example.com", int(os.environ["PORT"]))
if proxy := os.environ.get("https_proxy"):
    conn = http.client.HTTPSConnection(proxy.removeprefix("http://"))
    conn.set_tunnel("a.example.com", int(os.environ["PORT"]))
conn.connect()
conn.auto_open = 0
print("up")
for line in sys.stdin:
    conn.request("GET", "/", headers={"Authorization": "Bearer " + os.environ["TOKEN"]} if line == "with\n" else {})
    conn.getresponse().read()
`}}, "up")
	request := func(how, want string) {
		t.Helper()
		if r := s.request("POST", "/v1/commands/"+c.ID+"/stdin", how+"\n"); r.Status >= 300 {
			t.Fatalf("got %d %s", r.Status, r.Body)
		}
		testenv.Eventually(t, "the host gets a request", func() bool {
			h.mu.Lock()
			defer h.mu.Unlock()
			return len(h.seen) > 0
		})
		h.expectSeen(t, want)
	}
	mine := s.placeholder(sb, "TOKEN")

	request("without", "a minted-1")
	request("without", "a minted-2")
	s.putSecret("TOKEN", "first", api.LevelOrganisation, "a.example.com")
	request("with", "a first")
	s.putSecret("TOKEN", "second", api.LevelOrganisation)
	request("with", "a second")
	value(s.Update(ctx, sb, api.SandboxPatch{Secrets: &[]string{}}))(t)
	request("with", "a "+mine)
	expectProblem(t, s.request("DELETE", "/v1/secrets/TOKEN?level=settings", ""), api.CodeForbidden, "settings")
	s.expectNoTrace("minted-1")
}

func TestSecretsWorkInStockPrograms(t *testing.T) {
	t.Parallel()
	git, err := exec.LookPath("git")
	if err != nil {
		testenv.Missing(t, "git isn't installed")
	}
	const token = "real-token-52d8aa13"
	repos, routes := t.TempDir(), http.NewServeMux()
	must(t, exec.Command(git, "init", "-q", "--bare", "-b", "main", filepath.Join(repos, "app.git")).Run())
	routes.Handle("/app.git/", &cgi.Handler{Path: git, Args: []string{"http-backend"}, Dir: repos,
		Env: []string{"GIT_PROJECT_ROOT=" + repos, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}})
	routes.HandleFunc("/simple/demo/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!DOCTYPE html><a href="demo-1.2-py3-none-any.whl">demo</a>`)
	})
	h := newGuardedHost(t, token, routes)
	s := newServer(t, options{settings: h.settings()})
	s.putSecret("TOKEN", token, api.LevelUser, "a.example.com:"+h.port)
	sb := s.create(h.sandbox("TOKEN"))
	s.requireInside(sb, "command -v git && command -v node && python3 -c 'import pip'")

	s.expect(sb, `url=https://me:$TOKEN@a.example.com:$PORT/app.git
		git init -qb main one && cd one && git -c user.name=n -c user.email=n@a.test commit -q --allow-empty -m pushed &&
		git push -q $url main && git clone -q $url ../two && git -C ../two log --format=%s`, "pushed")
	s.expect(sb, `python3 - <<-'END'
		import os, urllib.request
		from pip._vendor import requests
		url, token = os.environ["A"], os.environ["TOKEN"]
		print(urllib.request.urlopen(urllib.request.Request(url, headers={"Authorization": "Bearer " + token})).read().decode())
		print(requests.get(url, auth=("me", token)).text)
	END`, "yes\nyes")
	s.expect(sb, `python3 -m pip index versions demo --disable-pip-version-check --index-url https://me:$TOKEN@a.example.com:$PORT/simple | head -1`, "demo (1.2)")
	if s.redirects(sb) { // an older Node's fetch ignores proxies
		s.expect(sb, `node -e 'fetch(process.env.A, {headers: {Authorization: "Bearer " + process.env.TOKEN}}).then(r => r.text()).then(console.log)'`, "yes")
	}
	s.expectNoTrace(token)
}
