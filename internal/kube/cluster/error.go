package cluster

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/sandlot/sandlot/api"
)

// Error is the cluster's refusal. Its Code is an HTTP status, or zero if there was no answer.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func refusal(response *http.Response) error {
	e := &Error{}
	if json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(e) != nil || e.Message == "" {
		e.Message = response.Status
	}
	e.Code = response.StatusCode
	return e
}

func (e *Error) Error() string {
	if e.Code == 0 {
		return e.Message
	}
	return "the cluster refused: " + e.Message
}

// Unwrap gives the error its class for Sandlot's own callers.
func (e *Error) Unwrap() error {
	if e.Code == http.StatusForbidden && strings.Contains(e.Message, "exceeded quota") {
		return api.Errorf(api.CodeExhausted, "%s", e.Error())
	}
	return api.Errorf(api.CodeUnavailable, "%s", e.Error())
}

// IsNotFound reports whether err says that there is no such object.
func IsNotFound(err error) bool { return codeOf(err) == http.StatusNotFound }

// IsConflict reports whether err says that another object has the name.
func IsConflict(err error) bool { return codeOf(err) == http.StatusConflict }

// isLasting reports whether trying again would only bring the same refusal.
func isLasting(err error) bool {
	code := codeOf(err)
	return code/100 == 4 && code != http.StatusGone && code != http.StatusTooManyRequests
}

func codeOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}
