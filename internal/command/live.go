package command

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sandlot/sandlot/internal/notify"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// live is what this server knows of an unsettled command, so that nobody has to poll the store.
type live struct {
	command store.Command // as it was when the server met it
	changed notify.Signal // after new output, and any change of state

	// handingOff keeps a command from becoming a task while it settles, since a task's end is synced.
	handingOff sync.Mutex

	errand atomic.Bool // another replica recorded it, and has its caller

	mu        sync.Mutex
	state     status
	followers map[*follower]struct{}
	advanced  notify.Signal // after a follower has moved on or left
}

// status only ever gains facts. All but the first two are stored before they show here.
type status struct {
	started bool
	pid     int
	task    bool
	stop    bool
	settled bool
	exit    *wire.Exit // once it is settled, unless its end was never seen
}

func newLive(c store.Command) *live {
	l := &live{command: c, followers: map[*follower]struct{}{}}
	l.state.learn(c)
	return l
}

// learn adds what a record says, short of its end.
func (st *status) learn(c store.Command) {
	st.task, st.stop = st.task || c.Task, st.stop || c.StopRequested
	if c.PID != 0 {
		st.started, st.pid = true, c.PID
	}
}

// status treats a nil command as settled, which is why there is none.
func (l *live) status() status {
	if l == nil {
		return status{settled: true}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

func (l *live) update(change func(*status)) {
	l.mu.Lock()
	change(&l.state)
	l.mu.Unlock()
	l.changed.Broadcast()
}

// await waits until holds or the command is settled.
func (l *live) await(ctx context.Context, holds func(status) bool) error {
	if l == nil {
		return nil
	}
	return l.changed.Until(ctx, func() bool {
		st := l.status()
		return st.settled || holds(st)
	})
}

func started(st status) bool { return st.started }
func never(status) bool      { return false }
