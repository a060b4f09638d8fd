package module

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestEachReplyGetsItsCode(t *testing.T) {
	const noon = "Fri, 25 Dec 2020 12:00:00 GMT"
	for _, c := range []struct {
		status int
		header http.Header
		body   string
		code   Code
		wait   time.Duration
		says   string
	}{
		{status: 401, body: `{"message":"bad key"}`, code: CodeDenied, says: "401: bad key"},
		{status: 404, body: `{"error":{"message":"no sandbox"}}`, code: CodeNotFound, says: "404: no sandbox"},
		{status: 404, body: `<html>nginx</html>`, code: CodeFailed, says: "nginx"},
		{status: 409, code: CodeConflict},
		{status: 429, header: http.Header{"Retry-After": {"7"}}, code: CodeRateLimited, wait: 7 * time.Second},
		{status: 429, header: http.Header{"Retry-After": {"1"}, "Retry-After-Create": {"9"}}, code: CodeRateLimited, wait: 9 * time.Second},
		{status: 429, header: http.Header{"Retry-After": {"-1"}}, code: CodeRateLimited},
		{status: 503, header: http.Header{"Date": {noon}, "Retry-After": {strings.Replace(noon, "00:00", "02:00", 1)}}, code: CodeUnavailable, wait: 2 * time.Minute},
		{status: 307, header: http.Header{"Location": {"/elsewhere"}}, code: CodeFailed, says: "307"},
		{status: 200, body: `{"cut`, code: CodeUnavailable, says: "can't be read"},
		{status: 200, body: strings.Repeat(" ", maxBodyBytes) + "{}", code: CodeUnavailable, says: "too large"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if got := req.URL.RequestURI() + " " + req.Header.Get("X-Key"); got != "/api/boxes/a%2Fb%3F?team=t k" {
				t.Errorf("the request was %s", got)
			}
			maps.Copy(w.Header(), c.header)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}))
		rest := REST{Provider: "Acme", URL: server.URL + "/api/", Header: http.Header{"x-key": {"k"}}, Query: url.Values{"team": {"t"}}}
		err := rest.JSON(t.Context(), Call{Method: http.MethodGet, Path: Path("/boxes/%s", "a/b?")}, &struct{}{})
		server.Close()
		if e, _ := errors.AsType[*Error](err); e == nil || e.Code != c.code || e.RetryAfter != c.wait || !strings.Contains(e.Message, c.says) {
			t.Errorf("%d %v gave %#v", c.status, c.header, e)
		}
	}
}
