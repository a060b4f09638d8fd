package bucket

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// How a keeper is started, in its home.
const (
	keeperName = "sandlot-bucket"
	serveArg   = "--serve" // with the descriptors below
	resendArg  = "--resend"
	started    = "started" // all of its output, unless it fails

	deviceFD   = 3
	instanceFD = 5 // the one between, the file system's root, is only held
)

const (
	here = Home(".")

	measureInterval = time.Second
	flushInterval   = 25 * time.Millisecond
	// retryAfter is how long the last uploads rest after a failure. rclone would wait for minutes.
	retryAfter = 2 * time.Second
)

// A keeper, and the mount helper of its rclone, take over before main. The main thread is locked
// then, so it is the one that starts rclone, whose life is tied to that thread's.
func init() {
	var err error
	switch {
	case len(os.Args) == 2 && os.Args[0] == keeperName:
		if err = keep(os.Args[1] == serveArg); err != nil {
			fmt.Print(err)
		}
	case os.Getenv(keeperVariable) != "" && isMountHelper(filepath.Base(os.Args[0])):
		if err = handOverDevice(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	default:
		return
	}
	if err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

type keeper struct {
	Order
	relay  *relay
	bench  *bench
	rclone *rclone
}

func keep(serve bool) error {
	halted, _ := signal.NotifyContext(context.Background(), unix.SIGINT)
	finishing, _ := signal.NotifyContext(halted, unix.SIGTERM)
	k, err := newKeeper()
	if err != nil {
		return err
	}
	if serve {
		device := os.NewFile(deviceFD, "fuse")
		k.rclone, err = k.bench.mount(device)
		device.Close() // so that the file system fails, and doesn't hang, if rclone dies
	} else {
		k.rclone, err = k.bench.resend()
	}
	if err != nil {
		return err
	}
	defer k.endRclone()
	fmt.Print(started)
	os.Stdout.Close()

	if !serve || k.serve(finishing) {
		k.flush(halted)
	}
	return nil
}

func newKeeper() (*keeper, error) {
	name := []byte(keeperName + "\x00")
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0)
	k := &keeper{}
	err := errors.Join(
		unix.CloseRange(deviceFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), // its memory has the keys
		json.NewDecoder(os.Stdin).Decode(&k.Order))
	if err != nil {
		return nil, err
	}
	lock, err := unix.Open(lockFile, unix.O_CREAT|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
	if err == nil {
		err = unix.FcntlFlock(uintptr(lock), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	}
	if err != nil {
		return nil, fmt.Errorf("locking its folder: %w", err)
	}
	_ = os.Remove(stalledFile)
	report("")

	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	k.relay = newRelay(k.Remote, k.ReadOnly, report)
	go (&http.Server{Handler: k.relay, ReadHeaderTimeout: replyTimeout}).Serve(listener) //nolint:errcheck // it ends with the process
	k.bench, err = newBench(k.Order, listener.Addr().String(), k.relay.pass)
	return k, err
}

func report(failure string) { _ = os.WriteFile(failureFile, []byte(failure), 0o600) }

// endRclone kills rclone, or reports why it had ended already.
func (k *keeper) endRclone() {
	ended := k.rclone.hasEnded()
	if k.rclone.kill(); ended || k.rclone.ProcessState.Exited() {
		report(k.rclone.lastWords())
	}
}

// serve lasts while the file system is in use. It returns false if rclone died, which leaves what
// is unsent to the keeper that the server starts next.
func (k *keeper) serve(finishing context.Context) bool {
	ended := make(chan struct{})
	go func() {
		readable(instanceFD, -1)
		close(ended)
	}()
	var measure <-chan time.Time
	if !k.ReadOnly {
		measure = time.Tick(measureInterval)
	}
	for {
		select {
		case <-measure:
			_ = k.rclone.admitWrites(here.Unsent().bytes < k.CacheMB<<20)
		case <-k.rclone.ended:
			return false
		case <-ended:
			return true
		case <-finishing.Done():
			return true
		}
	}
}

// flush returns once nothing is unsent, or the uploads have made no progress for too long.
func (k *keeper) flush(halted context.Context) {
	_ = k.rclone.admitWrites(true) // it may have to fetch the rest of a file that was changed in part
	for began := time.Now(); halted.Err() == nil && here.hasUnsent(); time.Sleep(flushInterval) {
		wrote, restingSince := k.relay.progress()
		if min(time.Since(began), time.Since(wrote)) > k.Patience {
			_ = os.WriteFile(stalledFile, nil, 0o600)
			return
		}
		resting := restingSince.After(k.rclone.began) && time.Since(restingSince) > retryAfter
		if resting || k.rclone.hasEnded() && time.Since(k.rclone.began) > retryAfter {
			k.endRclone()
			if next, err := k.bench.resend(); err == nil {
				k.rclone = next
			}
		}
	}
}
