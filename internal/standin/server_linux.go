package standin

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Server is the front of a stand-in that speaks HTTP. It fails its test on a route or a parameter
// that wasn't declared, and Unused tells which declared ones no client has sent. So if the provider's
// own SDK leaves none unused, a module that passes has sent only what that SDK does.
type Server struct {
	URL string

	t   testing.TB
	mux *http.ServeMux

	mu     sync.Mutex
	unused map[string]bool
	faults map[string][]Fault
	ahead  time.Duration
}

// Fault answers one call in place of the route's handler, which it may call.
type Fault func(w http.ResponseWriter, r *http.Request, handle http.HandlerFunc)

// LoseReply does what is asked, and then drops the connection.
func LoseReply(_ http.ResponseWriter, r *http.Request, handle http.HandlerFunc) {
	handle(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// LoseRequest drops the connection and does nothing.
func LoseRequest(http.ResponseWriter, *http.Request, http.HandlerFunc) { panic(http.ErrAbortHandler) }

// NewServer listens on loopback until the test ends.
func NewServer(t testing.TB) *Server {
	s := &Server{t: t, mux: http.NewServeMux(), unused: map[string]bool{}, faults: map[string][]Fault{}}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the stand-in has no route for %s %s", r.Method, r.URL.Path)
		w.WriteHeader(http.StatusNotImplemented)
	})
	s.URL = s.Listen(s.mux)
	return s
}

// Listen serves a handler at an address of its own until the test ends, and returns its URL.
func (s *Server) Listen(handler http.Handler) string {
	server := httptest.NewServer(handler)
	s.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// Handle declares a route, with the names that its query and the top of its JSON body may have.
func (s *Server) Handle(route string, handle http.HandlerFunc, parameters ...string) {
	s.unused[route] = true
	for _, name := range parameters {
		s.unused[route+" "+name] = true
	}
	s.mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
		sent := parametersOf(r)
		for _, name := range sent {
			if !slices.Contains(parameters, name) {
				s.t.Errorf("the stand-in's %s has no parameter %q", route, name)
			}
		}
		w.Header().Set("Date", s.Now().UTC().Format(http.TimeFormat))
		if fault := s.note(route, sent); fault != nil {
			fault(w, r, handle)
		} else {
			handle(w, r)
		}
	})
}

func parametersOf(r *http.Request) []string {
	var fields map[string]json.RawMessage
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		body, _ := io.ReadAll(r.Body) // the handler finds a body that is cut short or malformed
		r.Body = io.NopCloser(bytes.NewReader(body))
		_ = json.Unmarshal(body, &fields)
	}
	return slices.AppendSeq(slices.Collect(maps.Keys(fields)), maps.Keys(r.URL.Query()))
}

// note records a call, and returns the fault that is due.
func (s *Server) note(route string, parameters []string) (due Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.unused, route)
	for _, name := range parameters {
		delete(s.unused, route+" "+name)
	}
	if faults := s.faults[route]; len(faults) > 0 {
		due, s.faults[route] = faults[0], faults[1:]
	}
	return due
}

// Inject gives each of a route's next calls one of the faults. The test fails if one is never met.
func (s *Server) Inject(route string, faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[route] = append(s.faults[route], faults...)
	s.t.Cleanup(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if n := len(s.faults[route]); n > 0 {
			s.t.Errorf("%d of the faults of %s were never met", n, route)
		}
	})
}

// Unused lists the declared routes and parameters that no call has had.
func (s *Server) Unused() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.unused))
}

// Now is the provider's time, which its replies give as their Date.
func (s *Server) Now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Now().Add(s.ahead)
}

// Skip moves the provider's clock on.
func (s *Server) Skip(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ahead += d
}

// Reply writes a JSON reply.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

// Forward passes a request to a port of the box, as a provider's proxy does: it reads HTTP, and
// lets a WebSocket through.
func (b *Box) Forward(w http.ResponseWriter, r *http.Request, port int) {
	proxy := httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) { p.Out.URL.Scheme, p.Out.URL.Host = "http", "sandbox" },
		Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
			return b.Dial(port)
		}},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
	proxy.ServeHTTP(w, r)
}
