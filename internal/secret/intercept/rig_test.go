package intercept

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
)

const (
	host        = "a.test"
	placeholder = api.PlaceholderPrefix + "0123"
	value       = "real/value+1"
)

// rig is a proxy on loopback, whose every connection stands for one to host.
type rig struct {
	*testing.T
	proxy   *Proxy
	address string
	roots   *x509.CertPool // what a sandbox trusts
	rule    api.SecretRule
	failure error // of fetching the value
	dials   atomic.Int64
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func authority(seed byte) (*Authority, *x509.CertPool) {
	a, pool := must(NewAuthority([]byte(strings.Repeat(string(seed), 32)))), x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(a.PEM))
	return a, pool
}

var public, publicRoots = authority('p')

// serveHost starts a host whose certificate is for name.
func serveHost(t *testing.T, name string, handler http.HandlerFunc) *httptest.Server {
	s := httptest.NewUnstartedServer(handler)
	s.Config.ErrorLog, s.EnableHTTP2 = silence(), true
	s.TLS = &tls.Config{Certificates: []tls.Certificate{must(public.Issue(name))}, NextProtos: []string{"h2", "http/1.1", "other"}}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

// newRig fails the test, by hanging, if a connection outlives its context.
func newRig(t *testing.T, upstream net.Listener, adjust ...func(*rig)) *rig {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ours, _ := authority('o')
	r := &rig{T: t, proxy: &Proxy{Authority: ours, Roots: publicRoots}, address: listener.Addr().String()}
	_, r.roots = authority('o') // as from an earlier server
	for _, f := range adjust {
		f(r)
	}
	var serving sync.WaitGroup
	t.Cleanup(func() { listener.Close(); serving.Wait() })
	serving.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() {
				r.proxy.Serve(t.Context(), Connection{Host: host, Port: 443, Client: &brittle{TCPConn: client.(*net.TCPConn)}, Grants: r.grants, Dial: func(context.Context) (net.Conn, error) {
					r.dials.Add(1)
					return net.Dial("tcp", upstream.Addr().String())
				}})
			})
		}
	})
	return r
}

// brittle is a connection whose reads fail for good after a deadline, as a guest's streams do.
type brittle struct {
	*net.TCPConn
	err error
}

func (b *brittle) Read(p []byte) (n int, err error) {
	if b.err == nil {
		n, b.err = b.TCPConn.Read(p)
	}
	return n, b.err
}

func (r *rig) grants(context.Context) ([]Grant, error) {
	return []Grant{{Name: "KEY", Placeholder: placeholder, Rule: r.rule, Value: func(context.Context) (string, error) { return value, r.failure }}}, nil
}

func (r *rig) client(h2 bool) *http.Client {
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{
		DialContext:     func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", r.address) },
		TLSClientConfig: &tls.Config{RootCAs: r.roots}, ForceAttemptHTTP2: h2, DisableCompression: true,
	}}
}

// send writes a request as it is, and returns the whole reply.
func (r *rig) send(line string, headers ...string) string {
	conn := must(tls.Dial("tcp", r.address, &tls.Config{RootCAs: r.roots, ServerName: host}))
	defer conn.Close()
	if !strings.HasPrefix(strings.Join(headers, ""), "Host:") {
		headers = append(headers, "Host: "+host)
	}
	fmt.Fprintf(conn, "%s HTTP/1.1\r\n%s\r\nConnection: close\r\n\r\n", line, strings.Join(headers, "\r\n"))
	return string(must(io.ReadAll(conn)))
}

func (r *rig) expect(got string, wants ...string) {
	r.Helper()
	for _, want := range wants {
		if text, negated := strings.CutPrefix(want, "!"); strings.Contains(got, text) == negated {
			r.Errorf("want %q in:\n%s", want, got)
		}
	}
}

// describe answers with the request, in the body, where nothing is masked.
func describe(w http.ResponseWriter, req *http.Request) {
	fmt.Fprintf(w, "%s %s host=%s\n", req.Method, req.RequestURI, req.Host)
	_ = req.Header.Write(w)
}

func eachVersion(t *testing.T, test func(t *testing.T, h2 bool)) {
	t.Run("HTTP1", func(t *testing.T) { test(t, false) })
	t.Run("HTTP2", func(t *testing.T) { test(t, true) })
}
