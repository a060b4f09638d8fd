package datadir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sandlot/sandlot/internal/platform"
)

const (
	lockName = "server.lock"

	lockPoll = 5 * time.Millisecond
	// handoverTimeout is how long a shared server gets to leave.
	handoverTimeout = 30 * time.Second
	// exitTimeout is how long any other holder is waited for, since it may be on its way out.
	exitTimeout = time.Second
)

// ErrLocked means that another server has the data folder.
var ErrLocked = errors.New("in use by another server")

// Lock is a server's sole claim to a data folder. It ends with the process at the latest.
type Lock struct {
	lock, record *os.File
}

// Lock claims the folder for this process; shared says that the command line started it. A shared
// server gives way to one that isn't: Lock asks it to exit, and waits. Any other holder is an
// ErrLocked that names it.
func (d Dir) Lock(ctx context.Context, shared bool) (*Lock, error) {
	lock, err := os.OpenFile(d.Path(lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if err := d.acquire(ctx, lock, shared); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	record, err := d.publish(shared)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Lock{lock: lock, record: record}, nil
}

func (d Dir) acquire(ctx context.Context, lock *os.File, shared bool) error {
	deadline := time.Now().Add(exitTimeout)
	var asked Holder
	for {
		if locked, err := platform.TryLock(lock); locked || err != nil {
			return err
		}
		holder, known := d.Holder()
		// A client may start another shared server just as the first has left; it is asked in turn.
		if known && holder.Shared && !shared && holder != asked {
			if err := holder.Terminate(); err != nil {
				return fmt.Errorf("data folder %s is %w: %w", d.path, ErrLocked, err)
			}
			asked, deadline = holder, time.Now().Add(handoverTimeout)
		}
		switch {
		case time.Now().Before(deadline):
		case known:
			return fmt.Errorf("data folder %s is %w (%v); stop it, or choose another folder with --data", d.path, ErrLocked, holder)
		default:
			return fmt.Errorf("data folder %s is %w", d.path, ErrLocked)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockPoll):
		}
	}
}

// Release gives the folder up.
func (l *Lock) Release() error {
	return errors.Join(l.record.Close(), l.lock.Close())
}
