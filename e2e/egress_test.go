package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/kube"
	"github.com/sandlot/sandlot/internal/testenv"
)

var _ = addAccess(map[string]accessRow{
	"getNetworkPolicy":     {refuses: forUsers},
	"setNetworkPolicy":     {refuses: forAdmins | subagents, body: `{}`},
	"getSandboxNetwork":    {refuses: forOwners},
	"listNetworkDecisions": {refuses: forOwners},
}, func(*server, map[string]string) {})

func allowing(rules ...string) api.SandboxSettings {
	return api.SandboxSettings{Network: api.Network{Default: api.NetworkDeny, Allow: rules}}
}

func (s *server) setNetwork(sandbox string, n api.Network) {
	s.t.Helper()
	value(s.Update(s.t.Context(), sandbox, api.SandboxPatch{Network: &n}))(s.t)
}

func (s *server) expectReaches(sandbox, host string, port int) {
	s.t.Helper()
	s.expect(sandbox, fmt.Sprintf("curl -sS http://%s:%d", host, port), "hello "+host)
}

func (s *server) expectRefused(sandbox, host string, port int, why string) {
	s.t.Helper()
	s.expect(sandbox, fmt.Sprintf("curl -sS -w '%%{http_code}' http://%s:%d", host, port),
		fmt.Sprintf("sandlot: %s:%d is refused: %s\n403", host, port, why))
}

// expectFails runs a script that must fail, and say why on either stream.
func (s *server) expectFails(sandbox, script, why string) {
	s.t.Helper()
	if c := s.sh(sandbox, script); exitCode(c) == 0 || !strings.Contains(c.Stdout+c.Stderr, why) {
		s.t.Fatalf("%s\ngave status %d, stdout %q and stderr %q; want a failure with %q", script, exitCode(c), c.Stdout, c.Stderr, why)
	}
}

// networkLog returns a sandbox's decisions, oldest first.
func (s *server) networkLog(sandbox string, f api.NetworkDecisionFilter) (lines []string) {
	for _, d := range slices.Backward(value(client.Collect(s.NetworkDecisions(s.t.Context(), sandbox, f)))(s.t)) {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf("%s %s:%d %s %s %s", d.Verdict, d.Host, d.Port, d.Level, d.Rule, d.Reason)), " "))
	}
	return lines
}

func (s *server) expectNetworkLog(sandbox string, f api.NetworkDecisionFilter, want ...string) {
	s.t.Helper()
	if got := s.networkLog(sandbox, f); !slices.Equal(got, want) {
		s.t.Errorf("the decisions are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (s *server) awaitConnections(sandbox string, want int) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprintf("the sandbox has %d connections", want), func() bool {
		return value(s.Network(s.t.Context(), sandbox))(s.t).Connections == want
	})
}

// redirects reports whether a sandbox declares that any program's connections are carried. Otherwise it offers a proxy.
func (s *server) redirects(sandbox string) bool {
	return value(s.Network(s.t.Context(), sandbox))(s.t).Mode == api.EgressRedirect
}

// needsRedirection skips the rest of a test that is about programs which ignore proxies.
func (s *server) needsRedirection(sandbox string) {
	s.t.Helper()
	if !s.redirects(sandbox) {
		s.t.Skip("the sandbox declares that its egress is a proxy")
	}
}

// readFrom returns a script that prints what a host sends, through the proxy if there is one.
func readFrom(host string, port int) string {
	return fmt.Sprintf(`if [ -z "$http_proxy" ]; then cat </dev/tcp/%s/%d; else
		exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}; printf 'CONNECT %[1]s:%d HTTP/1.1\r\n\r\n' >&3
		read -r _ status _ <&3 && read -r _ <&3 && [ $status = 200 ] && cat <&3; fi`, host, port)
}

// holdConnection starts a command that reads from a speakFirst until that ends, and returns once it is connected.
func (s *server) holdConnection(sandbox, host string, port int) *api.Command {
	s.t.Helper()
	return s.background(sandbox, api.CommandRequest{Command: readFrom(host, port)}, "hello")
}

func (s *server) guestSockets(sandbox string) (n int) {
	fds, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.guestPID(sandbox)))
	for _, fd := range fds {
		if target, _ := os.Readlink(fd); strings.HasPrefix(target, "socket:") {
			n++
		}
	}
	return n
}

