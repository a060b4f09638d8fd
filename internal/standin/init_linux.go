package standin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A box's process 1 is the test's own binary under these names. It builds the box, and then
// executes itself again to lose the privileges that this took.
const (
	buildName = "standin-build"
	serveName = "standin-serve"
)

func init() {
	var err error
	switch os.Args[0] {
	case buildName:
		err = build(os.Args[1], os.Args[2], os.Args[3], os.Args[4])
	case serveName:
		err = serve()
	default:
		return
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func build(disk, user, id, home string) error {
	if err := errors.Join(enterRoot(disk, user, id, home), raiseLoopback()); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return err
	}
	return unix.Exec("/proc/self/exe", []string{serveName}, []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + home, "USER=" + user})
}

// serve answers requests until the test's end of the control socket is closed.
func serve() error {
	control, err := connOf(os.NewFile(3, "control"))
	if err != nil {
		return err
	}
	c := &children{waiting: map[int]*net.UnixConn{}}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	go func() {
		for range ended {
			c.reap()
		}
	}()
	if _, err := control.Write([]byte{0}); err != nil {
		return err
	}
	for {
		files, err := receive(control)
		if err != nil {
			return err
		}
		conn, err := connOf(files[0])
		if err != nil {
			return err
		}
		go c.answer(conn, files[1:])
	}
}

// children are process 1's: its commands, and the orphans that it inherits.
type children struct {
	mu      sync.Mutex // held from a fork until its pid is in waiting
	waiting map[int]*net.UnixConn
}

func (c *children) answer(conn *net.UnixConn, stdio []*os.File) {
	for _, file := range stdio {
		defer file.Close()
	}
	var r request
	err := json.NewDecoder(conn).Decode(&r)
	if err == nil && r.Port != 0 {
		connect(conn, r.Port)
		return
	}
	if err == nil {
		err = c.start(r, stdio, conn)
	}
	if err != nil {
		finish(conn, reply{Error: err.Error()})
	}
}

func (c *children) start(r request, stdio []*os.File, conn *net.UnixConn) error {
	cmd := exec.Command(r.Args[0], r.Args[1:]...)
	cmd.Dir, cmd.Env = cmp.Or(r.Dir, os.Getenv("HOME")), append(os.Environ(), r.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdio[0], stdio[1], stdio[2]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := cmd.Start(); err != nil {
		return err
	}
	c.waiting[cmd.Process.Pid] = conn
	return cmd.Process.Release()
}

func (c *children) reap() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		var status unix.WaitStatus
		pid, _ := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if conn := c.waiting[pid]; conn != nil {
			r := reply{Status: status.ExitStatus()}
			if status.Signaled() {
				r.Status = 128 + int(status.Signal())
			}
			finish(conn, r)
			delete(c.waiting, pid)
		}
	}
}

func finish(conn *net.UnixConn, r reply) {
	_ = json.NewEncoder(conn).Encode(r) // the caller may have gone
	conn.Close()
}

// connect sends a connection to the port, or nothing if it is closed.
func connect(conn *net.UnixConn, port int) {
	defer conn.Close()
	tcp, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return
	}
	defer tcp.Close()
	if file, err := tcp.File(); err == nil {
		_ = send(conn, file)
		file.Close()
	}
}
