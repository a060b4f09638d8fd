// Package notify wakes goroutines that wait for something to change.
package notify

import (
	"context"
	"sync"
)

// Signal is a condition variable that can be used in a select. The zero value is ready.
//
// Take the channel before looking at the condition, and no change can be missed.
type Signal struct {
	mu sync.Mutex
	ch chan struct{}
}

// Next returns a channel that the next Broadcast closes.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

// Broadcast wakes everyone who waits.
func (s *Signal) Broadcast() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}

// Until calls holds now and after each Broadcast, until it returns true or ctx ends.
func (s *Signal) Until(ctx context.Context, holds func() bool) error {
	for {
		next := s.Next()
		if holds() {
			return nil
		}
		select {
		case <-next:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Keyed is a Signal for each key, without the cost of keeping one. Keys share them, so a waiter
// may be woken for another's change. The zero value is ready.
type Keyed struct {
	signals [256]Signal
}

// For returns the key's Signal.
func (k *Keyed) For(key string) *Signal {
	var sum byte
	for i := range len(key) {
		sum = sum*31 + key[i]
	}
	return &k.signals[sum]
}

// Broadcast wakes those who wait on a key, or with an empty one everybody.
func (k *Keyed) Broadcast(key string) {
	if key != "" {
		k.For(key).Broadcast()
		return
	}
	for i := range k.signals {
		k.signals[i].Broadcast()
	}
}
