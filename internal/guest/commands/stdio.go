package commands

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/wire"
)

// stdio is both ends of a command's standard streams. The guest's ends don't block.
type stdio struct {
	child    [3]int
	input    input
	outputs  map[int]record.Stream // by descriptor
	poller   *os.File              // an epoll of outputs, which reports them in the order they became ready
	terminal *os.File              // the controlling side, if there is a terminal
}

func newStdio(spec wire.Spec) (*stdio, error) {
	s := &stdio{child: [3]int{-1, -1, -1}, outputs: map[int]record.Stream{}}
	var err error
	if spec.Terminal != nil {
		err = s.openTerminal(*spec.Terminal)
	} else {
		err = s.openPipes(spec.HasStdin || spec.OpenStdin)
	}
	if err == nil {
		err = s.openPoller()
	}
	if err != nil {
		s.closeChild()
		s.close()
		return nil, fmt.Errorf("making the command's standard streams: %w", err)
	}
	return s, nil
}

func (s *stdio) openPipes(withInput bool) (err error) {
	var pipe [2]int
	for _, stream := range []record.Stream{record.Stdout, record.Stderr} {
		if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
			return err
		}
		s.outputs[pipe[0]], s.child[1+stream] = stream, pipe[1]
	}
	if !withInput {
		s.child[0], err = unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		return err
	}
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	s.child[0] = pipe[0]
	s.input.file, err = pollable(pipe[1], "stdin")
	return err
}

// openPeer opens a terminal's other end, by its name only under gVisor, which knows no other way.
func openPeer(master int) (int, error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	if peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags); errno == 0 {
		return int(peer), nil
	} else if errno != unix.ENOTTY {
		return -1, errno
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err != nil {
		return -1, err
	}
	return unix.Open("/dev/pts/"+strconv.Itoa(int(number)), flags|unix.O_NOFOLLOW, 0)
}

func (s *stdio) openTerminal(size api.TerminalSize) error {
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	s.outputs[master] = record.Stdout
	if err := unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err != nil {
		return err
	}
	peer, err := openPeer(master)
	if err != nil {
		return err
	}
	s.child = [3]int{peer, peer, peer}
	if modes, err := unix.IoctlGetTermios(master, unix.TCGETS); err == nil {
		modes.Iflag |= unix.IUTF8 // so that backspace erases a character, not a byte
		_ = unix.IoctlSetTermios(master, unix.TCSETS, modes)
	}
	second, err := unix.FcntlInt(uintptr(master), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if s.terminal, err = pollable(second, "terminal"); err != nil {
		return err
	}
	s.input.file, s.input.isTerminal = s.terminal, true
	return s.resize(size)
}

func (s *stdio) openPoller() error {
	poller, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	if s.poller, err = pollable(poller, "output"); err != nil {
		return err
	}
	for fd := range s.outputs {
		if err := unix.SetNonblock(fd, true); err != nil {
			return err
		}
		if err := unix.EpollCtl(poller, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)}); err != nil {
			return err
		}
	}
	return nil
}

// pollable hands fd to the runtime's poller, so that waiting on it holds no thread.
func pollable(fd int, name string) (*os.File, error) {
	err := unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), name), err
}

// withTerminal calls fn with the terminal's descriptor.
func (s *stdio) withTerminal(fn func(fd int) error) (err error) {
	if s.terminal == nil {
		return api.Errorf(api.CodeConflict, "the command has no terminal; start it with tty")
	}
	raw, err := s.terminal.SyscallConn()
	if err != nil || raw.Control(func(fd uintptr) { err = fn(int(fd)) }) != nil {
		return errEnded()
	}
	return err
}

func (s *stdio) resize(size api.TerminalSize) error {
	return s.withTerminal(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Cols), Row: uint16(size.Rows)})
	})
}

func (s *stdio) closeChild() {
	child := s.child
	for _, fd := range slices.Compact(child[:]) {
		if fd >= 0 {
			unix.Close(fd)
		}
	}
}

func (s *stdio) close() {
	s.input.abort()
	s.poller.Close()
	for fd := range s.outputs {
		unix.Close(fd)
	}
}
