package wire

import (
	"errors"
	"fmt"
	"io"
)

// BodyWriter returns a writer of a body of any length. Its Close marks the body whole, and
// leaves the stream open.
func (s *Stream) BodyWriter() io.WriteCloser { return bodyWriter{s} }

// BodyReader returns a reader of the next body. It reports io.EOF only if the body is whole.
func (s *Stream) BodyReader() io.Reader { return &bodyReader{stream: s} }

// SendBody sends all of r as a body. Each piece is read in behind its header, and takes one write.
func (s *Stream) SendBody(r io.Reader) error {
	for frame := make([]byte, headerSize+bodyPiece); ; {
		n, readErr := r.Read(frame[headerSize:])
		if n > 0 {
			if _, err := s.conn.Write(appendHeader(frame[:0], frameData, n)[:headerSize+n]); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return s.BodyWriter().Close()
		}
		if readErr != nil {
			return readErr
		}
	}
}

type bodyWriter struct{ stream *Stream }

func (w bodyWriter) Write(p []byte) (int, error) {
	for sent := 0; sent < len(p); sent += bodyPiece {
		if err := w.stream.SendBytes(p[sent:min(sent+bodyPiece, len(p))]); err != nil {
			return sent, err
		}
	}
	return len(p), nil
}

func (w bodyWriter) Close() error {
	_, err := w.stream.conn.Write(appendHeader(nil, frameEnd, 0))
	return err
}

type bodyReader struct {
	stream *Stream
	left   int // in the current frame
	err    error
}

func (r *bodyReader) Read(p []byte) (int, error) {
	for r.left == 0 && r.err == nil {
		r.left, r.err = r.nextPiece()
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.stream.conn.Read(p[:min(len(p), r.left)])
	r.left -= n
	r.err = unexpectedEOF(err)
	return n, r.err
}

func (r *bodyReader) nextPiece() (int, error) {
	switch kind, size, err := r.stream.next(); {
	case err != nil:
		return 0, err
	case kind == frameData:
		return size, nil
	case kind == frameEnd && size == 0:
		return 0, io.EOF
	default:
		return 0, fmt.Errorf("%w: frame of kind %d inside a body", ErrProtocol, kind)
	}
}
