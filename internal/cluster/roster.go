package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/sandlot/sandlot/internal/store"
)

const (
	beatInterval      = 500 * time.Millisecond
	reconnectInterval = 100 * time.Millisecond
	// suspectAfter is the silence after which an address that refuses connections proves a death.
	suspectAfter = 3 * beatInterval / 2
)

var errGone = errors.New("the replica has gone")

// watch is what this server has seen of another. Its fields are guarded by Node.mu.
type watch struct {
	since   time.Time // when it was first heard of
	beats   int64
	silence time.Duration // only that during which this server could have heard it
	judging bool

	life context.Context // ends when it has gone
	end  context.CancelCauseFunc
}

// attend beats and listens until the node leaves or is expelled, through any loss of the connection.
func (n *Node) attend(presence *store.Presence) {
	for {
		err := n.keepBeating(presence)
		presence.Close()
		if errors.Is(err, store.ErrExpelled) {
			close(n.expelled)
			return
		}
		if n.life.Err() == nil {
			n.opts.Log.Warn("the connection to the database was lost", "error", err)
		}
		if presence = n.reconnect(); presence == nil {
			return
		}
		n.opts.Log.Info("the database is back")
	}
}

// reconnect returns nil if the node leaves first. It gives every other replica a new term to do the same.
func (n *Node) reconnect() *store.Presence {
	for ticks := time.Tick(reconnectInterval); ; {
		select {
		case <-ticks:
		case <-n.life.Done():
			return nil
		}
		ctx, cancel := context.WithTimeout(n.life, n.opts.Term)
		presence, err := n.db.Attend(ctx)
		cancel()
		if err == nil {
			n.mu.Lock()
			defer n.mu.Unlock()
			for _, w := range n.watched {
				w.silence = 0
			}
			return presence
		}
	}
}

func (n *Node) keepBeating(presence *store.Presence) error {
	for last := time.Now(); n.life.Err() == nil; {
		asked := time.Now()
		ctx, cancel := context.WithTimeout(n.life, n.opts.Term)
		roster, err := presence.Beat(ctx)
		cancel()
		if err != nil {
			return err
		}
		n.observe(roster, asked, min(asked.Sub(last), 2*beatInterval)) // more would be a stall of our own
		last = asked
		ctx, cancel = context.WithTimeout(n.life, beatInterval)
		err = presence.Listen(ctx)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

// observe takes in a roster that was asked for at some time, and some time after the last.
func (n *Node) observe(roster []store.Replica, asked time.Time, elapsed time.Duration) {
	defer n.changed.Broadcast()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.roster = roster
	for id, w := range n.watched {
		if _, there := find(roster, id); !there && w.since.Before(asked) {
			w.end(errGone)
			delete(n.watched, id)
		}
	}
	for _, other := range roster {
		if other.ID == n.self.ID {
			continue
		}
		w := n.watchLocked(other)
		if w.silence += elapsed; w.beats != other.Beats {
			w.beats, w.silence = other.Beats, 0
		}
		if silence := w.silence; silence >= suspectAfter && !w.judging {
			w.judging = true
			n.working.Go(func() { n.judge(other, w, silence) })
		}
	}
}

func (n *Node) watchLocked(other store.Replica) *watch {
	if n.watched[other.ID] == nil {
		w := &watch{since: time.Now(), beats: -1}
		w.life, w.end = context.WithCancelCause(n.life)
		n.watched[other.ID] = w
	}
	return n.watched[other.ID]
}

// tie returns a context that also ends when a replica has gone, which a stalled one wouldn't show.
func (n *Node) tie(ctx context.Context, other store.Replica) (context.Context, context.CancelFunc) {
	n.mu.Lock()
	w := n.watchLocked(other)
	n.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	untie := context.AfterFunc(w.life, func() { cancel(errGone) })
	return ctx, func() {
		untie()
		cancel(nil)
	}
}

func (n *Node) judge(other store.Replica, w *watch, silence time.Duration) {
	if n.isDead(n.life, other, silence) {
		if _, err := n.expel(n.life, other); err != nil && n.life.Err() == nil {
			n.opts.Log.Warn("expelling a replica needs another attempt", "replica", other.ID, "error", err)
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	w.judging = false
}

// isDead reports whether a replica has been silent for its term, or for a moment with nobody at its address.
func (n *Node) isDead(ctx context.Context, other store.Replica, silence time.Duration) bool {
	if silence >= other.Term() {
		return true
	}
	return silence >= suspectAfter && other.Address != "" && n.isVacant(ctx, other)
}

func (n *Node) expel(ctx context.Context, other store.Replica) (expelled bool, err error) {
	if expelled, err = n.db.Expel(ctx, other); expelled {
		n.opts.Log.Info("a replica has ended without leaving, and its leases are free", "replica", other.ID, "address", other.Address)
		n.unmark(ctx, other)
	}
	return expelled, err
}
