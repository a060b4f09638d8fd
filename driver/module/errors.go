package module

import (
	"errors"
	"fmt"
	"time"
)

// Code is the class of a failure, by what the caller should do next.
type Code string

// The codes.
const (
	CodeNotFound              Code = "not_found"              // the provider says that the machine is gone
	CodeCheckpointUnavailable Code = "checkpoint_unavailable" // it has expired, or was removed
	CodeConflict              Code = "conflict"               // the machine's state doesn't allow it, or the name is taken
	CodeRateLimited           Code = "rate_limited"           // nothing was done; try later
	CodeUnavailable           Code = "unavailable"            // it may or may not have been done; try again
	CodeDenied                Code = "denied"                 // the credentials were refused
	CodeUnsupported           Code = "unsupported"            // the provider, or the account's plan, can't do it
	CodeFailed                Code = "failed"                 // anything else; trying again won't help
)

// Error is a failure with a class. Its message names the cause and the cure, and no credential.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`

	// RetryAfter is how long the provider asked to be left alone, if it did.
	RetryAfter time.Duration `json:"-"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns an error's class: nothing for nil, and CodeFailed for an error that has none.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return CodeFailed
}
