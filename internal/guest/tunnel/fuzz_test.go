package tunnel

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	dns "golang.org/x/net/dns/dnsmessage"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/wire"
)

func FuzzTheProxyReadsARequestAsNetHTTPDoes(f *testing.F) {
	f.Add("CONNECT [::1]:443 HTTP/1.1\r\nHost: [::1]:443\r\n\r\nearly")
	f.Add("POST http://u:p@a.test:81/x?y HTTP/1.1\r\nHost: a.test\r\nProxy-Authorization: secret\r\nContent-Length: 4\r\n\r\nbody")
	f.Add("GET http://a.test HTTP/1.1\nUpgrade: websocket\nConnection: upgrade\n\n")
	f.Fuzz(func(t *testing.T, sent string) {
		in := bufio.NewReader(strings.NewReader(sent))
		target, forward, err := readProxyRequest(in)
		if err != nil {
			return
		}
		if rest, _ := io.ReadAll(in); target.Host == "" || !strings.HasSuffix(sent, "\n"+string(rest)) {
			t.Fatalf("it goes to %+v, and %q is left", target, rest)
		}
		want, err := http.ReadRequest(bufio.NewReader(strings.NewReader(sent)))
		if err != nil || forward == "" || strings.Contains(want.RequestURI, "#") { // a fragment is dropped, as a client should have
			return
		}
		got, err := http.ReadRequest(bufio.NewReader(strings.NewReader(forward)))
		if err != nil {
			t.Fatalf("it forwards %q: %v", forward, err)
		}
		if target.Host != want.URL.Hostname() || got.Method != want.Method || got.URL.Path != cmp.Or(want.URL.Path, "/") || got.ContentLength != want.ContentLength {
			t.Errorf("it forwards %q to %+v", forward, target)
		}
		if got.Header.Get("Proxy-Authorization") != "" || !got.Close && got.Header["Upgrade"] == nil {
			t.Errorf("%q has the proxy's headers, or keeps the connection", forward)
		}
	})
}

func FuzzAnyQueryGetsAFittingReplyOrNone(f *testing.F) {
	for _, name := range []string{"a.test.", "app.localhost.", "."} {
		query, _ := (&dns.Message{Header: dns.Header{ID: 7}, Questions: []dns.Question{{Name: dns.MustNewName(name), Type: dns.TypeA, Class: dns.ClassINET}}}).Pack()
		f.Add(query)
	}
	tunnel := New(func(wire.Op, any, *net.TCPConn) (*wire.Stream, error) {
		return nil, api.Errorf(api.CodePolicyDenied, "denied")
	})
	f.Fuzz(func(t *testing.T, query []byte) {
		packed := tunnel.answer(query, maxDatagram)
		if packed == nil {
			return
		}
		var reply dns.Message
		if err := reply.Unpack(packed); err != nil || len(packed) > maxDatagram || !reply.Response || string(packed[:2]) != string(query[:2]) {
			t.Errorf("the reply is %q (%v)", packed, err)
		}
	})
}
