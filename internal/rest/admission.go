package rest

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
)

// admitted gives each request to /v1 or /mcp, and one for the metrics that has a token, its actor
// and its place in the audit trail.
func (r *routes) admitted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		scraper := req.URL.Path == metricsPath && req.Header.Get("Authorization") != ""
		if strings.HasPrefix(req.URL.Path, signInPaths) {
			w.Header().Set("Cache-Control", "no-store")
			req.Header.Del(api.HeaderIdempotencyKey) // keys are kept for users, and there is none yet
			if err := r.fromOwnOrigin(req); err != nil {
				writeProblem(w, req, err)
				return
			}
		}
		if !strings.HasPrefix(req.URL.Path, "/v1/") && req.URL.Path != mcpPath && !scraper {
			next.ServeHTTP(w, req)
			return
		}
		credentials, err := CredentialsOf(req.Header)
		if api.CodeOf(err) == api.CodeUnauthenticated && strings.HasPrefix(req.URL.Path, "/v1/") { // there is no token
			if session, ok := takeSession(req); ok {
				w.Header().Set("Cache-Control", "no-store") // a cache knows to spare only what has Authorization
				credentials, err = session, r.fromOwnOrigin(req)
			}
		}
		if err != nil {
			writeProblem(w, req, err)
			return
		}
		ctx, call, err := r.Auth.Admit(req.Context(), credentials, r.operation(req))
		if err != nil {
			writeProblem(w, req, err)
			return
		}
		defer call.End()
		actor, _ := auth.Caller(ctx)
		e := exchangeOf(ctx)
		e.user, e.call = actor.ID, call
		next.ServeHTTP(w, req.WithContext(ctx))
	})
}

// CredentialsOf returns the token that headers carry, with its workspace and user.
func CredentialsOf(h http.Header) (auth.Credentials, error) {
	if h.Get("Authorization") == "" {
		var err error
		if h, err = socketHeaders(h); err != nil {
			return auth.Credentials{}, err
		}
	}
	scheme, secret, _ := strings.Cut(h.Get("Authorization"), " ")
	c := auth.Credentials{Secret: strings.TrimSpace(secret), Workspace: h.Get(api.HeaderWorkspace), User: h.Get(api.HeaderUser)}
	switch {
	case !strings.EqualFold(scheme, "Bearer"):
		return c, api.Errorf(api.CodeUnauthenticated, "the call needs the header Authorization: Bearer TOKEN")
	case c.User == "" && h.Values(api.HeaderUser) != nil: // a backend's slip mustn't get it everyone's results
		return c, api.Errorf(api.CodeInvalid, "%s: must not be empty", api.HeaderUser)
	}
	return c, nil
}

// operation describes a request by its route, so that a new route is audited without a word. Its
// targets are the parameters in its path.
func (r *routes) operation(req *http.Request) auth.Operation {
	rt := r.table[req.Pattern]
	reads := req.Method == http.MethodGet || req.Method == http.MethodHead || req.Pattern == mcpPath // whose tools make calls of their own
	op := auth.Operation{Action: rt.id, Reads: reads && rt.status != http.StatusSwitchingProtocols}
	segments := strings.Split(req.URL.EscapedPath(), "/")
	for i, part := range strings.Split(req.Pattern, "/") {
		if strings.HasPrefix(part, "{") && i < len(segments) {
			target, _ := url.PathUnescape(segments[i])
			op.Targets = append(op.Targets, target)
		}
	}
	return op
}
