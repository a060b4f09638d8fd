package cgroup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Reclaim has the kernel take back all that it can of the work's memory: cached files, and whatever
// may be swapped out. It does nothing without the memory controller, or on v2 before Linux 5.19.
func (g Group) Reclaim(ctx context.Context) error {
	name, amount := "memory.reclaim", "1P"
	switch g.host.Version(Memory) {
	case 0:
		return nil
	case 1:
		name, amount = "memory.force_empty", "0"
	}
	file, err := os.OpenFile(filepath.Join(g.dir(Memory), name), os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()

	// The kernel goes on for as long as it finds pages, which is for ever once the work runs again.
	// Only a signal to this thread ends the write, and Go ignores a SIGURG that it didn't expect.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	thread := unix.Gettid()
	var over atomic.Bool
	defer over.Store(true)
	defer context.AfterFunc(ctx, func() {
		for ; !over.Load(); time.Sleep(10 * time.Millisecond) { // the first may come just before the write
			_ = unix.Tgkill(os.Getpid(), thread, unix.SIGURG)
		}
	})()
	for err = unix.EINTR; errors.Is(err, unix.EINTR) && ctx.Err() == nil; {
		_, err = unix.Write(int(file.Fd()), []byte(amount))
	}
	if errors.Is(err, unix.EAGAIN) || ctx.Err() != nil { // the first says that there was less than that
		return nil
	}
	return err
}
