package channel

import (
	"bufio"
	"crypto/sha1"
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"net/textproto"
	"strings"
	"sync"
)

// This is the answering end of RFC 6455, as a stream of bytes. The libraries all link net/http.

const (
	acceptSuffix = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

	finalBit, reservedBits, maskedBit = 0x80, 0x70, 0x80
	opMore, opBinary                  = 0x0, 0x2
	opClose, opPing, opPong           = 0x8, 0x9, 0xA
	maxShort, length16, length64      = 125, 126, 127
)

var errMalformed = errors.New("the peer broke the WebSocket protocol")

// socket is a WebSocket. One goroutine reads at a time.
type socket struct {
	net.Conn
	limit   *io.LimitedReader
	in      *bufio.Reader
	left    uint64 // of the current frame
	mask    [4]byte
	writing sync.Mutex
}

// upgrade answers a request, and reads at most limit bytes until liftLimit. A request for anything
// but a WebSocket is taken for a probe of readiness.
func upgrade(conn net.Conn, limit int64) (*socket, error) {
	s := &socket{Conn: conn, limit: &io.LimitedReader{R: conn, N: limit}}
	s.in = bufio.NewReader(s.limit)
	request := textproto.NewReader(s.in)
	if _, err := request.ReadLine(); err != nil {
		return nil, err
	}
	header, err := request.ReadMIMEHeader()
	if err != nil {
		return nil, err
	}
	key := header.Get("Sec-WebSocket-Key")
	if key == "" || !strings.EqualFold(header.Get("Upgrade"), "websocket") {
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
		return nil, errors.New("the peer asked for no WebSocket")
	}
	accept := sha1.Sum([]byte(key + acceptSuffix))
	_, err = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"+
		"Sec-WebSocket-Accept: "+base64.StdEncoding.EncodeToString(accept[:])+"\r\n\r\n")
	return s, err
}

func (s *socket) liftLimit() { s.limit.N = math.MaxInt64 }

func (s *socket) Read(p []byte) (int, error) {
	for s.left == 0 {
		if err := s.nextFrame(); err != nil {
			return 0, err
		}
	}
	n, err := s.in.Read(p[:min(uint64(len(p)), s.left)])
	s.left -= uint64(n)
	s.unmask(p[:n])
	return n, err
}

// nextFrame reads a frame's header, and all of a control frame.
func (s *socket) nextFrame() error {
	var head [2]byte
	if _, err := io.ReadFull(s.in, head[:]); err != nil {
		return err
	}
	if head[0]&reservedBits != 0 || head[1]&maskedBit == 0 {
		return errMalformed
	}
	var length [8]byte
	digits := length[8:]
	switch short := head[1] &^ maskedBit; short {
	case length16:
		digits = length[6:]
	case length64:
		digits = length[:]
	default:
		length[7] = short
	}
	for _, field := range [][]byte{digits, s.mask[:]} {
		if _, err := io.ReadFull(s.in, field); err != nil {
			return err
		}
	}
	switch op, size := head[0]&^finalBit, binary.BigEndian.Uint64(length[:]); {
	case op == opBinary, op == opMore:
		s.left = size
		return nil
	case op == opClose:
		return io.EOF
	case op != opPing && op != opPong, size > maxShort:
		return errMalformed
	default:
		payload := make([]byte, size)
		if _, err := io.ReadFull(s.in, payload); err != nil || op == opPong {
			return err
		}
		s.unmask(payload)
		return s.send(opPong, payload)
	}
}

// unmask leaves the mask turned to fit the bytes that follow.
func (s *socket) unmask(p []byte) {
	var masks [256]byte
	for i := 0; i < min(len(p)+len(s.mask), len(masks)); i += len(s.mask) {
		copy(masks[i:], s.mask[:])
	}
	copy(s.mask[:], masks[len(p)%len(s.mask):])
	for len(p) > 0 {
		p = p[subtle.XORBytes(p, p, masks[:]):]
	}
}

func (s *socket) Write(p []byte) (int, error) {
	if err := s.send(opBinary, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *socket) send(op byte, payload []byte) error {
	head := []byte{finalBit | op}
	switch size := len(payload); {
	case size <= maxShort:
		head = append(head, byte(size))
	case size <= math.MaxUint16:
		head = binary.BigEndian.AppendUint16(append(head, length16), uint16(size))
	default:
		head = binary.BigEndian.AppendUint64(append(head, length64), uint64(size))
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := (&net.Buffers{head, payload}).WriteTo(s.Conn)
	return err
}
