package e2b

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/e2b/rental"
	"github.com/sandlot/sandlot/internal/platform"
)

// Error is E2B's body for a failure. A handler returns one only where clients need a status that
// Explain wouldn't choose.
type Error struct {
	Code    int    `json:"code"` // the HTTP status
	Message string `json:"message"`
	Reason  string `json:"error_code,omitempty"`
	Cause   error  `json:"-"` // its code is the outcome in the audit trail

	// Only for a visitor to a port.
	SandboxID string `json:"sandboxId,omitempty"`
	Port      int    `json:"port,omitempty"`
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Cause }

// Explain is the one place where an error becomes E2B's. If the call's context has ended because the
// caller lost the right to it, or its sandbox stopped running, that is the error.
func Explain(ctx context.Context, err error) *Error {
	if err = cmp.Or(auth.Dismissal(ctx), err); errors.Is(err, rental.ErrGone) || errors.Is(context.Cause(ctx), rental.ErrGone) {
		return &Error{Code: http.StatusBadGateway, Message: rental.ErrGone.Error(), Cause: api.Errorf(api.CodeUnavailable, "%v", rental.ErrGone)}
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	code := api.CodeOf(err)
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case code == api.CodeCheckpointUnavailable:
		code = api.CodeNotFound
	case code != api.CodeInternal:
	case tooLarge:
		code = api.CodeTooLarge
	case platform.IsDiskFull(err):
		code = api.CodeNoSpace
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		code = api.CodeUnavailable
	}
	return &Error{Code: code.Status(), Message: err.Error(), Cause: api.Errorf(code, "%v", err)}
}

// Unsupported is the handler of a call that E2B has and Sandlot doesn't. why says what to do instead.
func Unsupported(what, why string) Handler {
	return func(http.ResponseWriter, *http.Request) error { return ErrUnsupported(what, why) }
}

// ErrUnsupported refuses a feature of E2B's.
func ErrUnsupported(what, why string) error {
	return api.Errorf(api.CodeUnsupported, "Sandlot doesn't support %s: %s", what, why)
}
