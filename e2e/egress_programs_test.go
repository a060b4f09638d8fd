package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/crypto/ssh"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testenv"
)

func TestEgressWorksForUnmodifiedPrograms(t *testing.T) {
	t.Parallel()
	web, secure := servePort(t, mockRegistries(t)), httptest.NewTLSServer(greeter{})
	t.Cleanup(secure.Close)
	s := newServer(t, options{settings: egressSettings(newMockDNS(t), "default = 'deny'\nallow = ['a.test', 'example.com']\nhosts = { 'example.com' = '127.0.0.1' }")})
	sb := s.create(api.SandboxSettings{Env: map[string]string{
		"WEB": fmt.Sprint(web), "TLS": fmt.Sprint(secure.Listener.Addr().(*net.TCPAddr).Port),
		"SSH": fmt.Sprint(serveTCPPort(t, mockSSH(t))), "PG": fmt.Sprint(serveTCPPort(t, mockPostgres)),
		"CA": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})),
	}})

	denied := "access denied"
	if !s.redirects(sb) {
		denied = "403"
	}
	// Each script reaches $H. With a denied host it must fail, and show what refusal holds.
	for _, program := range []struct{ name, script, want, refusal string }{
		{"curl", `curl -sS --cacert <(echo "$CA") --connect-to ::$H: https://example.com:$TLS`, "hello example.com", denied},
		{"git", `git clone -q http://$H:$WEB/git/.git $H && git -C $H log --format=%s`, "first", "doesn't list it"},
		{"pip", `pip install -q --disable-pip-version-check --trusted-host $H -i http://$H:$WEB/simple greet && python3 -m greet`, "hello pip", ""},
		{"npm", `npm install --silent --no-audit --no-update-notifier --registry http://$H:$WEB/npm greet && cat node_modules/greet/index.js`, "hello npm", ""},
		{"node", `node -e 'fetch(process.argv[1]).then(async r => { console.log(await r.text()); process.exitCode = r.ok ? 0 : 1 })' http://$H:$WEB`,
			"hello a.test", "doesn't list it"},
		{"go", `GOPROXY=http://$H:$WEB/go GOSUMDB=off GOTOOLCHAIN=local go list -m greet.test/m@latest`, "greet.test/m v1.2.3", "doesn't list it"},
		{"ssh", `ssh -o LogLevel=error -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -p $SSH $H greet`, "hello ssh", "doesn't list it"},
		{"psql", `$(ls /usr/lib/postgresql/*/bin/psql | tail -1) -Xt "host=$H port=$PG" -c 'SELECT 1'`, "hello SELECT 1", "connection to server"},
	} {
		t.Run(program.name, func(t *testing.T) {
			s := *s
			s.t = t
			s.requireInImage(sb, "command -v "+program.name)
			if slices.Contains([]string{"node", "ssh", "psql"}, program.name) {
				s.needsRedirection(sb)
			}
			s.expect(sb, "H=a.test; "+program.script, program.want)
			if program.refusal != "" { // the installers take a second to start, and would show nothing new
				s.expectFails(sb, "H=x.b.test; "+program.script, program.refusal)
			}
		})
	}

	t.Run("records", func(t *testing.T) {
		s := *s
		s.t = t
		s.requireInImage(sb, "command -v node")
		s.needsRedirection(sb)
		servers := `"127.0.0.1"`
		if probe, err := net.Listen("tcp", "[::1]:0"); err == nil {
			probe.Close()
			servers += `, "::1"`
		}
		const answers = "db.a.test:27017 mail.a.test 600 EREFUSED\n"
		s.expect(sb, `node --input-type=module -e '
import dns from "node:dns/promises"
for (const server of [`+servers+`]) {
  const r = new dns.Resolver()
  r.setServers([server])
  const [[srv], [mx], [txt]] = await Promise.all([r.resolveSrv("a.test"), r.resolveMx("a.test"), r.resolveTxt("a.test")])
  console.log(srv.name + ":" + srv.port, mx.exchange, String(txt.join("").length), await r.resolveTxt("x.b.test").catch(e => e.code))
}'`, strings.TrimSpace(strings.Repeat(answers, strings.Count(servers, ",")+1)))
	})
}

