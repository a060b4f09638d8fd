package bucket

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/driver"
)

// Serve starts a keeper for a new file system. The home must have none.
func (h Home) Serve(o Order, fuse driver.FUSE) error {
	return h.start(serveArg, o, fuse.Device, fuse.Root, fuse.Instance)
}

// Resend starts a keeper that only uploads what an earlier one left.
func (h Home) Resend(o Order) error { return h.start(resendArg, o) }

// start returns once the keeper holds the lock. The order travels by a pipe, since it has the keys.
func (h Home) start(arg string, o Order, files ...*os.File) error {
	order, err := json.Marshal(o)
	if err == nil {
		err = os.MkdirAll(string(h), 0o700)
	}
	if err != nil {
		return err
	}
	keeper := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{keeperName, arg}, Dir: string(h), Env: inherited("SSL_CERT_FILE", "SSL_CERT_DIR"),
		Stdin: bytes.NewReader(order), ExtraFiles: files, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	out, err := keeper.StdoutPipe()
	if err == nil {
		err = keeper.Start()
	}
	if err != nil {
		return fmt.Errorf("starting the bucket's keeper: %w", err)
	}
	said, _ := io.ReadAll(out)
	go keeper.Wait() //nolint:errcheck // it only reaps; the home says how the keeper fared
	if string(said) != started {
		return fmt.Errorf("the bucket's keeper didn't start: %s", said)
	}
	return nil
}

func inherited(names ...string) []string {
	env := []string{"GOMAXPROCS=2"}
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Keeper is a running keeper. Each of its methods but Finish releases it.
type Keeper struct{ pidfd *os.File }

// Keeper returns the home's keeper, or nil if it has none.
func (h Home) Keeper() (*Keeper, error) {
	lock, err := os.Open(h.path(lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	holder := func() (int, error) {
		held := unix.Flock_t{Type: unix.F_WRLCK}
		if err := unix.FcntlFlock(lock.Fd(), unix.F_GETLK, &held); err != nil || held.Type == unix.F_UNLCK {
			return 0, os.NewSyscallError("fcntl", err)
		}
		return int(held.Pid), nil
	}
	pid, err := holder()
	if pid <= 0 {
		return nil, err
	}
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if again, _ := holder(); again != pid { // it ended meanwhile, and the pid may be another's
		if err == nil {
			unix.Close(fd)
		}
		return nil, nil
	}
	if err != nil {
		return nil, os.NewSyscallError("pidfd_open", err)
	}
	return &Keeper{os.NewFile(uintptr(fd), keeperName)}, nil
}

// Finish tells the keeper to end once all is uploaded, or its patience has run out.
func (k *Keeper) Finish() { k.signal(unix.SIGTERM) }

func (k *Keeper) signal(sig unix.Signal) {
	if raw, err := k.pidfd.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.PidfdSendSignal(int(fd), sig, nil, 0) })
	}
}

// Wait returns once the keeper has ended.
func (k *Keeper) Wait(ctx context.Context) error {
	defer k.Close()
	raw, err := k.pidfd.SyscallConn()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = k.pidfd.SetDeadline(time.Now()) })()
	if err := raw.Read(func(fd uintptr) bool { return readable(int(fd), 0) }); err != nil {
		return errors.Join(ctx.Err(), err)
	}
	return nil
}

// Close releases the keeper, and leaves it running.
func (k *Keeper) Close() { k.pidfd.Close() }

func readable(fd, timeoutMS int) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, timeoutMS)
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

// Halt ends the keeper and its rclone at once, if there is one. What is unsent stays in the home.
func (h Home) Halt(ctx context.Context) error {
	k, err := h.Keeper()
	if k == nil {
		return err
	}
	k.signal(unix.SIGINT)
	defer time.AfterFunc(5*time.Second, func() { k.signal(unix.SIGKILL) }).Stop()
	return k.Wait(ctx)
}

func sizeOnDisk(path string) int64 {
	var stat syscall.Stat_t
	_ = syscall.Lstat(path, &stat)
	return stat.Blocks * 512
}
