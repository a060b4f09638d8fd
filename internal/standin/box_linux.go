package standin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/testenv"
)

// User is the one account in a box. Outside, its files and processes are the caller's.
type User struct {
	Name string
	ID   int
	Home string
}

// Box is a running sandbox, with its own root, processes and loopback, and no way out. Its
// processes end when it is stopped, or when the test's process does.
type Box struct {
	control *net.UnixConn // takes each request's descriptors to process 1
	stop    func()
}

// Require ends a test on a machine that can't make boxes.
func Require(t testing.TB) {
	t.Helper()
	box, err := Boot(Disk(t.TempDir()), User{Name: "user", ID: 1000, Home: "/home/user"})
	if err != nil {
		testenv.Missing(t, "a stand-in's sandboxes need user namespaces: %v", err)
	}
	box.Stop()
}

// Boot starts a box on a disk. The machine's programs and libraries are there too, read-only.
func Boot(disk Disk, user User) (*Box, error) {
	control, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	first := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{buildName, string(disk), user.Name, strconv.Itoa(user.ID), user.Home},
		Env: []string{}, Stderr: &stderr, ExtraFiles: []*os.File{theirs},
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: user.ID, HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: user.ID, HostID: os.Getgid(), Size: 1}},
			AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN},
			Setsid:      true,
		},
	}
	err = first.Start()
	theirs.Close()
	if err != nil {
		control.Close()
		return nil, err
	}
	b := &Box{control: control, stop: sync.OnceFunc(func() {
		control.Close()
		_ = first.Process.Kill()
		_ = first.Wait() // the kernel ends every other process of the box first
	})}
	if _, err := control.Read(make([]byte, 1)); err != nil {
		b.Stop()
		return nil, fmt.Errorf("boot a box: %s", bytes.TrimSpace(stderr.Bytes()))
	}
	return b, nil
}

// Stop kills the box's processes and waits for them. It can be repeated.
func (b *Box) Stop() { b.stop() }

// Command is a program to run in a box, as its user.
type Command struct {
	Args           []string
	Env            []string // beside PATH, HOME and USER
	Dir            string   // the home folder by default
	Stdin          io.Reader
	Stdout, Stderr io.Writer // written from two goroutines, unless they are the same
}

// Run returns a command's exit status once it has ended and nothing holds its output open. If ctx
// ends first, the command goes on.
func (b *Box) Run(ctx context.Context, c Command) (status int, err error) {
	var ours, theirs [3]*os.File
	for i := range ours {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			return 0, err
		}
		defer ours[i].Close()
		defer theirs[i].Close()
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	if c.Stderr == c.Stdout {
		theirs[2].Close()
		theirs[2] = theirs[1]
	}
	conn, err := b.ask(request{Args: c.Args, Env: c.Env, Dir: c.Dir}, theirs[:]...)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _, _, _ = conn.Close(), ours[1].Close(), ours[2].Close() })()
	for _, file := range theirs {
		file.Close()
	}
	go func() {
		if c.Stdin != nil {
			_, _ = io.Copy(ours[0], c.Stdin) // the command needn't read it
		}
		ours[0].Close()
	}()
	var output errgroup.Group
	for i, to := range []io.Writer{c.Stdout, c.Stderr} {
		if to == nil {
			to = io.Discard
		}
		output.Go(func() error { _, err := io.Copy(to, ours[i+1]); return err })
	}
	var r reply
	if err := errors.Join(json.NewDecoder(conn).Decode(&r), output.Wait()); err != nil {
		return 0, fmt.Errorf("lost the command: %w", err)
	}
	if r.Error != "" {
		return 0, errors.New(r.Error)
	}
	return r.Status, nil
}

// Dial connects to a port of the box.
func (b *Box) Dial(port int) (net.Conn, error) {
	conn, err := b.ask(request{Port: port})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	files, err := receive(conn)
	if err != nil {
		return nil, fmt.Errorf("port %d isn't open", port)
	}
	defer files[0].Close()
	return net.FileConn(files[0])
}

// ask sends process 1 a request, on a connection of its own that it returns for the reply.
func (b *Box) ask(r request, files ...*os.File) (*net.UnixConn, error) {
	conn, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	err = send(b.control, append([]*os.File{theirs}, files...)...)
	theirs.Close()
	if err == nil {
		err = json.NewEncoder(conn).Encode(r)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the box has stopped: %w", err)
	}
	return conn, nil
}
