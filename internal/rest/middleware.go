package rest

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
)

// exchange is the writer of one reply, and what the log says of it.
type exchange struct {
	http.ResponseWriter
	status  int // 0 until the reply has begun
	user    string
	call    *auth.Call // nil unless it was admitted
	failure error
	body    *[]byte // if set, gets a copy of the reply
	whole   bool    // all of the reply has been written, and its length with it
	// deliver counts the request and sends a whole reply on its way, so that the caller doesn't wait
	// for the bookkeeping that follows. It can be repeated.
	deliver func()
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func noteFailure(ctx context.Context, err error) { exchangeOf(ctx).failure = err }

// record gives the audit trail the outcome so far. For a stream, that is that it has begun.
func (e *exchange) record() {
	if e.call != nil {
		e.call.Record(e.failure)
	}
}

func (e *exchange) WriteHeader(status int) {
	e.status = status
	e.record()
	e.ResponseWriter.WriteHeader(status)
}

func (e *exchange) Write(p []byte) (int, error) {
	if e.status == 0 {
		e.WriteHeader(http.StatusOK)
	}
	if e.body != nil {
		*e.body = append(*e.body, p...)
	}
	return e.ResponseWriter.Write(p)
}

func (e *exchange) Unwrap() http.ResponseWriter { return e.ResponseWriter }

// logged counts and logs each request. It leaves out the query, which may name a user's files.
func (r *routes) logged(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		e, began := &exchange{ResponseWriter: w}, time.Now()
		e.deliver = sync.OnceFunc(func() {
			_, pattern := r.mux.Handler(req)
			r.Metrics.ObserveRequest(r.table[pattern].id, e.status, time.Since(began))
			if e.whole && e.status < http.StatusBadRequest {
				_ = http.NewResponseController(w).Flush()
			}
		})
		defer func() {
			e.deliver()
			level := slog.LevelInfo
			attrs := []slog.Attr{
				slog.String("method", req.Method), slog.String("path", req.URL.Path), slog.Int("status", e.status),
				slog.Float64("duration_ms", float64(time.Since(began).Microseconds())/1000), slog.String("user", e.user),
			}
			if e.failure != nil {
				attrs = append(attrs, slog.String("error", e.failure.Error()))
			}
			if e.status == http.StatusInternalServerError {
				level = slog.LevelError
			}
			r.Log.LogAttrs(req.Context(), level, "request", attrs...)
		}()
		w.Header().Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(e, req.WithContext(context.WithValue(req.Context(), exchangeKey{}, e)))
		if e.status >= http.StatusBadRequest {
			hearOut(w, req)
		}
	})
}

// hearOut reads the rest of a refused body, within bounds. A client that is still writing when the
// connection closes sees a reset, and not the refusal.
func hearOut(w http.ResponseWriter, req *http.Request) {
	const most, longest = 128 << 20, 2 * time.Second
	if req.ContentLength > 0 && req.ContentLength <= most && req.Header.Get("Expect") == "" {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(longest))
		_, _ = io.Copy(io.Discard, req.Body)
	}
}

// routed refuses, as problems, what no route takes and what none should start to read.
func (r *routes) routed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, pattern := r.mux.Handler(req)
		_, queryErr := url.ParseQuery(req.URL.RawQuery) // a pair that can't be parsed would just vanish
		switch {
		case pattern == "":
			writeProblem(w, req, api.Errorf(api.CodeNotFound, "there is no route %s %.200s", req.Method, req.URL.Path))
		case queryErr != nil:
			writeProblem(w, req, api.Errorf(api.CodeInvalid, "query: %v", queryErr))
		case req.ContentLength > api.MaxBodySize && r.table[pattern].accepts == "":
			writeProblem(w, req, errBodyTooLarge())
		case r.table[pattern].bodiless && !saysNothing(req):
			writeProblem(w, req, api.Errorf(api.CodeInvalid, "body: this route takes none, or {}"))
		default:
			req.Pattern = pattern
			next.ServeHTTP(w, req)
		}
	})
}

// saysNothing reads a body that isn't wanted, and reports whether ignoring it loses nothing.
func saysNothing(req *http.Request) bool {
	const longest = 64
	body, err := io.ReadAll(io.LimitReader(req.Body, longest))
	text := strings.Join(strings.Fields(string(body)), "")
	return err == nil && len(body) < longest && (text == "" || text == "{}" || text == "null")
}
