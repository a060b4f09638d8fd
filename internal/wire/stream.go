package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
)

// A frame is one byte of kind, four of length, and the payload.
const (
	frameMessage byte = iota + 1 // JSON
	frameData                    // a piece of a body
	frameEnd                     // the body is whole
	frameError                   // an api.Error, in place of anything else

	headerSize = 5

	// MaxFrameSize bounds what one side can make the other hold in memory.
	MaxFrameSize = 8 << 20
	maxErrorSize = 16 << 10
	bodyPiece    = 256 << 10
	maxJoined    = 16 << 10 // up to here, a copy is cheaper than another write
)

// ErrProtocol means that the other side sent something that the protocol doesn't allow.
var ErrProtocol = errors.New("the guest protocol was broken")

// Stream carries one call: messages and bodies, in either direction.
//
// A body ends with a frame of its own, so one that was cut short is never mistaken for a whole
// one, and closing the stream always means "abandon the call". One goroutine may send while
// another receives.
type Stream struct {
	conn net.Conn
}

// NewStream frames conn. It never reads ahead, so conn can be put to other use afterwards.
func NewStream(conn net.Conn) *Stream { return &Stream{conn: conn} }

// Close abandons the call, and fails any send or receive that is under way.
func (s *Stream) Close() error {
	_ = s.conn.SetDeadline(time.Unix(1, 0)) // yamux's Close alone leaves reads blocked
	return s.conn.Close()
}

// Send sends v as a message.
func (s *Stream) Send(v any) error { return s.sendJSON(frameMessage, v) }

// SendError makes the other side's next receive return err, as an *api.Error.
func (s *Stream) SendError(err error) error {
	problem := api.AsError(err)
	problem.Detail = problem.Detail[:min(len(problem.Detail), maxErrorSize/8)]
	return s.sendJSON(frameError, problem)
}

// Recv reads a message into v.
func (s *Stream) Recv(v any) error {
	kind, size, err := s.next()
	if err != nil {
		return err
	}
	if kind != frameMessage {
		return fmt.Errorf("%w: frame of kind %d in place of a message", ErrProtocol, kind)
	}
	return s.readJSON(size, v)
}

// SendBytes sends p, at most MaxFrameSize bytes, for one RecvBytes.
func (s *Stream) SendBytes(p []byte) error {
	header := appendHeader(nil, frameData, len(p))
	if len(p) <= maxJoined {
		p = append(header, p...)
	} else if _, err := s.conn.Write(header); err != nil {
		return err
	}
	_, err := s.conn.Write(p)
	return err
}

// RecvBytes receives what one SendBytes sent, reusing buf if it is large enough.
func (s *Stream) RecvBytes(buf []byte) ([]byte, error) {
	kind, size, err := s.next()
	if err != nil {
		return nil, err
	}
	if kind != frameData {
		return nil, fmt.Errorf("%w: frame of kind %d in place of data", ErrProtocol, kind)
	}
	buf = slices.Grow(buf[:0], size)[:size]
	return buf, s.readFull(buf)
}

func (s *Stream) sendJSON(kind byte, v any) error {
	payload, err := json.Marshal(v)
	if err != nil {
		return err
	}
	if len(payload) > MaxFrameSize {
		return api.Errorf(api.CodeTooLarge, "a message of %d bytes is over the limit of %d", len(payload), MaxFrameSize)
	}
	frame := appendHeader(make([]byte, 0, headerSize+len(payload)), kind, len(payload))
	_, err = s.conn.Write(append(frame, payload...))
	return err
}

// next reads a frame's header. It returns an error frame as an error.
func (s *Stream) next() (kind byte, size int, err error) {
	var header [headerSize]byte
	if err := s.readFull(header[:]); err != nil {
		return 0, 0, err
	}
	kind, length := header[0], binary.BigEndian.Uint32(header[1:])
	if length > MaxFrameSize || kind == frameError && length > maxErrorSize {
		return 0, 0, fmt.Errorf("%w: frame of %d bytes", ErrProtocol, length)
	}
	if kind != frameError {
		return kind, int(length), nil
	}
	var problem api.Error
	if err := s.readJSON(int(length), &problem); err != nil {
		return 0, 0, err
	}
	return 0, 0, api.Errorf(credible(problem.Code), "%s", problem.Detail)
}

// credible keeps the other side from making up a code that clients will see, or from telling them
// that their token is bad.
func credible(code api.Code) api.Code {
	switch {
	case code == api.CodeUnauthenticated:
		return api.CodeForbidden
	case code.Status() == api.CodeInternal.Status():
		return api.CodeInternal
	default:
		return code
	}
}

func (s *Stream) readJSON(size int, v any) error {
	payload := make([]byte, size)
	if err := s.readFull(payload); err != nil {
		return err
	}
	if err := json.Unmarshal(payload, v); err != nil {
		return fmt.Errorf("%w: %w", ErrProtocol, err)
	}
	return nil
}

func (s *Stream) readFull(p []byte) error {
	_, err := io.ReadFull(s.conn, p)
	return unexpectedEOF(err)
}

func unexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func appendHeader(b []byte, kind byte, size int) []byte {
	return binary.BigEndian.AppendUint32(append(b, kind), uint32(size))
}
