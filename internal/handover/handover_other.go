//go:build !linux

package handover

import "net"

// Receiver is the end that takes sockets. None can arrive here, since guests run on Linux alone.
type Receiver struct{ net.Conn }

// WriteBuffers is Write for several pieces, in one system call.
func (r *Receiver) WriteBuffers(pieces net.Buffers) error {
	_, err := pieces.WriteTo(r.Conn)
	return err
}

// Take returns nil.
func (*Receiver) Take(uint64) *net.TCPConn { return nil }
