package server

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/sandlot/sandlot/internal/conversation"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/rest"
	"github.com/sandlot/sandlot/internal/store"
)

// locate returns the replica that has what a request needs in memory: a sandbox's holder, or the
// oldest. It only chooses; whoever serves the request decides whether it may.
func (s *services) locate(req *http.Request) (store.Replica, bool) {
	ctx := req.Context()
	sandbox, named := s.e2b.SandboxNamedBy(req)
	if !named && isLeaders(req.URL.Path) {
		leader, err := s.node.Leader(ctx)
		return leader, err == nil
	}
	if !named {
		sandbox = s.sandboxInPath(req)
	}
	if sandbox == "" {
		return store.Replica{}, false
	}
	lease, err := s.db.Lease(ctx, sandbox)
	return lease.Holder, err == nil
}

// isLeaders reports whether a path is about MCP's sessions or the builds of E2B's templates, which stay on one replica.
func isLeaders(path string) bool {
	return path == "/mcp" || strings.HasPrefix(strings.TrimPrefix(strings.TrimPrefix(path, "/v2"), "/v3"), "/templates")
}

// sandboxInPath returns the id of the sandbox that a path of the API, or of E2B's, leads to, or "".
func (s *services) sandboxInPath(req *http.Request) string {
	ctx := req.Context()
	path := strings.TrimPrefix(strings.TrimPrefix(req.URL.EscapedPath(), "/v1"), "/v2")
	kind, path, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	ref, action, _ := strings.Cut(path, "/")
	ref, _ = url.PathUnescape(ref)
	switch {
	case ref == "":
	case strings.HasPrefix(action, "ports") && req.Method != http.MethodDelete && !strings.HasSuffix(action, "/tunnel"):
		// These show previews' URLs, which should lead to the replica that was asked.
	case kind == "sandboxes" && len(ref) == ident.Size && ident.Valid(ref), kind == "trash":
		return ref
	case kind == "commands", kind == "tasks":
		c, _ := s.db.Command(ctx, ref)
		if !c.Settled() || req.Method != http.MethodGet { // or else all there is to read is stored
			return c.Sandbox
		}
	case kind == "worktrees":
		w, _ := s.db.Worktree(ctx, ref)
		return w.Sandbox
	case kind == "sandboxes":
		sb, _ := s.Sandboxes.Find(s.identify(req), ref)
		return sb.ID
	case kind == "conversations" && action == "commands" && req.Method == http.MethodPost:
		if c, err := conversation.Find(s.identify(req), s.db.Reader, ref); err == nil {
			last, _ := s.db.LastSandboxOf(ctx, c.Key) // most likely the next one's too
			return last
		}
	}
	return ""
}

// identify returns the request's context, with its actor if it has a token, since names are each user's own.
func (s *services) identify(req *http.Request) context.Context {
	credentials, err := rest.CredentialsOf(req.Header)
	if err != nil {
		return req.Context()
	}
	ctx, err := s.Auth.Identify(req.Context(), credentials)
	if err != nil {
		return req.Context()
	}
	return ctx
}
