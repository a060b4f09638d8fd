package channel

import (
	"crypto/tls"
	"net"
	"sync"
)

// maxBatch bounds what is held back to be sent as one message.
const maxBatch = 256 << 10

// Conn is TLS that sends all the records of a write together. Each would otherwise cost a message
// of the WebSocket's, and a system call.
type Conn struct {
	*tls.Conn
	below   *batcher
	writing sync.Mutex
}

// Secure puts one end of TLS, tls.Client or tls.Server, on a WebSocket.
func Secure(socket net.Conn, end func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) *Conn {
	below := &batcher{Conn: socket}
	return &Conn{Conn: end(below, config), below: below}
}

func (c *Conn) Write(p []byte) (int, error) {
	if err := c.WriteBuffers(net.Buffers{p}); err != nil {
		return 0, err
	}
	return len(p), nil
}

// WriteBuffers is Write for several pieces.
func (c *Conn) WriteBuffers(pieces net.Buffers) error {
	if err := c.Handshake(); err != nil { // whose writes mustn't be held
		return err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	c.below.hold()
	_, err := pieces.WriteTo(c.Conn)
	if flushErr := c.below.release(); err == nil {
		err = flushErr
	}
	return err
}

// Close doesn't wait to take leave of a peer that may be gone. What runs above notices a cut by itself.
func (c *Conn) Close() error { return c.below.Close() }

var batches = sync.Pool{New: func() any { return new([]byte) }}

type batcher struct {
	net.Conn
	mu    sync.Mutex
	batch *[]byte // nil unless writes are held
}

func (b *batcher) hold() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.batch = batches.Get().(*[]byte)
}

func (b *batcher) release() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.flush()
	batches.Put(b.batch)
	b.batch = nil
	return err
}

func (b *batcher) flush() (err error) {
	if len(*b.batch) > 0 {
		_, err = b.Conn.Write(*b.batch)
	}
	*b.batch = (*b.batch)[:0]
	return err
}

func (b *batcher) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.batch == nil {
		return b.Conn.Write(p)
	}
	if *b.batch = append(*b.batch, p...); len(*b.batch) < maxBatch {
		return len(p), nil
	}
	return len(p), b.flush()
}
