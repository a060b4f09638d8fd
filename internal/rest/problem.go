package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/platform"
)

const (
	mediaProblem = "application/problem+json"
	maxFindings  = 5
)

// problem is an api.Error as huma wants one.
type problem api.Error

func (p *problem) Error() string             { return p.Detail }
func (p *problem) Unwrap() error             { return (*api.Error)(p) }
func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return mediaProblem }

// asProblem is the one place where an error becomes a reply.
func asProblem(err error) *problem {
	p := (*problem)(api.AsError(err))
	switch {
	case p.Code != api.CodeInternal:
	case platform.IsDiskFull(err):
		p.Code = api.CodeNoSpace
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		p.Code = api.CodeUnavailable
	}
	p.Status = p.Code.Status()
	p.Title = http.StatusText(p.Status)
	return p
}

// newProblem turns what huma reports, a handler's error or its own findings, into a problem.
func newProblem(status int, message string, errs ...error) huma.StatusError {
	switch {
	case status == http.StatusInternalServerError && len(errs) == 1:
		return asProblem(errs[0])
	case status == http.StatusRequestEntityTooLarge:
		return asProblem(errBodyTooLarge())
	case status >= http.StatusInternalServerError:
		return asProblem(errors.New(message))
	}
	var findings []string
	for _, err := range errs[:min(len(errs), maxFindings)] {
		finding := err.Error()
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok { // its Error would echo the whole value
			field := detail.Location
			if _, inner, nested := strings.Cut(field, "."); nested { // without body, query or path
				field = inner
			}
			finding = fmt.Sprintf("%.200s: %s", field, strings.Replace(detail.Message, "unexpected property", "unknown field", 1))
		}
		findings = append(findings, fmt.Sprintf("%.500s", finding))
	}
	if len(findings) > 0 {
		message = strings.Join(findings, "; ")
	}
	return asProblem(api.Errorf(api.CodeInvalid, "%s", message))
}

func errBodyTooLarge() error {
	return api.Errorf(api.CodeTooLarge, "the request's body is over the limit of %d bytes", api.MaxBodySize)
}

func writeProblem(w http.ResponseWriter, req *http.Request, err error) {
	p := asProblem(cmp.Or(auth.Dismissal(req.Context()), err))
	noteFailure(req.Context(), p)
	w.Header().Del("Content-Length")
	w.Header().Set("Content-Type", mediaProblem)
	if p.Code == api.CodeUnauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(p.Status)
	_ = writeJSON(w, p)
}
