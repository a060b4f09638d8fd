package rest

import (
	"bytes"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
)

const keepAliveInterval = 10 * time.Second

func wantsEvents(req *http.Request) bool {
	return strings.Contains(strings.Join(req.Header.Values("Accept"), ","), mediaEvents)
}

// events is a reply of server-sent events.
type events struct {
	w       http.ResponseWriter
	control *http.ResponseController

	mu        sync.Mutex // orders events and keep-alives
	buf       bytes.Buffer
	keepAlive *time.Timer // nil once the reply has ended
}

// streamEvents begins the reply, and has produce fill it. An error becomes the last event.
func streamEvents(w http.ResponseWriter, req *http.Request, produce func(*events) error) error {
	w.Header().Set("Content-Type", mediaEvents)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	w.WriteHeader(http.StatusOK)
	e := &events{w: w, control: http.NewResponseController(w)}
	e.mu.Lock()
	e.keepAlive = time.AfterFunc(keepAliveInterval, e.ping)
	e.mu.Unlock()
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.keepAlive.Stop()
		e.keepAlive = nil
	}()

	err := produce(e)
	if dismissal := auth.Dismissal(req.Context()); dismissal != nil {
		err = dismissal
	} else if err == nil || req.Context().Err() != nil {
		return err
	}
	noteFailure(req.Context(), err)
	return e.send(api.SSEError, "", asProblem(err))
}

// send writes an event, with an id unless that is empty. It may sit in a buffer until flush.
func (e *events) send(name, id string, data any) error {
	return e.write(name, id, func(buf *bytes.Buffer) error { return writeJSON(buf, data) })
}

// write is send with data that encode adds, as a line of JSON.
func (e *events) write(name, id string, encode func(*bytes.Buffer) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.buf.Reset()
	if id != "" {
		e.buf.WriteString("id: " + id + "\n")
	}
	e.buf.WriteString("event: " + name + "\ndata: ")
	if err := encode(&e.buf); err != nil {
		return err
	}
	e.buf.WriteByte('\n')
	_, err := e.w.Write(e.buf.Bytes())
	return err
}

func (e *events) flush() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.control.Flush()
}

func (e *events) ping() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.keepAlive != nil {
		_, _ = e.w.Write([]byte(": keep-alive\n\n"))
		_ = e.control.Flush()
		e.keepAlive.Reset(keepAliveInterval)
	}
}
