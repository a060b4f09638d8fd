package handover

import (
	"net"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// MaxWaiting bounds the sockets that wait at either end. One message holds up to 253.
const MaxWaiting = 200

// Sender is the end that offers sockets.
type Sender struct {
	net.Conn

	mu      sync.Mutex
	offered []int // duplicates, for the next Write
	closed  bool
}

// Offer has the socket sent with the next Write, and returns its name. That is 0 if it can't be.
func (s *Sender) Offer(socket *net.TCPConn) (name uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	raw, err := socket.SyscallConn()
	if _, local := s.Conn.(*net.UnixConn); !local || err != nil || s.closed || len(s.offered) == MaxWaiting {
		return 0
	}
	_ = raw.Control(func(fd uintptr) {
		if name = cookie(int(fd)); name == 0 {
			return
		}
		if duplicate, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0); err == nil {
			s.offered = append(s.offered, duplicate)
		}
	})
	return name
}

func (s *Sender) Write(p []byte) (int, error) {
	s.mu.Lock()
	fds := s.offered
	s.offered = nil
	s.mu.Unlock()
	if len(fds) == 0 {
		return s.Conn.Write(p)
	}
	sent, _, err := s.Conn.(*net.UnixConn).WriteMsgUnix(p, unix.UnixRights(fds...), nil)
	closeAll(fds)
	if err != nil {
		sent = 0 // perhaps the user has too many descriptors in flight, and the bytes alone can go
	}
	if sent == len(p) {
		return sent, nil
	}
	rest, err := s.Conn.Write(p[sent:])
	return sent + rest, err
}

// WriteBuffers is Write for several pieces, in one system call.
func (s *Sender) WriteBuffers(pieces net.Buffers) (err error) {
	if joiner, ok := s.Conn.(interface{ WriteBuffers(net.Buffers) error }); ok { // and so no Unix socket
		return joiner.WriteBuffers(pieces)
	}
	s.mu.Lock()
	offering := len(s.offered) > 0
	s.mu.Unlock()
	if offering {
		_, err = s.Write(slices.Concat(pieces...))
	} else {
		_, err = pieces.WriteTo(s.Conn)
	}
	return err
}

// Close closes the connection, and withdraws what wasn't sent.
func (s *Sender) Close() error {
	s.mu.Lock()
	closeAll(s.offered)
	s.offered, s.closed = nil, true
	s.mu.Unlock()
	return s.Conn.Close()
}

// Receiver is the end that takes sockets. It doesn't trust the other. One goroutine reads at a time.
type Receiver struct {
	net.Conn
	control [1024]byte // room for MaxWaiting descriptors

	mu      sync.Mutex
	arrived map[uint64]int
	closed  bool
}

func (r *Receiver) Read(p []byte) (int, error) {
	local, ok := r.Conn.(*net.UnixConn)
	if !ok {
		return r.Conn.Read(p)
	}
	n, size, _, _, err := local.ReadMsgUnix(p, r.control[:])
	if size > 0 {
		messages, _ := unix.ParseSocketControlMessage(r.control[:size])
		for i := range messages {
			fds, _ := unix.ParseUnixRights(&messages[i])
			r.keep(fds)
		}
	}
	return max(n, 0), err
}

// WriteBuffers is Write for several pieces, in one system call.
func (r *Receiver) WriteBuffers(pieces net.Buffers) error {
	_, err := pieces.WriteTo(r.Conn)
	return err
}

func (r *Receiver) keep(fds []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.arrived == nil {
		r.arrived = map[uint64]int{}
	}
	for _, fd := range fds {
		name := cookie(fd)
		if _, twice := r.arrived[name]; name == 0 || twice || r.closed || len(r.arrived) == MaxWaiting {
			discard(fd)
		} else {
			r.arrived[name] = fd
		}
	}
}

// Take returns the TCP socket with a name, or nil if none has arrived.
func (r *Receiver) Take(name uint64) *net.TCPConn {
	r.mu.Lock()
	fd, ok := r.arrived[name]
	delete(r.arrived, name)
	r.mu.Unlock()
	if !ok {
		return nil
	}
	noLinger(fd)
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	socket, ok := conn.(*net.TCPConn)
	if err == nil && !ok {
		conn.Close()
	}
	return socket
}

// Close closes the connection, and the sockets that nobody took.
func (r *Receiver) Close() error {
	r.mu.Lock()
	for _, fd := range r.arrived {
		discard(fd)
	}
	r.arrived, r.closed = nil, true
	r.mu.Unlock()
	return r.Conn.Close()
}

// cookie is 0 for what isn't a socket.
func cookie(fd int) uint64 {
	name, _ := unix.GetsockoptUint64(fd, unix.SOL_SOCKET, unix.SO_COOKIE)
	return name
}

// noLinger keeps the sender from making a close wait.
func noLinger(fd int) { _ = unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{}) }

func discard(fd int) {
	noLinger(fd)
	unix.Close(fd)
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}