func (s *server) expectReset(holder *api.Command) {
	s.t.Helper()
	if c := s.wait(holder.ID); exitCode(c) == 0 || !strings.Contains(c.Stderr, "reset by peer") {
		s.t.Errorf("the connection ended with status %d and %q, want a reset", exitCode(c), c.Stderr)
	}
}

const (
	unlisted      = "the sandbox's network policy doesn't list it"
	loopbackShut  = "loopback addresses are closed; the operator can open a range with allow_private under [egress]"
	bulkSize      = 8 << 20
	halfClosePipe = `python3 -c '
import os, shutil, socket, sys, urllib.parse
host, port = sys.argv[1:]
if proxy := urllib.parse.urlsplit(os.environ.get("https_proxy", "")).port:
    s = socket.create_connection(("127.0.0.1", proxy))
    s.sendall(f"CONNECT {host}:{port} HTTP/1.1\r\n\r\n".encode())
    assert b" 200 " in s.recv(100)
else:
    s = socket.create_connection((host, port))
s.sendall(sys.stdin.buffer.read())
s.shutdown(socket.SHUT_WR)
shutil.copyfileobj(s.makefile("rb"), sys.stdout.buffer)'`
)

// expectBulkIntact moves data both ways, to a host that answers only once the sender has finished.
func (s *server) expectBulkIntact(sandbox, host string) {
	s.t.Helper()
	digest := func(r io.Reader) string {
		sum := sha256.New()
		_, _ = io.Copy(sum, r)
		return fmt.Sprintf("%x", sum.Sum(nil))
	}
	source := servePort(s.t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, noise(bulkSize)) }))
	sink := serveTCPPort(s.t, func(conn *net.TCPConn) { fmt.Fprint(conn, digest(conn)) })
	s.expect(sandbox, fmt.Sprintf("curl -sS http://%s:%d | %s %[1]s %[4]d", host, source, halfClosePipe, sink), digest(noise(bulkSize)))
}

func TestEgressCarriesWhatIsListedAndNothingElse(t *testing.T) {
	t.Parallel()
	forEachIdentity(t, func(t *testing.T, id identity) {
		resolver, port := newMockDNS(t), servePort(t, nil)
		s := newServer(t, options{identity: id, settings: egressSettings(resolver, "")})
		sb := s.create(allowing("a.test"))
		s.expectReaches(sb, "a.test", port)
		s.expectRefused(sb, "x.b.test", port, unlisted)
		if n := resolver.count("b.test"); n != 0 {
			t.Errorf("the resolver was asked for a denied name %d times", n)
		}
		decisions := []string{fmt.Sprintf("allowed a.test:%d sandbox a.test", port), fmt.Sprintf("denied x.b.test:%d sandbox %s", port, unlisted)}
		mode, noDatagram := api.EgressProxy, "name resolution"
		if tested.name != kube.Name {
			mode, noDatagram, decisions = api.EgressRedirect, "not permitted", slices.Insert(decisions, 1, "denied x.b.test:0 sandbox "+unlisted)
		}
		s.expectNetworkLog(sb, api.NetworkDecisionFilter{}, decisions...)
		s.expectBulkIntact(sb, "a.test")
		s.expectFails(sb, fmt.Sprintf("echo >/dev/udp/a.test/%d", port), noDatagram)
		s.awaitConnections(sb, 0)
		if got := value(s.Network(t.Context(), sb))(t).Mode; got != mode {
			t.Errorf("the mode is %q, want %q", got, mode)
		}
	})
}

