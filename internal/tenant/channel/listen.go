package channel

import (
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

// What a peer can cause before it has proved itself.
const (
	maxStrangers     = 64 // at once; one more evicts the oldest, so that idlers can't keep the server out
	strangerTimeout  = 10 * time.Second
	maxStrangerBytes = 64 << 10
)

// Serve is the guest's end. It calls handle, on a goroutine of its own, with each connection whose
// peer has proved to be the server, until the listener is closed.
type Serve func(listener net.Listener, handle func(net.Conn)) error

// ForGuest returns the end of the guest that has a key.
func ForGuest(key string) (Serve, error) {
	config, err := guestConfig(key)
	return (&door{config: config}).serve, err
}

type door struct {
	config *tls.Config

	mu        sync.Mutex
	strangers []net.Conn // the oldest first
}

func (d *door) serve(listener net.Listener, handle func(net.Conn)) error {
	for slots := make(chan struct{}, 2*maxStrangers); ; { // an evicted stranger takes a moment to go
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return err
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors
			continue
		}
		d.arrive(conn)
		slots <- struct{}{}
		go func() {
			server, err := d.admit(conn)
			d.leave(conn)
			if <-slots; err != nil {
				conn.Close()
				return
			}
			handle(server)
		}()
	}
}

func (d *door) arrive(conn net.Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.strangers) == maxStrangers {
		d.strangers[0].Close()
		d.strangers = slices.Delete(d.strangers, 0, 1)
	}
	d.strangers = append(d.strangers, conn)
}

func (d *door) leave(conn net.Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.strangers = slices.DeleteFunc(d.strangers, func(other net.Conn) bool { return other == conn })
}

func (d *door) admit(conn net.Conn) (net.Conn, error) {
	_ = conn.SetDeadline(time.Now().Add(strangerTimeout))
	socket, err := upgrade(conn, maxStrangerBytes)
	if err != nil {
		return nil, err
	}
	secured := Secure(socket, tls.Server, d.config)
	if err := secured.Handshake(); err != nil {
		return nil, err
	}
	socket.liftLimit()
	return secured, conn.SetDeadline(time.Time{})
}
