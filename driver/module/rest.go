package module

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	maxBodyBytes  = 16 << 20
	maxErrorBytes = 4096
)

// It follows no redirect, which would take a credential's header elsewhere.
var httpClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// REST calls a provider's HTTP API, once for each call, and gives each failure its [Code].
type REST struct {
	Provider string // its name, for messages
	URL      string
	Header   http.Header // sent with each call
	Query    url.Values  // likewise
}

// Call is one request.
type Call struct {
	Method string
	Path   string // follows the URL; see [Path]
	Query  url.Values
	Header http.Header
	Body   any // nil, bytes to send as they are, or a value to send as JSON
}

// HTTPError is a reply that isn't a success. It wraps an [*Error].
type HTTPError struct {
	Status int
	Body   []byte // its beginning
	err    *Error
}

func (e *HTTPError) Error() string { return e.err.Message }
func (e *HTTPError) Unwrap() error { return e.err }

// StatusOf returns the status of an [*HTTPError], and otherwise 0.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*HTTPError](err); ok {
		return e.Status
	}
	return 0
}

// Path puts each of the segments, escaped, in the place of a %s.
func Path(format string, segments ...string) string {
	escaped := make([]any, len(segments))
	for i, segment := range segments {
		escaped[i] = url.PathEscape(segment)
	}
	return fmt.Sprintf(format, escaped...)
}

// JSON makes a call, and decodes its reply into result unless that is nil.
func (r REST) JSON(ctx context.Context, c Call, result any) error {
	body, _, err := r.Do(ctx, c)
	if err != nil || result == nil {
		return err
	}
	return r.Decode(body, result)
}

// Decode reads JSON that the provider sent.
func (r REST) Decode(body []byte, result any) error {
	if err := json.Unmarshal(body, result); err != nil {
		return Errorf(CodeUnavailable, "%s sent a reply that can't be read: %v", r.Provider, err)
	}
	return nil
}

// Do makes a call, and returns the reply's body, of up to 16 MiB, and its header.
func (r REST) Do(ctx context.Context, c Call) ([]byte, http.Header, error) {
	req, err := r.request(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	res, err := httpClient.Do(req)
	if err != nil { // what wraps the cause has the query, which may hold a token
		return nil, nil, Errorf(CodeUnavailable, "no reply from %s to %s %s: %v", r.Provider, req.Method, c.Path, errors.Unwrap(err))
	}
	defer res.Body.Close()
	if res.StatusCode >= http.StatusMultipleChoices {
		return nil, nil, r.refusal(req.Method+" "+c.Path, res)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, res.Body, maxBodyBytes))
	if err != nil {
		return nil, nil, Errorf(CodeUnavailable, "lost the reply from %s to %s %s: %v", r.Provider, req.Method, c.Path, err)
	}
	return body, res.Header, nil
}

func (r REST) request(ctx context.Context, c Call) (*http.Request, error) {
	header, query := http.Header{}, url.Values{}
	body, raw := c.Body.([]byte)
	if !raw && c.Body != nil {
		var err error
		if body, err = json.Marshal(c.Body); err != nil {
			return nil, err
		}
		header.Set("Content-Type", "application/json")
	}
	for _, more := range []http.Header{r.Header, c.Header} {
		for name, values := range more {
			header[http.CanonicalHeaderKey(name)] = values
		}
	}
	maps.Copy(query, r.Query)
	maps.Copy(query, c.Query)
	req, err := http.NewRequestWithContext(ctx, c.Method, strings.TrimSuffix(r.URL, "/")+c.Path, bytes.NewReader(body))
	if err != nil || req.URL.Scheme != "https" && req.URL.Scheme != "http" {
		return nil, fmt.Errorf("the address of %s, %q, isn't an http or https URL", r.Provider, r.URL)
	}
	req.Header, req.URL.RawQuery = header, query.Encode()
	return req, nil
}

func (r REST) refusal(call string, res *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBytes)) // the status says enough
	e := &Error{Code: CodeFailed, RetryAfter: retryAfter(res.Header),
		Message: fmt.Sprintf("%s answered %s with %d: %.300s", r.Provider, call, res.StatusCode, messageIn(body))}
	switch status := res.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		e.Code = CodeDenied
	case status == http.StatusNotFound && json.Valid(body): // any other comes from a proxy or a wrong address
		e.Code = CodeNotFound
	case status == http.StatusConflict:
		e.Code = CodeConflict
	case status == http.StatusTooManyRequests:
		e.Code = CodeRateLimited
	case status == http.StatusNotImplemented:
		e.Code = CodeUnsupported
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		e.Code = CodeUnavailable
	}
	return &HTTPError{Status: res.StatusCode, Body: body, err: e}
}

// messageIn finds the message of an error's body, in either of the usual places.
func messageIn(body []byte) string {
	var usual struct {
		Message string
		Error   struct{ Message string }
	}
	_ = json.Unmarshal(body, &usual) // it fills in what fits
	return cmp.Or(usual.Message, usual.Error.Message, string(bytes.TrimSpace(body)))
}

// retryAfter returns the longest wait in Retry-After, or in a header whose name begins so.
func retryAfter(header http.Header) (longest time.Duration) {
	for name, values := range header {
		if !strings.HasPrefix(name, "Retry-After") {
			continue
		}
		if seconds, err := strconv.ParseUint(values[0], 10, 31); err == nil {
			longest = max(longest, time.Duration(seconds)*time.Second)
		} else if at, err := http.ParseTime(values[0]); err == nil {
			now, err := http.ParseTime(header.Get("Date"))
			if err != nil {
				now = time.Now()
			}
			longest = max(longest, at.Sub(now))
		}
	}
	return longest
}