func TestEgressJudgesTheAddressThatItDials(t *testing.T) {
	t.Parallel()
	resolver, port := newMockDNS(t), servePort(t, nil)
	s := newServer(t, options{settings: egressSettings(resolver, "hosts = { 'Pinned.test.' = '127.0.0.1' }")})
	sb := s.create()

	// A second server has the same port at the address that is closed.
	decoy := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a closed address was dialled") }))
	decoy.Listener.Close()
	decoy.Listener = value(net.Listen("tcp", fmt.Sprintf("127.0.0.2:%d", port)))(t)
	decoy.Start()
	defer decoy.Close()
	s.expectRefused(sb, "closed.test", port, loopbackShut)
	s.expectReaches(sb, "mixed.test", port)

	s.expectReaches(sb, "once.test", port)
	s.expectReaches(sb, "pinned.test", port)
	if once, pinned := resolver.count("TypeA once.test"), resolver.count("pinned.test"); once != 1 || pinned != 0 {
		t.Errorf("the resolver was asked %d times for a name, and %d for a pinned one", once, pinned)
	}
	complaint, decision := "Could not resolve host", "failed missing.test:0 there is no such host"
	if !s.redirects(sb) {
		complaint, decision = "no such host", "failed missing.test:80 there is no such host"
	}
	s.expectFails(sb, "curl -sS --fail-with-body http://missing.test", complaint)
	s.expectNetworkLog(sb, api.NetworkDecisionFilter{Host: "MISSING.test."}, decision)

	// A range can deny any name, but allows only those whose address takes no lookup.
	s.setNetwork(sb, api.Network{Deny: []string{"127.0.0.0/24"}})
	s.expectRefused(sb, "a.test", port, "the sandbox's network policy denies 127.0.0.0/24")
	s.setNetwork(sb, allowing("127.0.0.0/24").Network)
	s.expectReaches(sb, "pinned.test", port)
	s.expectRefused(sb, "x.b.test", port, unlisted)

	// A host that fails is a reset, and not an answer.
	gone := httptest.NewServer(nil)
	gone.Close()
	shut := gone.Listener.Addr().(*net.TCPAddr).Port
	s.expectFails(sb, fmt.Sprintf("curl -sS ${http_proxy:+--proxytunnel} http://pinned.test:%d", shut), "curl: (")
	s.expectNetworkLog(sb, api.NetworkDecisionFilter{Host: "pinned.test", Verdict: api.NetworkFailed},
		fmt.Sprintf("failed pinned.test:%d it can't be reached: connection refused", shut))
}

func TestEgressJudgesLiteralAddresses(t *testing.T) {
	t.Parallel()
	hosts := strings.Fields(os.Getenv("LAB_ADDRESSES"))
	if len(hosts) == 0 {
		testenv.Missing(t, "$LAB_ADDRESSES, which `scripts/lab/lab run` gives its own loopback")
	}
	var ranges []string
	var mocks []netip.AddrPort
	for _, host := range hosts {
		listener := value(net.Listen("tcp", net.JoinHostPort(host, "0")))(t)
		t.Cleanup(func() { listener.Close() })
		go http.Serve(listener, greeter{}) //nolint:errcheck // it ends with its listener
		mock := listener.Addr().(*net.TCPAddr).AddrPort()
		mocks, ranges = append(mocks, mock), append(ranges, netip.PrefixFrom(mock.Addr(), mock.Addr().BitLen()).String())
	}
	s := newServer(t, options{settings: fmt.Sprintf("[egress]\nproxy = 'none'\nallow_private = ['%s']", strings.Join(ranges, "', '"))})
	sb := s.create()
	for i, mock := range mocks {
		curl := "curl -sS http://" + mock.String()
		s.setNetwork(sb, allowing(ranges[i]).Network)
		s.expect(sb, curl, "hello "+hosts[i])
		s.setNetwork(sb, api.Network{Deny: []string{mock.String()}})
		s.expect(sb, curl, fmt.Sprintf("sandlot: %v is refused: the sandbox's network policy denies %[1]v", mock))
		s.setNetwork(sb, allowing("*.test").Network)
		s.expect(sb, curl, fmt.Sprintf("sandlot: %v is refused: %s", mock, unlisted))
	}
}

