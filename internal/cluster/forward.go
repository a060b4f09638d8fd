package cluster

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

// headerCaller tells the next replica how the caller came: "http ADDRESS" or "https ADDRESS".
const headerCaller = "Sandlot-Caller"

// retryInterval is how often a request that found its replica gone looks for another.
const retryInterval = 50 * time.Millisecond

// Locator returns the replica that should serve a request. If it reports none, any will do.
type Locator func(*http.Request) (_ store.Replica, found bool)

// Route returns a handler that passes each request to its replica, which may be this one's next.
// The other admits the request afresh, so forwarding grants nothing. A request whose replica is
// dead waits for the takeover.
func (n *Node) Route(locate Locator, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		for deadline := time.Now().Add(n.Patience()); time.Now().Before(deadline); {
			other, found := locate(req)
			if !found || other.ID == n.self.ID {
				next.ServeHTTP(w, req)
				return
			}
			if n.forward(w, req, other) {
				return
			}
			select {
			case <-time.After(retryInterval):
			case <-req.Context().Done():
				panic(http.ErrAbortHandler)
			}
		}
		refuse(w, "the replica that has this sandbox can't be reached from this one; try again")
	})
}

// forward reports false if nothing has happened, so that the request can be tried again.
func (n *Node) forward(w http.ResponseWriter, req *http.Request, other store.Replica) (answered bool) {
	ctx, cancel := n.tie(req.Context(), other)
	defer cancel()
	var connected atomic.Bool
	out := req.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}))
	body := &lentBody{Reader: req.Body}
	if out.Body = body; req.ContentLength == 0 {
		body.ended.Store(true)
	} else {
		_ = http.NewResponseController(w).EnableFullDuplex()
	}
	answered = true
	(&httputil.ReverseProxy{
		Transport: n.transport, FlushInterval: -1, ErrorLog: quiet,
		Rewrite: func(p *httputil.ProxyRequest) { address(p, other) },
		ModifyResponse: func(resp *http.Response) error {
			w.Header()["Content-Type"] = nil // or one would be guessed where the other gave none
			body.closeIfEarly(resp.Header)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			harmless := req.ContentLength == 0 && (req.Method == http.MethodGet || req.Method == http.MethodHead)
			if answered = connected.Load() && !harmless; answered {
				body.closeIfEarly(w.Header())
				refuse(w, "the replica that had the request has gone, and it may or may not have taken effect")
			}
		},
	}).ServeHTTP(w, out)
	return answered
}

// address aims a request at a replica, and otherwise leaves it as the caller sent it.
func address(p *httputil.ProxyRequest, other store.Replica) {
	p.Out.URL.Scheme, p.Out.URL.Host, p.Out.URL.RawQuery = "http", other.Name, p.In.URL.RawQuery
	p.Out = p.Out.WithContext(context.WithValue(p.Out.Context(), addressKey{}, other.Address))
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := p.In.Header[name]; ok {
			p.Out.Header[name] = values
		}
	}
	scheme := "http "
	if p.In.TLS != nil {
		scheme = "https "
	}
	p.Out.Header.Set(headerCaller, scheme+p.In.RemoteAddr)
}

type addressKey struct{}

// newTransport keeps connections by a replica's name, which stands for the host. It brings its own TLS.
func (n *Node) newTransport() *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, host string) (net.Conn, error) {
			name, _, _ := net.SplitHostPort(host)
			conn, err := n.dial(ctx, ctx.Value(addressKey{}).(string), name)
			if err != nil {
				return nil, err
			}
			return conn, nil
		},
		DisableCompression: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: idleTimeout,
		ExpectContinueTimeout: time.Minute, // so that a refusal comes before the body here too
	}
}

// receive serves a forwarded request as if its caller had come here.
func (d *door) receive(w http.ResponseWriter, req *http.Request) {
	if !d.awaitOpening() {
		panic(http.ErrAbortHandler)
	}
	scheme, caller, _ := strings.Cut(req.Header.Get(headerCaller), " ")
	req.Header.Del(headerCaller)
	req = req.WithContext(req.Context())
	if req.RemoteAddr = caller; scheme != "https" {
		req.TLS = nil
	}
	d.handler.ServeHTTP(w, req)
}

// lentBody is a request's body that an attempt can't close, since another may need it.
type lentBody struct {
	io.Reader
	ended atomic.Bool
}

func (b *lentBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err == io.EOF {
		b.ended.Store(true)
	}
	return n, err
}

func (*lentBody) Close() error { return nil }

// closeIfEarly has the connection end with a reply that precedes the end of the body, which in full
// duplex would be taken for the next request.
func (b *lentBody) closeIfEarly(h http.Header) {
	if !b.ended.Load() {
		h.Set("Connection", "close")
	}
}

func refuse(w http.ResponseWriter, detail string) {
	problem := api.AsError(api.Errorf(api.CodeUnavailable, "%s", detail))
	problem.Title = http.StatusText(problem.Status)
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.Status)
	_ = json.NewEncoder(w).Encode(problem)
}
