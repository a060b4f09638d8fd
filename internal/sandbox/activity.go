package sandbox

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/internal/store"
)

// uses is the calls to a sandbox's guest, which keep it from being idle. Those that only read
// leave no trace in the store. Its fields are guarded by Service.mu.
type uses struct {
	open    int
	last    time.Time
	closing bool // a transaction is deciding whether the sandbox is idle
}

func (s *Service) usesLocked(id string) *uses {
	if s.uses[id] == nil {
		s.uses[id] = &uses{}
	}
	return s.uses[id]
}

// beginUseHere counts a call until ctx ends. If the sandbox is being put to sleep at this moment, it
// first waits for that to be written, so that the record which the caller reads next says so.
func (s *Service) beginUseHere(ctx context.Context, id string) error {
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		u := s.usesLocked(id)
		u.open, u.last = u.open-1, time.Now()
		s.pruneUsesLocked(id)
	})
	s.mu.Lock()
	s.usesLocked(id).open++
	s.mu.Unlock()
	return s.changed.For(id).Until(ctx, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.uses[id] == nil || !s.uses[id].closing
	})
}

// closeDoor holds new calls back until the transaction is over.
func (s *Service) closeDoor(tx *store.Tx, id string) {
	set := func(closing bool) {
		s.mu.Lock()
		s.usesLocked(id).closing = closing
		s.mu.Unlock()
		s.changed.For(id).Broadcast()
	}
	set(true)
	tx.Finally(func(bool) { set(false) })
}

func (s *Service) lastUse(id string) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch u := s.uses[id]; {
	case u == nil:
		return time.Time{}
	case u.open != 0:
		return time.Now()
	default:
		return u.last
	}
}

// pruneUsesLocked forgets a sandbox that has neither a call nor an instance.
func (s *Service) pruneUsesLocked(id string) {
	if u := s.uses[id]; u != nil && u.open == 0 && s.machines[id] == nil {
		delete(s.uses, id)
	}
}