func TestEgressLevelsOnlyNarrowAndChangesApplyAtOnce(t *testing.T) {
	t.Parallel()
	web, chat := servePort(t, nil), serveTCPPort(t, speakFirst)
	s := newServer(t, options{settings: egressSettings(newMockDNS(t), `allow = ["*.test"]
deny = ["org.test"]
max_connections = 3
hosts = { "org.test" = "127.0.0.1", "b.test" = "127.0.0.1", "c.test" = "127.0.0.1", "d.example" = "127.0.0.1" }`)})
	sb := s.create(api.SandboxSettings{Network: api.Network{Default: api.NetworkAllow, Allow: []string{"org.test", "d.example", "b.test"}}})
	s.expectRefused(sb, "org.test", web, "the organisation's network policy denies org.test")
	s.expectRefused(sb, "d.example", web, "the organisation's network policy doesn't list it")

	held := s.guestSockets(sb)
	a, b, c := s.holdConnection(sb, "a.test", chat), s.holdConnection(sb, "b.test", chat), s.holdConnection(sb, "c.test", chat)
	s.expect(sb, fmt.Sprintf("curl -sS -w '%%{http_code}' http://a.test:%d", web),
		fmt.Sprintf("sandlot: a.test:%d: the sandbox has 3 connections open, which is max_connections under [egress]\n429", web))
	s.expectReaches(s.create(), "a.test", web)
	if os.Geteuid() == 0 && onNative() { // only root can see a guest's descriptors
		testenv.Eventually(t, "the guest has handed the sockets over", func() bool { return s.guestSockets(sb) <= held })
	}

	value(s.SetNetworkPolicy(t.Context(), api.Network{Deny: []string{fmt.Sprintf("b.test:%d", chat)}}))(t)
	s.expectReset(b)
	s.setNetwork(sb, api.Network{Allow: []string{"a.test", "b.test"}})
	s.expectReset(c)
	s.expectNetworkLog(sb, api.NetworkDecisionFilter{Host: "c.test", Verdict: api.NetworkDenied},
		fmt.Sprintf("denied c.test:%d sandbox it was cut, since %s", chat, unlisted))
	s.awaitConnections(sb, 1)
	s.expectReaches(sb, "b.test", web)
	s.expectRefused(sb, "b.test", chat, fmt.Sprintf("the workspace's network policy denies b.test:%d", chat))
	if state := value(s.Command(t.Context(), a.ID))(t).State; state != api.CommandRunning {
		t.Errorf("the connection that is still allowed is %s", state)
	}
	s.request("PATCH", "/v1/sandboxes/"+sb, `{"network":{"allow":[]}}`)
	s.expectRefused(sb, "b.test", web, unlisted)
	s.act(sb, "stop", api.StateOff)
	s.awaitConnections(sb, 0)

	for _, bad := range []struct{ method, path, body, cause string }{
		{"POST", "/v1/sandboxes", `{"network":{"allow":["https://a.test/"]}}`, "network.allow[0]"},
		{"PATCH", "/v1/sandboxes/" + sb, `{"network":{"deny":["a.test","a.test:0"]}}`, "network.deny[1]"},
		{"PUT", "/v1/policy/network", `{"allow":["a.*.test"]}`, "allow[0]"},
		{"GET", "/v1/sandboxes/" + sb + "/network/decisions?verdict=maybe", "", "verdict"},
	} {
		expectProblem(t, s.request(bad.method, bad.path, bad.body), api.CodeInvalid, bad.cause)
	}
}

func TestEgressFailsClosedWhileTheServerIsAway(t *testing.T) {
	t.Parallel()
	resolver, web, chat := newMockDNS(t), servePort(t, nil), serveTCPPort(t, speakFirst)
	s := newServer(t, options{settings: egressSettings(resolver, "")})
	sb := s.create(allowing("a.test", "self.test"))
	cached := fmt.Sprintf("curl -sSf http://a.test:%d", web)
	if s.redirects(sb) {
		cached = fmt.Sprintf("curl -sS -H Host:a.test:1 http://%s:%d", strings.Fields(s.sh(sb, "getent ahostsv4 a.test").Stdout)[0], web)
	}
	s.expect(sb, cached, "hello a.test")
	s.networkLog(sb, api.NetworkDecisionFilter{}) // which stores it

	// The reset tells the script that the server is gone, and a file tells the test that it has tried.
	away := s.background(sb, api.CommandRequest{Command: fmt.Sprintf(
		"%s; %s; echo $?; getent ahostsv4 a.test; echo $?; echo done >tried", readFrom("a.test", chat), cached)}, "hello")
	s.kill()
	testenv.Eventually(t, "the script has tried", func() bool { return s.onVolume(sb, "tried") != "" })
	own := netip.MustParseAddrPort(strings.TrimPrefix(s.URL, "http://"))
	s.rewriteSettings(strings.Replace(egressSettings(resolver, fmt.Sprintf("hosts = { 'self.test' = '%s' }", own.Addr())), "127.0.0.1/32", "127.0.0.0/8", 1))
	s.start()
	c := s.wait(away.ID)
	if lines := strings.Fields(c.Stdout); len(lines) != 3 || lines[1] == "0" || lines[2] == "0" || !strings.Contains(c.Stderr, "cat: -: Connection reset") {
		t.Errorf("while the server was away: %q, %q", c.Stdout, c.Stderr)
	}
	s.expect(sb, cached, "hello a.test")
	if log := s.networkLog(sb, api.NetworkDecisionFilter{}); !strings.HasPrefix(log[0], fmt.Sprint("allowed a.test:", web)) || len(log) < 2 {
		t.Errorf("the decisions are %q", log)
	}
	s.expectRefused(sb, "self.test", int(own.Port()), "the address is the server's own")
}
