package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	dns "golang.org/x/net/dns/dnsmessage"
)

// mockDNS is an upstream resolver on loopback, which notes every name that it is asked for.
type mockDNS struct {
	address string

	mu    sync.Mutex
	asked []string // as "TypeA name"
}

// dnsZone has only loopback addresses, of which egressSettings opens the first.
var dnsZone = map[string][]string{
	"a.test": {"127.0.0.1"}, "x.b.test": {"127.0.0.1"}, "once.test": {"127.0.0.1"},
	"closed.test": {"127.0.0.2"}, "mixed.test": {"127.0.0.2", "127.0.0.1"},
}

func newMockDNS(t *testing.T) *mockDNS {
	socket := value(net.ListenPacket("udp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { socket.Close() })
	m := &mockDNS{address: socket.LocalAddr().String()}
	go func() {
		for buf := make([]byte, 1500); ; {
			n, from, err := socket.ReadFrom(buf)
			if err != nil {
				return
			}
			var query dns.Message
			if query.Unpack(buf[:n]) == nil && len(query.Questions) == 1 {
				packed, _ := m.answer(query).Pack()
				_, _ = socket.WriteTo(packed, from)
			}
		}
	}()
	return m
}

func (m *mockDNS) answer(query dns.Message) *dns.Message {
	q := query.Questions[0]
	name := strings.TrimSuffix(q.Name.String(), ".")
	m.mu.Lock()
	m.asked = append(m.asked, q.Type.String()+" "+name)
	m.mu.Unlock()
	reply := &dns.Message{Header: dns.Header{ID: query.ID, Response: true, RecursionAvailable: true}, Questions: query.Questions}
	add := func(body dns.ResourceBody) {
		reply.Answers = append(reply.Answers, dns.Resource{Header: dns.ResourceHeader{Name: q.Name, Class: q.Class}, Body: body})
	}
	switch {
	case dnsZone[name] == nil:
		reply.RCode = dns.RCodeNameError
	case q.Type == dns.TypeA:
		for _, addr := range dnsZone[name] {
			add(&dns.AResource{A: netip.MustParseAddr(addr).As4()})
		}
	case q.Type == dns.TypeSRV:
		add(&dns.SRVResource{Port: 27017, Target: dns.MustNewName("db.a.test.")})
	case q.Type == dns.TypeMX:
		add(&dns.MXResource{Pref: 5, MX: dns.MustNewName("mail.a.test.")})
	case q.Type == dns.TypeTXT: // too long for a datagram without extensions
		add(&dns.TXTResource{TXT: slices.Repeat([]string{strings.Repeat("x", 200)}, 3)})
	}
	return reply
}

// count returns how many queries ended with suffix.
func (m *mockDNS) count(suffix string) (n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, query := range m.asked {
		if strings.HasSuffix(query, suffix) {
			n++
		}
	}
	return n
}

// egressSettings lead nowhere but to loopback. more adds to the section, and names any proxy.
func egressSettings(resolver *mockDNS, more string) string {
	if !strings.Contains("\n"+more, "\nproxy =") {
		more += "\nproxy = 'none'"
	}
	return fmt.Sprintf("[egress]\nallow_private = ['127.0.0.1/32']\nresolver = %q\n%s\n", resolver.address, more)
}

// servePort serves HTTP on loopback, and returns the port. A nil handler greets the Host.
func servePort(t *testing.T, handler http.Handler) int {
	server := httptest.NewServer(cmp.Or(handler, http.Handler(greeter{})))
	t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port
}

type greeter struct{}

func (greeter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host, _, _ := net.SplitHostPort(r.Host)
	fmt.Fprintln(w, "hello", host)
}

// serveTCPPort has each connection to a port on loopback served, and then closes it.
func serveTCPPort(t *testing.T, serve func(*net.TCPConn)) int {
	listener := value(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))(t)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// speakFirst says hello, and then returns what it is sent.
func speakFirst(conn *net.TCPConn) {
	fmt.Fprintln(conn, "hello")
	_, _ = io.Copy(conn, conn)
}

// rewriteSettings takes effect at the server's next start.
func (s *server) rewriteSettings(settings string) {
	must(s.t, os.WriteFile(s.args[slices.Index(s.args, "--config")+1], []byte(withDriver(s.t, settings)), 0o644))
}
