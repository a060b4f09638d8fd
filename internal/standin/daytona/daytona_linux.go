// Package daytona is a stand-in for Daytona's API, with containers, and boxes that pose as virtual machines.
//
// As there, a change of state is only begun by the call that asks for it. Here it is complete at
// the next read. A page of a list holds two items at most.
package daytona

import (
	"encoding/json"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/sandlot/sandlot/internal/standin"
)

// Key is the API key that the stand-in accepts.
const Key = "dtn_stand_in"

// VMSnapshot makes sandboxes that can be paused, and have snapshots only while they are stopped.
const VMSnapshot = "daytona-vm-small"

// The routes that tests give faults to.
const (
	Create   = "POST /api/sandbox"
	List     = "GET /api/sandbox"
	Get      = "GET /api/sandbox/{sandbox}"
	Delete   = "DELETE /api/sandbox/{sandbox}"
	Start    = "POST /api/sandbox/{sandbox}/start"
	Stop     = "POST /api/sandbox/{sandbox}/stop"
	Pause    = "POST /api/sandbox/{sandbox}/pause"
	Snapshot = "POST /api/sandbox/{sandbox}/snapshot"
	Upload   = "POST /toolbox/{sandbox}/files/bulk-upload"
	Execute  = "POST /toolbox/{sandbox}/process/execute"
)

var user = standin.User{Name: "daytona", ID: 1001, Home: "/home/daytona"}

// Server is one organisation's Daytona.
type Server struct {
	*standin.Server
	// LowTier makes it refuse to change network settings, as Daytona does for its first two tiers.
	// Those of a new sandbox are taken without a word, which is the worst that its manual allows.
	LowTier bool

	store *standin.Store

	mu        sync.Mutex
	sandboxes []*sandbox // in order of creation
	snapshots []*snapshot
}

// New starts a stand-in, which ends with the test.
func New(t testing.TB) *Server {
	standin.Require(t)
	store := standin.NewStore(t)
	s := &Server{Server: standin.NewServer(t), store: store}
	t.Cleanup(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, sb := range s.sandboxes {
			sb.halt()
		}
	})
	s.routeSandboxes()
	s.routeStates()
	s.routeSnapshots()
	s.routeToolbox()
	return s
}

// Env points Daytona's SDK, or the module, at the stand-in.
func (s *Server) Env() []string {
	return []string{"DAYTONA_API_URL=" + s.URL + "/api", "DAYTONA_API_KEY=" + Key}
}

// Skip moves the clock on, stops the sandboxes that were idle for too long, whatever they run, and
// archives those that have been stopped for a week.
func (s *Server) Skip(d time.Duration) {
	s.Server.Skip(d)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopIdle()
}

func (s *Server) stopIdle() {
	for _, sb := range s.sandboxes {
		limit := time.Duration(sb.AutoStopInterval) * time.Minute
		if sb.State == "started" && limit > 0 && s.Now().Sub(sb.LastActivityAt) >= limit {
			sb.halt()
			sb.State = "stopped"
		}
		if sb.State == "stopped" && s.Now().Sub(sb.LastActivityAt) >= 7*24*time.Hour {
			sb.State = "archived"
		}
	}
}

// RateLimit answers as Daytona does when calls come too fast.
func RateLimit(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
	w.Header().Set("Retry-After-sandbox-create", "0")
	refuse(http.StatusTooManyRequests, "ThrottlerException: Too Many Requests").write(w)
}

// answer is a reply's status and JSON body.
type answer struct {
	status int
	body   any
}

func (a answer) write(w http.ResponseWriter) { standin.Reply(w, a.status, a.body) }

func ok(body any) answer { return answer{http.StatusOK, body} }

func refuse(status int, message string) answer {
	return answer{status, map[string]any{"statusCode": status, "message": message, "error": http.StatusText(status)}}
}

func authorized(w http.ResponseWriter, r *http.Request) bool {
	if r.Header.Get("Authorization") != "Bearer "+Key {
		refuse(http.StatusUnauthorized, "Invalid credentials").write(w)
		return false
	}
	return true
}

// route declares a call of the control API, which has the server to itself.
func (s *Server) route(route string, handle func(*http.Request) answer, parameters ...string) {
	s.Handle(route, func(w http.ResponseWriter, r *http.Request) {
		if authorized(w, r) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.stopIdle()
			handle(r).write(w)
		}
	}, parameters...)
}

func decode(r *http.Request, into any) error { return json.NewDecoder(r.Body).Decode(into) }
