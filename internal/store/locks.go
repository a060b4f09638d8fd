package store

import (
	"context"
	"errors"
	"time"

	"github.com/sandlot/sandlot/internal/backoff"
	"github.com/sandlot/sandlot/internal/keylock"
)

// lockPoll is how often a lock that another replica holds is tried. That is rare: calls about one
// thing mostly meet on one replica.
const lockPoll = 25 * time.Millisecond

// Locks is a mutex for each key, across all replicas. A replica's are freed when it is expelled.
// On a single server they never reach the database.
type Locks struct {
	db    *DB
	kind  string
	local keylock.Locks
}

// Locks returns the locks of one kind of thing. A process asks for each kind once.
func (db *DB) Locks(kind string) *Locks { return &Locks{db: db, kind: kind + " "} }

// Lock waits for a key.
func (l *Locks) Lock(ctx context.Context, key string) (unlock func(), err error) {
	unlockHere, err := l.local.Lock(ctx, key)
	if err != nil || !l.db.Replicated() {
		return unlockHere, err
	}
	unlock = func() { l.release(key, unlockHere) }
	for ticks := time.Tick(lockPoll); ; {
		holder, err := one(context.WithoutCancel(ctx), l.db.Reader, scalar[int64], `
			INSERT INTO locks (name, replica_id) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET replica_id = locks.replica_id RETURNING replica_id`, l.kind+key, l.db.self.ID)
		if err != nil {
			unlock() // it may have been taken all the same
			if expelled := l.db.Confirm(ctx); errors.Is(expelled, ErrExpelled) {
				err = expelled
			}
			return nil, err
		}
		if holder == l.db.self.ID {
			return unlock, nil
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			unlockHere()
			return nil, ctx.Err()
		}
	}
}

// release calls then once the lock's record is gone. If the database is away, that is after it has returned.
func (l *Locks) release(key string, then func()) {
	try := func() bool {
		_, err := l.db.pool.ExecContext(l.db.life, `DELETE FROM locks WHERE name = $1 AND replica_id = $2`, storable([]any{l.kind + key, l.db.self.ID})...)
		return err == nil
	}
	if try() {
		then()
		return
	}
	go func() {
		defer then()
		for retry := (backoff.Backoff{}); retry.Wait(l.db.life); {
			if try() {
				return
			}
		}
	}()
}

// Held reports whether anybody holds a key, or may.
func (l *Locks) Held(ctx context.Context, key string) bool {
	return l.local.Held(key) || l.HeldElsewhere(ctx, key)
}

// HeldElsewhere reports whether another replica holds a key, or may.
func (l *Locks) HeldElsewhere(ctx context.Context, key string) bool {
	if !l.db.Replicated() {
		return false
	}
	_, err := one(ctx, l.db.Reader, scalar[int64], `SELECT replica_id FROM locks WHERE name = $1 AND replica_id <> $2`, l.kind+key, l.db.self.ID)
	return !IsNotFound(err)
}
