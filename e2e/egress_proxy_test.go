package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
)

// withoutNetfilter makes the kernel seem to have none, to every program that this goroutine starts.
// Its thread ends with it.
func withoutNetfilter(t *testing.T) {
	runtime.LockOSThread()
	const load, equal, verdict = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	const call, family, protocol = 0, 16, 32 // offsets in seccomp_data
	filter := []unix.SockFilter{
		{Code: load, K: call}, {Code: equal, K: unix.SYS_SOCKET, Jf: 5},
		{Code: load, K: family}, {Code: equal, K: unix.AF_NETLINK, Jf: 3},
		{Code: load, K: protocol}, {Code: equal, K: unix.NETLINK_NETFILTER, Jf: 1},
		{Code: verdict, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPROTONOSUPPORT)},
		{Code: verdict, K: unix.SECCOMP_RET_ALLOW},
	}
	must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Fatal(errno)
	}
}

func TestEgressIsAProxyWhereItCantBeRedirected(t *testing.T) {
	onlyOn(t, "native") // whose guests inherit what this test hides
	t.Parallel()
	requireSandboxes(t)
	withoutNetfilter(t)
	port := servePort(t, nil)
	s := newServer(t, options{settings: egressSettings(newMockDNS(t), "")})
	sb := s.create(allowing("a.test"))
	if mode := value(s.Network(t.Context(), sb))(t).Mode; mode != api.EgressProxy {
		t.Fatalf("the mode is %q", mode)
	}
	doctor := exec.Command(binary, "doctor")
	doctor.Env = append(os.Environ(), "SANDLOT_DATA="+filepath.Join(s.identity.tempDir(t), "data"))
	if report := string(value(doctor.Output())(t)); !strings.Contains(report, "only for programs that honour HTTPS_PROXY") {
		t.Errorf("doctor printed\n%s", report)
	}
	// One curl would use one connection to the proxy for both.
	s.expect(sb, fmt.Sprintf("curl -sS http://a.test:%d http://x.b.test:%[1]d", port),
		fmt.Sprintf("hello a.test\nsandlot: x.b.test:%d is refused: %s", port, unlisted))
	s.expect(sb, fmt.Sprintf("curl -sS --proxytunnel http://a.test:%d", port), "hello a.test")
	s.expectFails(sb, fmt.Sprintf("curl -sS https://x.b.test:%d", port), "403")
	s.expectFails(sb, fmt.Sprintf("curl -sS --noproxy '*' http://a.test:%d", port), "Could not resolve host")
	s.expectFails(sb, `curl -sS --fail-with-body "$http_proxy"`, "this proxy takes CONNECT")
	s.expectBulkIntact(sb, "a.test")
	s.awaitConnections(sb, 0)

	chat := serveTCPPort(t, speakFirst)
	holder := s.background(sb, api.CommandRequest{Command: readFrom("a.test", chat)}, "hello")
	s.setNetwork(sb, api.Network{Default: api.NetworkDeny})
	s.expectReset(holder)
}

func TestEgressGoesThroughAnUpstreamProxy(t *testing.T) {
	t.Parallel()
	// The proxy connects nowhere. It says what it was asked for, in the same packet as its consent.
	proxy := serveTCPPort(t, func(conn *net.TCPConn) {
		request, err := http.ReadRequest(bufio.NewReader(conn))
		if err != nil {
			return
		}
		if request.Method != http.MethodConnect || request.Header.Get("Proxy-Authorization") != "Basic YWRhOnA6c3M=" || strings.HasSuffix(request.Host, ":25") {
			_, _ = io.WriteString(conn, "HTTP/1.1 403 No\r\n\r\n")
			return
		}
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n", request.RequestURI)
	})
	resolver, port := newMockDNS(t), servePort(t, nil)
	settings := func(more string) string {
		return egressSettings(resolver, fmt.Sprintf("proxy = 'http://ada:p%%3Ass@127.0.0.1:%d'\nno_proxy = ['once.test']\n%s", proxy, more))
	}
	s := newServer(t, options{settings: settings("")})
	sb := s.create()
	asks := func(host, want string) { t.Helper(); s.expect(sb, readFrom(host, 443), want) }

	asks("a.test", "127.0.0.1:443")
	asks("beyond.test", "beyond.test:443")
	s.expectReaches(sb, "once.test", port)
	s.expectRefused(sb, "closed.test", port, loopbackShut)
	reset, unknown := "reset by peer", "Could not resolve host"
	if !s.redirects(sb) {
		reset, unknown = "", "no such host" // the guest's proxy answers instead
	}
	s.expectFails(sb, readFrom("a.test", 25), reset)
	s.expectNetworkLog(sb, api.NetworkDecisionFilter{Verdict: api.NetworkFailed}, "failed a.test:25 the upstream proxy answered 403 Forbidden")
	s.expectFails(sb, "curl -sS --fail-with-body http://beyond.test"+s.URL[strings.LastIndex(s.URL, ":"):], "the server listens on that port")

	s.stop()
	s.rewriteSettings(settings("proxy_names = 'always'"))
	s.start()
	asks("x.b.test", "x.b.test:443")
	if n := resolver.count("x.b.test"); n != 0 {
		t.Errorf("a name that was left to the proxy was looked up %d times", n)
	}

	s.stop()
	s.rewriteSettings(settings("proxy_names = 'never'"))
	s.start()
	s.expectFails(sb, "curl -sS --fail-with-body http://beyond.test", unknown)
}
