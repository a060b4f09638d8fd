// Package vercel is a stand-in for Vercel's Sandbox API.
//
// As there, a sandbox has a name and outlives its sessions: when one stops, the files become a
// snapshot from which the next is made. A session is stopping until the next read. A page of a list
// holds two items at most.
package vercel

import (
	"cmp"
	"encoding/json"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/sandlot/sandlot/internal/standin"
)

// The credentials that the stand-in accepts.
const (
	Token   = "vcp_stand_in"
	Team    = "team_stand_in"
	Project = "prj_stand_in"
)

// The routes that tests give faults to.
const (
	Create = "POST /api/v3/sandboxes"
	List   = "GET /api/v2/sandboxes"
	Get    = "GET /api/v2/sandboxes/{name}"
	Update = "PATCH /api/v2/sandboxes/{name}"
	Delete = "DELETE /api/v2/sandboxes/{name}"
	Stop   = "POST /api/v2/sandboxes/sessions/{session}/stop"
	Extend = "POST /api/v2/sandboxes/sessions/{session}/extend-timeout"
	Write  = "POST /api/v2/sandboxes/sessions/{session}/fs/write"
	Run    = "POST /api/v2/sandboxes/sessions/{session}/cmd"

	DeleteSnapshot = "DELETE /api/v2/sandboxes/snapshots/{snapshot}"
)

var user = standin.User{Name: "ubuntu", ID: 1000, Home: "/vercel"}

// Server is one project's Vercel.
type Server struct {
	*standin.Server
	// MaxSession is the plan's limit on a session's length: Pro's 24 hours, unless it is changed.
	MaxSession time.Duration

	store *standin.Store

	mu        sync.Mutex
	sandboxes []*sandbox  // in order of creation
	snapshots []*snapshot // likewise, and deleted ones too
}

// New starts a stand-in, which ends with the test.
func New(t testing.TB) *Server {
	standin.Require(t)
	store := standin.NewStore(t)
	s := &Server{Server: standin.NewServer(t), MaxSession: 24 * time.Hour, store: store}
	t.Cleanup(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, sb := range s.sandboxes {
			sb.session.box.Stop()
		}
	})
	s.routeSandboxes()
	s.routeSessions()
	s.routeSnapshots()
	return s
}

// Env points the module, or the tests of Vercel's SDK, at the stand-in.
func (s *Server) Env() []string {
	return []string{"VERCEL_API_URL=" + s.URL + "/api", "VERCEL_TOKEN=" + Token, "VERCEL_TEAM_ID=" + Team, "VERCEL_PROJECT_ID=" + Project}
}

// Skip moves the clock on, and stops the sessions whose time is up.
func (s *Server) Skip(d time.Duration) {
	s.Server.Skip(d)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expire()
}

// RateLimit answers as Vercel does when calls come too fast.
func RateLimit(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
	w.Header().Set("Retry-After", "0")
	refuse(http.StatusTooManyRequests, "rate_limited", "Too many requests").write(w)
}

// answer is a reply's status and JSON body.
type answer struct {
	status int
	body   any
}

type object = map[string]any

func (a answer) write(w http.ResponseWriter) { standin.Reply(w, a.status, a.body) }

func ok(body object) answer { return answer{http.StatusOK, body} }

func refuse(status int, code, message string) answer {
	return answer{status, object{"error": object{"code": code, "message": message}}}
}

func invalid(message string) answer { return refuse(http.StatusBadRequest, "bad_request", message) }

func failed(err error) answer {
	return refuse(http.StatusInternalServerError, "internal_server_error", err.Error())
}

var noProject = refuse(http.StatusNotFound, "not_found", "Could not find project")

// handle declares a call, which must come with the team's token.
func (s *Server) handle(route string, handle http.HandlerFunc, parameters ...string) {
	s.Handle(route, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		switch {
		case r.Header.Get("Authorization") != "Bearer "+Token || query.Get("teamId") != Team:
			refuse(http.StatusForbidden, "forbidden", "Not authorized").write(w)
		case cmp.Or(query.Get("projectId"), query.Get("project"), Project) != Project:
			noProject.write(w)
		case r.Method == http.MethodPost && r.Header.Get("Content-Type") == "":
			refuse(http.StatusUnsupportedMediaType, "unsupported", "Unsupported Media Type").write(w)
		default:
			handle(w, r)
		}
	}, append(parameters, "teamId")...)
}

// route declares a call that has the server to itself.
func (s *Server) route(route string, handle func(*http.Request) answer, parameters ...string) {
	s.handle(route, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.expire(); r.Method == http.MethodGet {
			s.settle()
		}
		handle(r).write(w)
	}, parameters...)
}

func (s *Server) now() int64 { return s.Now().UnixMilli() }

func decode(r *http.Request, into any) error { return json.NewDecoder(r.Body).Decode(into) }
