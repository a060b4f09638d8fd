package sandbox

import (
	"context"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

const reasonLease = "nobody held its lease"

// adoptionGrace is the time that a lease's holder gets to find a new server.
const adoptionGrace = 10 * time.Second

// lease purges a sandbox whose holders have all gone. Its fields are guarded by Service.mu.
type lease struct {
	term    time.Duration
	holders int
	due     time.Time // meaningful while there is no holder
	timer   *time.Timer
	expired bool
	ended   chan struct{}
}

// HoldLease keeps a leased sandbox until release is called. ended is closed if it is deleted anyway.
func (s *Service) HoldLease(ctx context.Context, ref string) (release func(), ended <-chan struct{}, err error) {
	sb, err := s.Find(ctx, ref)
	if err != nil {
		return nil, nil, err
	}
	if release, ended = s.hold(sb.ID); ended == nil {
		return nil, nil, api.Errorf(api.CodeConflict, "sandbox %s has no lease; one is asked for with lifecycle.lease_ms", sb.ID)
	}
	return release, ended, nil
}

// hold is HoldLease without an actor. ended is nil if there is no lease.
func (s *Service) hold(id string) (release func(), ended <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.leases[id]
	if l == nil || l.expired {
		return func() {}, nil
	}
	l.holders++
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		l.holders--
		l.renew(l.term)
	}), l.ended
}

func (l *lease) renew(term time.Duration) {
	l.due = time.Now().Add(term)
	l.timer.Reset(term)
}

// beginLeaseLocked starts the first term of a sandbox that asked for a lease.
func (s *Service) beginLeaseLocked(sb store.Sandbox, adopted bool) {
	term := time.Duration(sb.Settings.Lifecycle.LeaseMS) * time.Millisecond
	if term == 0 || s.leases[sb.ID] != nil || sb.Deleted() || sb.Intent.Deletes() {
		return
	}
	l := &lease{term: term, ended: make(chan struct{})}
	l.timer = time.AfterFunc(term, func() { s.expire(sb.ID, l) })
	if l.renew(term); adopted {
		l.renew(term + adoptionGrace)
	}
	s.leases[sb.ID] = l
}

func (s *Service) expire(id string, l *lease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.holders > 0 || time.Now().Before(l.due) || s.leases[id] != l || s.ctx.Err() != nil {
		return
	}
	l.expired = true
	s.working.Go(func() {
		switch _, _, err := s.drive(s.ctx, id, time.Now(), s.remove(store.IntentPurge, reasonLease)); {
		case api.CodeOf(err) == api.CodeNotFound:
			s.dropLease(id)
		case err != nil:
			s.opts.Log.Warn("an expired sandbox needs another attempt", "sandbox", id, "error", err)
			l.timer.Reset(time.Second)
		}
	})
}

func (s *Service) dropLease(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.leases[id]; l != nil {
		l.timer.Stop()
		close(l.ended)
		delete(s.leases, id)
	}
}
