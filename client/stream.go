package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/url"
	"slices"

	"github.com/segmentio/asm/base64"

	"github.com/sandlot/sandlot/api"
)

// Stream is a command's output as it comes: every byte once and in order, across lost connections.
// It isn't safe for concurrent use; to interrupt it, end the context that it was opened with.
type Stream struct {
	// Command is the command as it was when the stream began, and once Next has returned io.EOF,
	// as it was when the stream ended.
	Command api.Command

	ctx     context.Context
	client  *Client
	retry   *retrier
	request *request     // opens the stream, or resumes it
	events  *eventReader // nil while there is no connection
	err     error        // why there is nothing more

	toTheEnd bool              // go on when the command becomes a task
	progress func(api.Command) // takes the updates of a stream that asked for them
}

// Stream starts a command and returns once it runs. Unless req.Background is never, the stream
// may end before the command does. Closing the stream doesn't stop the command.
func (c *Client) Stream(ctx context.Context, sandbox string, req api.CommandRequest) (*Stream, error) {
	return c.start(ctx, route("sandboxes", sandbox, "commands"), req, exactBytes())
}

func (c *Client) start(ctx context.Context, path string, req any, shape url.Values) (*Stream, error) {
	s := c.newStream(ctx, post(ctx, path, shape, req))
	e, err := s.nextEvent()
	if err == nil && e.name != api.SSEStarted {
		err = errors.New("the command's stream began with " + e.name)
	}
	if err == nil {
		err = e.decode(&s.Command)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.request = outputEvents(s.Command.ID, shape)
	return s, nil
}

// Follow streams a command's output from its first byte to its end.
func (c *Client) Follow(ctx context.Context, id string) (*Stream, error) {
	cmd, err := c.Command(ctx, id)
	if err != nil {
		return nil, err
	}
	s := c.newStream(ctx, outputEvents(cmd.ID, exactBytes()))
	s.Command = *cmd
	return s, nil
}

func (c *Client) newStream(ctx context.Context, r *request) *Stream {
	return &Stream{ctx: ctx, client: c, retry: c.retrier(), request: r.forEvents()}
}

func exactBytes() url.Values { return url.Values{"encoding": {"base64"}} }

func outputEvents(id string, shape url.Values) *request {
	return get(route("commands", id, "output"), shape).forEvents()
}

// Next returns the next piece of output, or io.EOF after the last. A *DroppedError stands for a gap,
// and the stream goes on after it; any other error is final.
func (s *Stream) Next() (api.Output, error) {
	for s.err == nil {
		var e event
		if e, s.err = s.nextEvent(); s.err != nil {
			break
		}
		if e.id != "" {
			s.request.header.Set("Last-Event-ID", e.id)
		}
		switch e.name {
		case api.SSEOutput:
			var out api.Output
			if out, s.err = decodeOutput(e); s.err == nil {
				return out, nil
			}
		case api.SSEDropped:
			var gap api.Dropped
			if s.err = e.decode(&gap); s.err == nil {
				return api.Output{}, &DroppedError{Ranges: []api.Dropped{gap}}
			}
		case api.SSEProgress, api.SSEBackgrounded, api.SSEFinished:
			s.err = s.update(e)
		}
	}
	_ = s.disconnect()
	return api.Output{}, s.err
}

// update takes an event that carries the command, and returns io.EOF if it is the stream's last.
func (s *Stream) update(e event) error {
	var cmd api.Command
	if err := e.decode(&cmd); err != nil {
		return err
	}
	switch {
	case e.name == api.SSEProgress:
		if s.progress != nil {
			s.progress(cmd)
		}
	case e.name == api.SSEBackgrounded && s.toTheEnd:
		_ = s.disconnect() // the next read resumes
	default:
		s.Command = cmd
		return io.EOF
	}
	return nil
}

// decodeOutput takes the bulk of an output event past encoding/json, which would take far longer
// over it than the vector instructions of this base64 do.
func decodeOutput(e event) (out api.Output, err error) {
	const field = `"base64":"`
	before, rest, found := bytes.Cut(e.data, []byte(field))
	encoded, after, _ := bytes.Cut(rest, []byte(`"`))
	data := make([]byte, base64.StdEncoding.DecodedLen(len(encoded)))
	n, err := base64.StdEncoding.Decode(data, encoded)
	if !found || err != nil {
		err = e.decode(&out)
		return out, err
	}
	e.data = slices.Concat(before, []byte(field+`"`), after)
	err = e.decode(&out)
	out.Base64 = data[:n]
	return out, err
}

// Copy writes the rest of the output to stdout and stderr, closes the stream, and returns the command
// as it ended. If some output was dropped it writes what remains, and returns a *DroppedError too.
func (s *Stream) Copy(stdout, stderr io.Writer) (*api.Command, error) {
	defer s.Close()
	var gaps []api.Dropped
	for {
		out, err := s.Next()
		dropped, isGap := errors.AsType[*DroppedError](err)
		switch {
		case isGap:
			gaps, err = append(gaps, dropped.Ranges...), nil
		case errors.Is(err, io.EOF):
			return &s.Command, droppedError(gaps)
		case err != nil:
		case out.Stream == api.Stderr:
			_, err = stderr.Write(out.Bytes())
		default:
			_, err = stdout.Write(out.Bytes())
		}
		if err != nil {
			return nil, err
		}
	}
}

// Close releases the stream's connection.
func (s *Stream) Close() error {
	if s.err == nil {
		s.err = errors.New("the stream is closed")
	}
	return s.disconnect()
}

// nextEvent returns the next event that has a name, connecting as often as it takes.
func (s *Stream) nextEvent() (event, error) {
	for {
		e, err := s.read()
		if err != nil {
			_ = s.disconnect()
			if !s.retry.again(s.ctx, err) {
				return event{}, err
			}
			continue
		}
		s.retry.recovered()
		if e.name != "" {
			return e, nil
		}
	}
}

func (s *Stream) read() (event, error) {
	if s.events == nil {
		resp, err := s.client.send(s.ctx, s.request)
		if err != nil {
			return event{}, err
		}
		if s.events, err = readEvents(resp); err != nil {
			return event{}, err
		}
	}
	return s.events.next(s.ctx)
}

func (s *Stream) disconnect() error {
	if s.events == nil {
		return nil
	}
	defer func() { s.events = nil }()
	return s.events.Close()
}
