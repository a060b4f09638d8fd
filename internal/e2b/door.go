// Package e2b is the front door for E2B's clients. It routes, admits and reports errors; the
// packages beneath it add the routes.
//
// Control calls carry an API key, and have E2B's own paths at the root. Calls into a sandbox name
// it and a port, in two headers or in the Host, and carry its access token.
package e2b

import (
	"log/slog"
	"net/http"
	"strconv"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/e2b/rental"
	"github.com/sandlot/sandlot/internal/metrics"
	"github.com/sandlot/sandlot/internal/preview"
)

// The ports at which the door answers in place of a program in the sandbox.
const (
	EnvdPort        = 49983
	InterpreterPort = 49999
)

// InterpreterTag marks the service that is a sandbox's code interpreter, and no command of a client's.
const InterpreterTag = "sandlot-interpreter"

// EnvdVersion is the version of E2B's daemon that the door stands for. Clients choose features by it.
const EnvdVersion = "0.6.4"

// Handler answers a request. An error that it returns becomes the reply, unless that has begun.
type Handler func(http.ResponseWriter, *http.Request) error

// Route describes a call.
type Route struct {
	Pattern string // as http.ServeMux takes it; its wildcards are the call's targets in the audit trail
	Action  string // its name in the audit trail and the metrics
	Reads   bool   // it changes nothing, although its method isn't GET
	Traffic bool   // a call into a sandbox may come with only its traffic token

	// Signed lets a call into a sandbox come with a signature in place of the access token, and even
	// without the sandbox's id. It returns the test of whether a token made that signature.
	Signed func(*http.Request) (madeBy func(token string) bool, err error)
}

// Door holds the routes. They are all added before the first request.
type Door struct {
	Auth    *auth.Service
	Rentals *rental.Service
	Metrics *metrics.Service
	Log     *slog.Logger
	Site    preview.Site // where the ports of sandboxes are served

	root   http.ServeMux
	ports  map[int]*http.ServeMux
	routes []Added
}

// anyOther is the pattern of the calls that a port doesn't have.
const anyOther = "/"

// Added is a route, and how it was added.
type Added struct {
	Route
	Port  int  // that of Inside, or 0
	Keyed bool // by Control
}

// Routes lists them all, so that a test can find one that has no authorisation case.
func (d *Door) Routes() []Added { return d.routes }

// Control adds a route for callers with an API key.
func (d *Door) Control(route Route, h Handler) {
	d.add(&d.root, Added{Route: route, Keyed: true}, d.withKey(route, h))
}

// Open adds a route at the root whose handler admits its callers itself, by AdmitDelegate.
func (d *Door) Open(route Route, h Handler) { d.add(&d.root, Added{Route: route}, h) }

// Inside adds a route at one of the door's ports, for callers with a sandbox's access token. The
// sandbox is running when h is called, and SandboxOf returns it.
func (d *Door) Inside(port int, route Route, h Handler) {
	if d.ports == nil {
		d.ports = map[int]*http.ServeMux{}
	}
	if d.ports[port] == nil {
		d.ports[port] = http.NewServeMux()
		d.Inside(port, Route{Pattern: anyOther, Action: "e2bUnknown", Reads: true}, func(_ http.ResponseWriter, req *http.Request) error {
			return api.Errorf(api.CodeUnsupported, "Sandlot doesn't support %s %.200s on port %d", req.Method, req.URL.Path, port)
		})
	}
	d.add(d.ports[port], Added{Route: route, Port: port}, d.withAccess(route, h))
	if route.Signed != nil {
		d.Open(route, d.withAccess(route, h))
	}
}

func (d *Door) add(mux *http.ServeMux, a Added, h Handler) {
	d.routes = append(d.routes, a)
	mux.Handle(a.Pattern, d.serve(a.Route, h))
}

// Before returns the handler that takes E2B's requests, and passes the rest on to next.
func (d *Door) Before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch target, named := d.target(req); {
		case d.isPreflight(req):
			answerPreflight(w, req)
		case !named && d.hasRoute(req):
			d.root.ServeHTTP(w, req)
		case named && d.ports[target.Port] != nil:
			d.ports[target.Port].ServeHTTP(w, req)
		case named:
			d.visit(w, req, target, next)
		default:
			next.ServeHTTP(w, req)
		}
	})
}

func (d *Door) hasRoute(req *http.Request) bool {
	_, pattern := d.root.Handler(req)
	return pattern != ""
}

// SandboxNamedBy returns the id of the sandbox that a request names by its host or a header, as a preview's does too.
func (d *Door) SandboxNamedBy(req *http.Request) (id string, named bool) {
	target, named := d.target(req)
	return target.Sandbox, named
}

// target returns the port of a sandbox that a request names, if any.
func (d *Door) target(req *http.Request) (preview.Target, bool) {
	if target, ok := d.Site.Target(req.Host); ok {
		return target, true
	}
	target := preview.Target{Sandbox: req.Header.Get("E2b-Sandbox-Id"), Port: EnvdPort}
	if port := req.Header.Get("E2b-Sandbox-Port"); port != "" {
		target.Port, _ = strconv.Atoi(port)
	}
	return target, target.Sandbox != ""
}
