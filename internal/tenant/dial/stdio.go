package dial

import (
	"io"
	"net"
	"sync"
)

// Stdio returns the connection that a relay carries, given its streams. end must end a read or a
// write that is under way on them. It is called once, when either side has closed.
func Stdio(stdout io.Reader, stdin io.Writer, end func() error) net.Conn {
	near, far := net.Pipe() // for its deadlines, which the streams lack
	c := &relayed{Conn: near, end: sync.OnceValue(end)}
	pump := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from)
		far.Close()
		_ = c.end()
	}
	go pump(far, stdout)
	go pump(stdin, far)
	return c
}

type relayed struct {
	net.Conn
	end func() error
}

func (c *relayed) Close() error {
	c.Conn.Close()
	return c.end()
}

// maxJoined is the size up to which a copy is cheaper than another write.
const maxJoined = 16 << 10

// WriteBuffers sends a small frame in one piece, since each write wakes every process on the way.
func (c *relayed) WriteBuffers(pieces net.Buffers) error {
	if len(pieces) == 2 && len(pieces[1]) <= maxJoined {
		pieces = net.Buffers{append(pieces[0][:len(pieces[0]):len(pieces[0])], pieces[1]...)}
	}
	_, err := pieces.WriteTo(c.Conn)
	return err
}
