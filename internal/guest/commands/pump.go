package commands

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/record"
)

const (
	readSize = 256 << 10
	// usualPipe is what a new pipe holds. One that fills is given room for a whole read.
	usualPipe = 64 << 10
	// maxBacklog is the most that a pipe can hold. It bounds the last drain, which a child that
	// outlives the command could otherwise feed for ever.
	maxBacklog = 1 << 20
)

// Buffers are taken only when there is something to read, so a quiet command holds none.
var readBuffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// pump moves a command's output into its spool.
type pump struct {
	stdio   *stdio
	end     context.CancelFunc
	drained chan struct{}
}

func (s *stdio) pump(to *spool) *pump {
	ctx, end := context.WithCancel(context.Background())
	p := &pump{stdio: s, end: end, drained: make(chan struct{})}
	go p.run(ctx, to)
	return p
}

// finish returns once everything written so far is in the spool.
func (p *pump) finish() {
	p.end()
	_ = p.stdio.poller.SetReadDeadline(time.Now())
	<-p.drained
	_ = p.stdio.poller.SetReadDeadline(time.Time{})
	go p.discard()
}

func (p *pump) run(ctx context.Context, to *spool) {
	defer close(p.drained)
	for len(p.stdio.outputs) > 0 && to.awaitRoom(ctx) == nil && ctx.Err() == nil {
		for _, fd := range p.ready(true) {
			p.read(fd, to.add)
		}
	}
	// A terminal may not have reported its last bytes yet, so ask every output and not only the
	// ready ones, which go first to keep their order.
	order := p.ready(false)
	for fd := range p.stdio.outputs {
		order = append(order, fd)
	}
	for _, fd := range order {
		for left, n := maxBacklog, 1; left > 0 && n > 0; left -= n {
			n = p.read(fd, to.add)
		}
	}
}

// discard drops what surviving children write, so that they neither block nor die of SIGPIPE.
// A terminal hangs up instead, as it does at a logout.
func (p *pump) discard() {
	defer p.stdio.close()
	for len(p.stdio.outputs) > 0 && p.stdio.terminal == nil {
		for _, fd := range p.ready(true) {
			p.read(fd, func(record.Stream, []byte) {})
		}
	}
}

// ready returns the outputs that can be read. A wait ends early at the poller's deadline.
func (p *pump) ready(wait bool) (fds []int) {
	raw, err := p.stdio.poller.SyscallConn()
	if err != nil {
		return nil
	}
	poll := func(poller uintptr) bool {
		var events [2]unix.EpollEvent
		n, err := unix.EpollWait(int(poller), events[:], 0)
		for _, event := range events[:max(n, 0)] {
			fds = append(fds, int(event.Fd))
		}
		return n > 0 || err != nil
	}
	if wait {
		_ = raw.Read(poll)
	} else {
		_ = raw.Control(func(poller uintptr) { poll(poller) })
	}
	return fds
}

// read reads fd once and returns how much it got. It retires an output that has ended.
func (p *pump) read(fd int, sink func(record.Stream, []byte)) int {
	stream, open := p.stdio.outputs[fd]
	if !open {
		return 0
	}
	buf := readBuffers.Get().(*[readSize]byte)
	defer readBuffers.Put(buf)
	n, err := unix.Read(fd, buf[:])
	for errors.Is(err, unix.EINTR) {
		n, err = unix.Read(fd, buf[:])
	}
	if n == usualPipe {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, readSize)
	}
	switch {
	case n > 0:
		sink(stream, buf[:n])
		return n
	case !errors.Is(err, unix.EAGAIN):
		p.retire(fd)
	}
	return 0
}

func (p *pump) retire(fd int) {
	// Closing alone wouldn't do: a fork under way, or a terminal's input side, holds a copy.
	if raw, err := p.stdio.poller.SyscallConn(); err == nil {
		_ = raw.Control(func(poller uintptr) { _ = unix.EpollCtl(int(poller), unix.EPOLL_CTL_DEL, fd, nil) })
	}
	delete(p.stdio.outputs, fd)
	unix.Close(fd)
}
