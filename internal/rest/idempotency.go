package rest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/idempotency"
	"github.com/sandlot/sandlot/internal/ident"
)

// repeat is what a POST does when its idempotency key comes again.
type repeat int

const (
	// replayOnly sends the first reply again. If a crash kept none, the outcome is unknown.
	replayOnly repeat = iota
	// replayOrRerun does the same, but is safe to run again when no reply was kept.
	replayOrRerun
	// rerun keeps no reply, as it streams or is secret. The handler finds what it made by its id.
	rerun
)

// newID returns the id for what a request creates: the same one for each attempt with a key.
func newID(ctx context.Context) string {
	id := cmp.Or(idempotency.Reserved(ctx), ident.New())
	auth.Creating(ctx, id)
	return id
}

func (r *routes) idempotent(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		key := req.Header.Get(api.HeaderIdempotencyKey)
		if key == "" || req.Method != http.MethodPost {
			next.ServeHTTP(w, req)
			return
		}
		claim, err := r.claim(w, req, key)
		if err != nil {
			writeProblem(w, req, err)
			return
		}
		defer claim.End()
		switch mode := r.table[req.Pattern].repeat; {
		case claim.Status != 0:
			w.Header().Set("Content-Type", mediaJSON)
			w.Header().Set("Idempotent-Replayed", "true")
			w.WriteHeader(claim.Status)
			_, _ = w.Write(claim.Body)
		case !claim.First && mode == replayOnly:
			writeProblem(w, req, api.Errorf(api.CodeConflict, "the request with this key was interrupted, and may or may not have taken effect"))
		default:
			r.attempt(req, claim, mode, next)
		}
	})
}

func (r *routes) claim(w http.ResponseWriter, req *http.Request, key string) (*idempotency.Claim, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, api.MaxBodySize))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errBodyTooLarge()
	}
	if err != nil {
		return nil, api.Errorf(api.CodeInvalid, "reading the request's body: %v", err)
	}
	req.Body = io.NopCloser(bytes.NewReader(body))

	query := req.URL.Query()
	query.Del("wait_ms") // these shape the reply, not the work
	query.Del("encoding")
	query.Del("updates")
	fingerprint := sha256.New()
	fmt.Fprintf(fingerprint, "%q %q ", req.URL.Path, query.Encode())
	fingerprint.Write(body)
	return r.Keys.Claim(req.Context(), key, fingerprint.Sum(nil))
}

// attempt runs the handler, and keeps what the next attempt needs.
func (r *routes) attempt(req *http.Request, claim *idempotency.Claim, mode repeat, next http.Handler) {
	e, lasting := exchangeOf(req.Context()), context.WithoutCancel(req.Context())
	var body []byte
	ctx := req.Context()
	switch mode {
	case replayOnly:
		var end context.CancelFunc
		ctx, end = context.WithCancel(lasting) // a caller that hangs up will be back for the reply
		defer end()
		e.body = &body
	case replayOrRerun:
		e.body = &body
	case rerun:
		ctx = context.WithValue(ctx, releaseKey{}, claim.End)
	}
	next.ServeHTTP(e, req.WithContext(claim.With(ctx)))

	if mode != replayOnly { // which can't do without the reply that it keeps
		e.deliver()
	}
	var err error
	switch {
	case e.status/100 == 4 && claim.First, e.status/100 == 5 && mode == replayOnly:
		err = claim.Forget(lasting)
	case e.status/100 == 2 && mode != rerun:
		err = claim.Answer(lasting, e.status, body)
	}
	if err != nil {
		r.Log.Warn("an idempotency key wasn't updated", "error", err)
	}
}

type releaseKey struct{}

// admitRetries lets other attempts with the request's key in, once what it creates is recorded.
// The audit trail needn't wait for the reply either.
func admitRetries(ctx context.Context) {
	exchangeOf(ctx).record()
	if release, ok := ctx.Value(releaseKey{}).(func()); ok {
		release()
	}
}