// mockRegistries serves a git repository, and the package greet to pip, npm and go.
func mockRegistries(t *testing.T) http.Handler {
	git, err := exec.LookPath("git")
	if err != nil {
		testenv.Missing(t, "git isn't installed")
	}
	repository, isolated := t.TempDir(), []string{"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1"}
	for _, args := range [][]string{{"init", "-q"}, {"-c", "user.name=test", "-c", "user.email=test@a.test", "commit", "--allow-empty", "-m", "first"}} {
		cmd := exec.Command(git, args...)
		cmd.Dir, cmd.Env = repository, isolated
		must(t, cmd.Run())
	}

	var wheel, tarball bytes.Buffer
	zipped := zip.NewWriter(&wheel)
	for name, text := range map[string]string{
		"greet.py":                   "print('hello pip')",
		"greet-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1\n",
		"greet-1.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"greet-1.dist-info/RECORD":   "",
	} {
		value(io.WriteString(value(zipped.Create(name))(t), text))(t)
	}
	must(t, zipped.Close())
	gzipped := gzip.NewWriter(&tarball)
	tarred := tar.NewWriter(gzipped)
	for name, text := range map[string]string{"package/package.json": `{"name":"greet","version":"1.0.0"}`, "package/index.js": "hello npm"} {
		must(t, tarred.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}))
		value(io.WriteString(tarred, text))(t)
	}
	must(t, tarred.Close())
	must(t, gzipped.Close())

	mux := http.NewServeMux()
	mux.Handle("/{$}", greeter{})
	mux.Handle("/git/", &cgi.Handler{Path: git, Args: []string{"http-backend"}, Root: "/git",
		Env: append(isolated, "GIT_PROJECT_ROOT="+repository, "GIT_HTTP_EXPORT_ALL=1")})
	for path, body := range map[string]string{
		"/simple/greet/":                  `<!DOCTYPE html><a href="/greet-1-py3-none-any.whl">greet-1-py3-none-any.whl</a>`,
		"/greet-1-py3-none-any.whl":       wheel.String(),
		"/npm/greet.tgz":                  tarball.String(),
		"/go/greet.test/m/@v/list":        "v1.2.3\n",
		"/go/greet.test/m/@v/v1.2.3.info": `{"Version":"v1.2.3"}`,
		"/go/greet.test/m/@v/v1.2.3.mod":  "module greet.test/m\n",
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
	}
	mux.HandleFunc("/npm/greet", func(w http.ResponseWriter, r *http.Request) {
		version := object{"name": "greet", "version": "1.0.0", "dist": object{"tarball": "http://" + r.Host + "/npm/greet.tgz"}}
		_ = json.NewEncoder(w).Encode(object{"name": "greet", "dist-tags": object{"latest": "1.0.0"}, "versions": object{"1.0.0": version}})
	})
	return mux
}

// mockSSH lets anybody in, and answers any command with a greeting.
func mockSSH(t *testing.T) func(*net.TCPConn) {
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(value(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))(t))
	return func(conn *net.TCPConn) {
		_, channels, global, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(global)
		for offered := range channels {
			channel, requests, err := offered.Accept()
			if err != nil {
				return
			}
			for request := range requests {
				if _ = request.Reply(true, nil); request.Type == "exec" {
					fmt.Fprintln(channel, "hello ssh")
					_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
					channel.Close()
				}
			}
		}
	}
}

// mockPostgres lets anybody in, and answers any query with a greeting.
func mockPostgres(conn *net.TCPConn) {
	backend := pgproto3.NewBackend(conn, conn)
	for started := false; !started; {
		message, err := backend.ReceiveStartupMessage()
		if err != nil {
			return
		}
		if _, started = message.(*pgproto3.StartupMessage); !started {
			fmt.Fprint(conn, "N") // no encryption
		}
	}
	backend.Send(&pgproto3.AuthenticationOk{})
	for {
		backend.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		_ = backend.Flush()
		message, _ := backend.Receive()
		query, ok := message.(*pgproto3.Query)
		if !ok {
			return
		}
		backend.Send(&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("greeting")}}})
		backend.Send(&pgproto3.DataRow{Values: [][]byte{[]byte("hello " + query.String)}})
		backend.Send(&pgproto3.CommandComplete{CommandTag: []byte("SELECT 1")})
	}
}
