package relay

import (
	"net"
	"time"
)

// Impatient returns a connection that fails once nothing has moved on it for some time, however long
// a transfer may take in all.
func Impatient(conn net.Conn, silence time.Duration) net.Conn { return impatient{conn, silence} }

type impatient struct {
	net.Conn
	silence time.Duration
}

func (c impatient) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}
