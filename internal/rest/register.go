package rest

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
)

const (
	mediaJSON   = "application/json"
	mediaEvents = "text/event-stream"
	mediaBytes  = "application/octet-stream"

	bodyTimeout = time.Minute // for a JSON body to arrive
)

// route describes an operation.
type route struct {
	pattern string // "METHOD /path"
	id      string
	summary string
	status  int    // of success; 200, or 204 without a body, by default
	repeat  repeat // what a POST does when its idempotency key comes again

	// What the handler's types can't show.
	accepts   string // the media type of a body that the handler reads itself
	responses responses

	bodiless bool // worked out by handle
}

type responses = map[int]*huma.Response

// reply is the output of most operations.
type reply[T any] struct {
	Status int
	Body   T
}

func ok[T any](body T, err error) (*reply[T], error) { return answer(http.StatusOK, body, err) }

func answer[T any](status int, body T, err error) (*reply[T], error) {
	return &reply[T]{Status: status, Body: body}, err
}

// page is ok for a list, whose items are never null.
func page[T any](p api.Page[T], err error) (*reply[api.Page[T]], error) {
	if p.Items == nil {
		p.Items = []T{}
	}
	return ok(p, err)
}

// orZero returns an optional body.
func orZero[T any](body *T) (value T) {
	if body != nil {
		value = *body
	}
	return value
}

// handle adds an operation that huma reads and writes.
func handle[I, O any](r *routes, rt route, handler func(context.Context, *I) (*O, error)) {
	method, path, _ := strings.Cut(rt.pattern, " ")
	op := huma.Operation{
		Method: method, Path: path, OperationID: rt.id, Summary: rt.summary, DefaultStatus: rt.status,
		MaxBodyBytes: api.MaxBodySize, BodyReadTimeout: bodyTimeout,
		Responses: map[string]*huma.Response{"default": {
			Description: "An error.",
			Content:     map[string]*huma.MediaType{mediaProblem: {Schema: schemaOf[api.Error](r)}},
		}},
	}
	if !strings.HasPrefix(path, "/v1/") && path != metricsPath {
		op.Security = []map[string][]string{{}}
	}
	if rt.accepts != "" {
		op.RequestBody = &huma.RequestBody{Content: binary(rt.accepts)}
	}
	for status, response := range rt.responses {
		op.Responses[strconv.Itoa(status)] = response
	}
	_, hasBody := reflect.TypeFor[I]().FieldByName("Body")
	rt.bodiless = !hasBody && rt.accepts == ""
	r.table[rt.pattern] = rt
	huma.Register(r.api, op, func(ctx context.Context, in *I) (*O, error) {
		out, err := handler(ctx, in)
		if err != nil || method == http.MethodGet { // a change that was made stands, even one that dismissed its caller
			err = cmp.Or(auth.Dismissal(ctx), err)
		}
		return out, err
	})
}

// handleRaw adds an operation whose handler speaks HTTP itself, once huma has read its input. An
// error is sent as a problem, or if the reply has begun aborts it, so that it can't pass for whole.
func handleRaw[I any](r *routes, rt route, handler func(w http.ResponseWriter, req *http.Request, in *I) error) {
	handle(r, rt, func(_ context.Context, in *I) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			req, w := humago.Unwrap(ctx)
			switch err := handler(w, req, in); {
			case err == nil:
			case exchangeOf(req.Context()).status == 0:
				writeProblem(w, req, err)
			default:
				noteFailure(req.Context(), err)
				_ = http.NewResponseController(w).Flush()
				panic(http.ErrAbortHandler)
			}
		}}, nil
	})
}

func schemaOf[T any](r *routes) *huma.Schema {
	return r.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
}

// jsonOf documents a response whose body is a T.
func jsonOf[T any](r *routes, description string) *huma.Response {
	return &huma.Response{Description: description, Content: map[string]*huma.MediaType{mediaJSON: {Schema: schemaOf[T](r)}}}
}

func binary(media string) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{media: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
}

// withEvents documents that a response can be server-sent events, whose data has these schemas.
func withEvents(response *huma.Response, data ...*huma.Schema) *huma.Response {
	if response.Content == nil {
		response.Content = map[string]*huma.MediaType{}
	}
	response.Content[mediaEvents] = &huma.MediaType{Schema: &huma.Schema{AnyOf: data}}
	return response
}

func milliseconds(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }
