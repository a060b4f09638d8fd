package serve

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sandlot/sandlot/internal/lineage"
	"github.com/sandlot/sandlot/internal/tenant"
)

const (
	logFile = "guest.log"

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

// stop needs no pid, so it also ends what a guest that was killed has left behind.
func stop(run string) error {
	run, err := filepath.Abs(run)
	if err != nil {
		return err
	}
	for began := time.Now(); ; time.Sleep(stopRetry) {
		found, err := lineage.Kill(func(p lineage.Process) bool { return p.Mark.Family() == family(run) })
		// What sudo has started is beyond us, and mustn't keep the machine from having a guest again.
		found = slices.DeleteFunc(found, func(p lineage.Process) bool { return errors.Is(syscall.Kill(p.PID, 0), syscall.EPERM) })
		if err != nil || len(found) == 0 {
			return err
		}
		if time.Since(began) > stopTimeout {
			return fmt.Errorf("process %d of the earlier guest is stuck in the kernel, and doesn't end", found[0].PID)
		}
	}
}
