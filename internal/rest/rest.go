// Package rest is the HTTP front door. It translates between HTTP and the services, and decides nothing.
package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/sandlot/sandlot/internal/artifact"
	"github.com/sandlot/sandlot/internal/audit"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/browse"
	"github.com/sandlot/sandlot/internal/checkout"
	"github.com/sandlot/sandlot/internal/checkpoint"
	"github.com/sandlot/sandlot/internal/command"
	"github.com/sandlot/sandlot/internal/conversation"
	"github.com/sandlot/sandlot/internal/doctor"
	"github.com/sandlot/sandlot/internal/egress"
	"github.com/sandlot/sandlot/internal/event"
	"github.com/sandlot/sandlot/internal/feature"
	"github.com/sandlot/sandlot/internal/files"
	"github.com/sandlot/sandlot/internal/idempotency"
	"github.com/sandlot/sandlot/internal/image"
	"github.com/sandlot/sandlot/internal/instructions"
	"github.com/sandlot/sandlot/internal/knowledge"
	"github.com/sandlot/sandlot/internal/metrics"
	"github.com/sandlot/sandlot/internal/mount"
	"github.com/sandlot/sandlot/internal/policy"
	"github.com/sandlot/sandlot/internal/preview"
	"github.com/sandlot/sandlot/internal/quota"
	"github.com/sandlot/sandlot/internal/repo"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/scope"
	"github.com/sandlot/sandlot/internal/secret"
	"github.com/sandlot/sandlot/internal/variable"
	"github.com/sandlot/sandlot/internal/webhook"
	"github.com/sandlot/sandlot/internal/worktree"
)

// Services is what the routes call.
type Services struct {
	Auth          *auth.Service
	SignIns       *auth.SignIns
	Audit         *audit.Trail
	Sandboxes     *sandbox.Service
	Commands      *command.Service
	Scopes        *scope.Service
	Conversations *conversation.Service
	Files         *files.Service
	Events        *event.Service
	Webhooks      *webhook.Service
	Instructions  *instructions.Service
	Metrics       *metrics.Service
	Doctor        *doctor.Service
	Quotas        *quota.Service
	Variables     *variable.Service
	Policy        *policy.Service
	Egress        *egress.Service
	Secrets       *secret.Service
	Previews      *preview.Service
	Browser       *browse.Service
	Images        *image.Service
	Checkpoints   *checkpoint.Service
	Mounts        *mount.Service
	Repos         *repo.Service
	Checkouts     *checkout.Service
	Worktrees     *worktree.Service
	Knowledge     *knowledge.Service
	Artifacts     *artifact.Service
	Features      *feature.Service
	MCP           func(http.ResponseWriter, *http.Request, auth.Credentials) error
	Keys          *idempotency.Service
	Log           *slog.Logger
	Version       string
}

// routes is the API while it is being served.
type routes struct {
	Services
	mux   *http.ServeMux
	api   huma.API
	table map[string]route // by the mux's pattern
}

// New returns the handler of the whole API.
func New(services Services) http.Handler {
	r := newRoutes(services)
	return r.logged(r.routed(r.admitted(r.idempotent(r.mux))))
}

// OpenAPI returns the description of the API, which /openapi.json also serves.
func OpenAPI() ([]byte, error) {
	return json.MarshalIndent(newRoutes(Services{}).api.OpenAPI(), "", "  ")
}

// configureHuma sets what huma keeps in globals.
var configureHuma = sync.OnceFunc(func() {
	huma.ValidateStrictCasing = true
	huma.NewError = newProblem
	huma.NewErrorWithContext = func(ctx huma.Context, status int, message string, errs ...error) huma.StatusError {
		p := newProblem(status, message, errs...)
		noteFailure(ctx.Context(), p)
		return p
	}
})

func newRoutes(services Services) *routes {
	configureHuma()
	config := huma.DefaultConfig("Sandlot", "1")
	config.Info.Description = "Isolated computers for AI agents. Any POST may carry an Idempotency-Key, " +
		"any call a Sandlot-Workspace header, and a service token's a Sandlot-User. Errors are RFC 9457 problems with a code."
	config.Info.License = &huma.License{Name: "Apache-2.0", Identifier: "Apache-2.0"}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // the docs page loads from a CDN
	config.RejectUnknownQueryParameters = true
	config.Formats = map[string]huma.Format{mediaJSON: jsonFormat, "json": jsonFormat}

	r := &routes{Services: services, mux: http.NewServeMux(), table: map[string]route{}}
	r.api = humago.New(r.mux, config)
	r.api.UseMiddleware(readAsJSON, replyWhole)
	r.addHealth()
	r.addMetrics()
	r.addDoctor()
	r.addSandboxes()
	r.addLifecycle()
	r.addCommands()
	r.addOutput()
	r.addAttach()
	r.addFiles()
	r.addUploads()
	r.addInstructions()
	r.addFeatures()
	r.addMCP()
	r.addPreflight()
	r.addConversations()
	r.addScopes()
	r.addRuns()
	r.addResults()
	r.addEvents()
	r.addWebhooks()
	r.addUsers()
	r.addSessions()
	r.addQuotas()
	r.addVariables()
	r.addPolicy()
	r.addWorkspaces()
	r.addEgress()
	r.addSecrets()
	r.addPreviews()
	r.addBrowser()
	r.addImages()
	r.addCheckpoints()
	r.addMounts()
	r.addRepos()
	r.addCheckouts()
	r.addWorktrees()
	r.addWorkItems()
	r.addKnowledge()
	r.addArtifacts()
	return r
}

// jsonFormat refuses what isn't UTF-8, which encoding/json would quietly alter.
var jsonFormat = huma.Format{
	Marshal: writeJSON,
	Unmarshal: func(data []byte, v any) error {
		if !utf8.Valid(data) {
			return errors.New("the JSON isn't valid UTF-8")
		}
		err := json.Unmarshal(data, v)
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			return fmt.Errorf("%s: can't be the %s", mismatch.Field, mismatch.Value)
		}
		if err != nil {
			return fmt.Errorf("malformed JSON: %w", err)
		}
		return nil
	},
}

func writeJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// readAsJSON takes a body for JSON whatever it is labelled, so that a plain `curl -d` works.
// Calls are authorised by a header, so a form on another site gains nothing by it.
func readAsJSON(ctx huma.Context, next func(huma.Context)) {
	req, _ := humago.Unwrap(ctx)
	req.Header.Set("Content-Type", mediaJSON)
	next(ctx)
}
