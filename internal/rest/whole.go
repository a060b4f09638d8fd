package rest

import (
	"bytes"
	"io"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

// sendJSON is how a raw handler answers with JSON.
func sendJSON(w http.ResponseWriter, req *http.Request, status int, body any) error {
	var text bytes.Buffer
	if err := writeJSON(&text, body); err != nil {
		return err
	}
	w.Header().Set("Content-Type", mediaJSON)
	return sendWhole(w, req, status, text.Bytes())
}

// sendWhole states the reply's length, so that the caller has all of it before the handlers return.
func sendWhole(w http.ResponseWriter, req *http.Request, status int, body []byte) (err error) {
	if len(body) > 0 {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	if w.WriteHeader(status); len(body) > 0 {
		_, err = w.Write(body)
	}
	exchangeOf(req.Context()).whole = len(body) > 0 || status == http.StatusNoContent
	return err
}

// replyWhole has huma's own replies go through sendWhole.
func replyWhole(ctx huma.Context, next func(huma.Context)) {
	held := &heldReply{humaContext: ctx}
	if next(held); held.status != 0 {
		req, w := humago.Unwrap(ctx)
		_ = sendWhole(w, req, held.status, held.body.Bytes())
	}
}

type humaContext = huma.Context // whose method Context an embedded field mustn't hide

type heldReply struct {
	humaContext
	status int
	body   bytes.Buffer
}

func (h *heldReply) SetStatus(status int)  { h.status = status }
func (h *heldReply) Status() int           { return h.status }
func (h *heldReply) BodyWriter() io.Writer { return &h.body }
func (h *heldReply) Unwrap() huma.Context  { return h.humaContext }
