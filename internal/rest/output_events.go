package rest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/segmentio/asm/base64"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/command"
	"github.com/sandlot/sandlot/internal/outlog"
)

// streamForeground answers the call that started a command with its events.
func streamForeground(w http.ResponseWriter, req *http.Request, h *command.Handle, streaming Streaming) error {
	ctx := req.Context()
	out, err := newOutputEvents(ctx, h, api.Combined, 0, streaming)
	if err != nil {
		return h.Foreground(ctx, func(context.Context) error { return err }) // it runs all the same
	}
	return streamEvents(w, req, func(e *events) error {
		out.events = e
		err := h.Foreground(ctx, func(waiting context.Context) error {
			h.AwaitStart(ctx)
			if err := out.sendCommand(ctx, api.SSEStarted); err != nil {
				return err
			}
			return out.follow(waiting)
		})
		if err != nil {
			return err
		}
		view, err := h.View(ctx)
		if err != nil {
			return err
		}
		if view.TaskID != "" {
			return e.send(api.SSEBackgrounded, "", view)
		}
		if err := out.follow(ctx); err != nil { // it may have ended just as the wait did
			return err
		}
		return e.send(api.SSEFinished, "", view)
	})
}

// streamOutput sends a command's events until it is settled.
func streamOutput(w http.ResponseWriter, req *http.Request, h *command.Handle, stream api.Stream, offset int64, streaming Streaming) error {
	ctx := req.Context()
	out, err := newOutputEvents(ctx, h, stream, offset, streaming)
	if err != nil {
		return err
	}
	return streamEvents(w, req, func(e *events) error {
		out.events = e
		if err := out.follow(ctx); err != nil {
			return err
		}
		return out.sendCommand(ctx, api.SSEFinished)
	})
}

// outputEvents turns output into events, each with the cursor after it as its id.
type outputEvents struct {
	*events
	handle   *command.Handle
	base64   bool
	progress bool           // updates of the command, in place of its output
	cursor   command.Cursor // after what has been sent
	done     bool           // all of the output has been sent
	// held is the start of a character whose end is still to come, for each stream.
	held map[api.Stream]command.Piece
}

func newOutputEvents(ctx context.Context, h *command.Handle, stream api.Stream, offset int64, s Streaming) (o *outputEvents, err error) {
	o = &outputEvents{handle: h, base64: s.Encoding == "base64", progress: s.Updates == "progress"}
	if s.LastEventID != "" {
		o.cursor, err = h.Resume(ctx, stream, s.LastEventID)
	} else {
		o.cursor, err = h.Seek(ctx, stream, offset)
	}
	return o, err
}

// follow sends the rest of the output. If ctx ends first, it can be called again.
func (o *outputEvents) follow(ctx context.Context) error {
	if o.done {
		return nil
	}
	if o.progress {
		err := o.flush()
		return cmp.Or(err, o.handle.Progress(ctx, func(view api.Command) error { return cmp.Or(o.send(api.SSEProgress, "", view), o.flush()) }))
	}
	o.held = map[api.Stream]command.Piece{}
	if err := o.handle.Read(ctx, o.cursor, true, o.emit, o.flush); err != nil {
		return err
	}
	for _, rest := range o.held {
		if err := o.sendOutput(rest); err != nil {
			return err
		}
	}
	o.done = true
	return nil
}

func (o *outputEvents) emit(p command.Piece) error {
	held := o.held[p.Stream]
	delete(o.held, p.Stream)
	if p.Dropped > 0 {
		if err := o.sendOutput(held); err != nil {
			return err
		}
		o.cursor.Advance(p.Stream, p.Offset+p.Dropped)
		return o.send(api.SSEDropped, o.cursor.String(), api.Dropped{Stream: p.Stream, From: p.Offset, To: p.Offset + p.Dropped})
	}
	if len(held.Data) > 0 {
		p.Offset, p.Data = held.Offset, append(held.Data, p.Data...)
	}
	if whole := outlog.WholeRunes(p.Data); !o.base64 && whole < len(p.Data) {
		o.held[p.Stream] = command.Piece{Stream: p.Stream, Offset: p.Offset + int64(whole), Data: append([]byte(nil), p.Data[whole:]...)}
		p.Data = p.Data[:whole]
	}
	return o.sendOutput(p)
}

func (o *outputEvents) sendOutput(p command.Piece) error {
	if len(p.Data) == 0 {
		return nil
	}
	o.cursor.Advance(p.Stream, p.Offset+int64(len(p.Data)))
	if o.base64 {
		return o.write(api.SSEOutput, o.cursor.String(), func(buf *bytes.Buffer) error { return writeExact(buf, p) })
	}
	output := api.Output{Stream: p.Stream, Offset: p.Offset, Data: string(p.Data)}
	if !utf8.Valid(p.Data) {
		output.Base64 = p.Data
	}
	return o.send(api.SSEOutput, o.cursor.String(), output)
}

// writeExact writes an api.Output that has only Base64, several times faster than encoding/json.
func writeExact(buf *bytes.Buffer, p command.Piece) error {
	size := base64.StdEncoding.EncodedLen(len(p.Data))
	fmt.Fprintf(buf, `{"stream":%q,"offset":%d,"base64":"`, p.Stream, p.Offset)
	buf.Grow(size)
	encoded := buf.AvailableBuffer()[:size]
	base64.StdEncoding.Encode(encoded, p.Data)
	buf.Write(encoded)
	_, err := buf.WriteString("\"}\n")
	return err
}

func (o *outputEvents) sendCommand(ctx context.Context, name string) error {
	view, err := o.handle.View(ctx)
	if err != nil {
		return err
	}
	return o.send(name, "", view)
}
