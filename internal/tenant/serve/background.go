package serve

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/lineage"
	"github.com/sandlot/sandlot/internal/tenant"
)

const (
	logFile = "guest.log"
	// lockFile is locked by a hosted guest. A /proc with hidepid doesn't show one, even to its own user.
	lockFile = "guest.lock"

	stopTimeout = 10 * time.Second
	stopRetry   = 5 * time.Millisecond
)

// start leaves a guest in a session of its own, which holds none of the caller's streams.
func start(o tenant.Orders) error {
	if !o.Hosted {
		return errors.New("only a hosted guest can serve in the background")
	}
	b, err := newBox(o)
	if err != nil {
		return err
	}
	if o.IfVacant && lockHolder(b.at.Run) > 0 {
		return errors.New("the machine has a guest")
	}
	if err := stop(b.at.Run); err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(b.at.Run, logFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	program, err := os.Executable()
	if err != nil {
		return err
	}
	guest := exec.Command(program, tenant.Args(tenant.Serve, "-")...)
	guest.Stdin, guest.Stderr, guest.SysProcAttr = strings.NewReader(o.Encode()), log, &syscall.SysProcAttr{Setsid: true}
	stdout, err := guest.StdoutPipe()
	if err == nil {
		err = guest.Start()
	}
	if err != nil {
		return fmt.Errorf("starting the guest: %w", err)
	}
	started, err := bufio.NewReader(stdout).ReadBytes('\n')
	if err != nil {
		ended := guest.Wait()
		words, _ := os.ReadFile(log.Name())
		return fmt.Errorf("the guest didn't come up (%w): %.500s", ended, bytes.TrimSpace(words))
	}
	_, err = os.Stdout.Write(started)
	return err
}

// stop also ends what a guest that was killed has left behind.
func stop(run string) error {
	run, err := filepath.Abs(run)
	if err != nil {
		return err
	}
	for began := time.Now(); ; time.Sleep(stopRetry) {
		left, err := kill(run)
		if err != nil || len(left) == 0 {
			return err
		}
		if time.Since(began) > stopTimeout {
			return fmt.Errorf("process %d of the earlier guest is stuck in the kernel, and doesn't end", left[0])
		}
	}
}

// kill returns the processes that it has signalled. It leaves out what sudo has started, which is
// beyond it and mustn't keep the machine from having a guest again.
func kill(run string) (pids []int, _ error) {
	guest := lockHolder(run)
	found, err := lineage.Kill(func(p lineage.Process) bool { return p.Mark.Family() == family(run) || guest > 0 && p.Parent == guest })
	for _, p := range found {
		if !errors.Is(unix.Kill(p.PID, 0), unix.EPERM) {
			pids = append(pids, p.PID)
		}
	}
	if guest = lockHolder(run); guest > 0 && unix.Kill(guest, unix.SIGKILL) == nil {
		pids = append(pids, guest)
	}
	return pids, err
}

// lock lasts as long as the process.
func lock(run string) error {
	fd, err := unix.Open(filepath.Join(run, lockFile), unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
	if err == nil {
		err = unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	}
	if err != nil {
		return fmt.Errorf("locking %s, which another guest may be using: %w", run, err)
	}
	return nil
}

// lockHolder returns the pid of a run folder's guest, if it has one.
func lockHolder(run string) int {
	f, err := os.Open(filepath.Join(run, lockFile))
	if err != nil {
		return 0
	}
	defer f.Close()
	held := unix.Flock_t{Type: unix.F_WRLCK}
	if unix.FcntlFlock(f.Fd(), unix.F_GETLK, &held) != nil || held.Type == unix.F_UNLCK {
		return 0
	}
	return int(held.Pid)
}
