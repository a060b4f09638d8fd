package webhook

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/internal/store"
)

// courier is the goroutine that works through one webhook's pending deliveries, and then leaves.
// Couriers share no queue and no slots, so a receiver can hold up only its own.
type courier struct {
	webhook string
	news    chan struct{} // holds a token if the backlog may have changed; filled under Service.mu
	cancel  context.CancelFunc
}

// dispatch has the webhook's courier look at its backlog again, starting one if need be.
func (s *Service) dispatch(webhook string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.couriers[webhook]; c != nil {
		select {
		case c.news <- struct{}{}:
		default:
		}
	} else if s.ctx.Err() == nil && s.delivering.Load() {
		ctx, cancel := context.WithCancel(s.ctx)
		c = &courier{webhook: webhook, news: make(chan struct{}, 1), cancel: cancel}
		s.couriers[webhook] = c
		s.working.Go(func() { s.carry(ctx, c) })
	}
}

// dismiss ends the courier of a webhook that has been deleted.
func (s *Service) dismiss(webhook string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.couriers[webhook]; c != nil {
		c.cancel()
		delete(s.couriers, webhook)
	}
}

// retire lets a courier that found no work leave, unless some has come since it looked.
func (s *Service) retire(c *courier) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-c.news:
		return false
	default:
		if s.couriers[c.webhook] == c {
			delete(s.couriers, c.webhook)
		}
		return true
	}
}

func (s *Service) carry(ctx context.Context, c *courier) {
	defer c.cancel()
	var idle bool
	step := func() error {
		err := s.step(ctx, c)
		if idle = store.IsNotFound(err); idle {
			return nil
		}
		return err
	}
	for s.persist(ctx, step) {
		if idle && s.retire(c) {
			return
		}
	}
}

// step makes the next attempt if it is due, and otherwise waits for that or for news. It returns
// store.ErrNotFound when nothing is pending.
func (s *Service) step(ctx context.Context, c *courier) error {
	d, err := s.db.NextDelivery(ctx, c.webhook)
	if err != nil {
		return err
	}
	if wait := time.Until(d.DueAt); wait > 0 {
		select {
		case <-time.After(wait):
		case <-c.news:
		case <-ctx.Done():
		}
		return nil
	}
	return ignoreGone(s.attempt(ctx, d))
}

func (s *Service) attempt(ctx context.Context, d store.Delivery) error {
	w, err := s.db.WebhookWithSecret(ctx, d.Webhook)
	if err != nil {
		return err
	}
	e, err := s.db.Event(ctx, d.Event)
	if err != nil {
		return err
	}
	attempt := s.send(ctx, w, e)
	s.persist(ctx, func() error { // rather than have the receiver pay for a failure of the store
		_, err := s.change(ctx, d.Webhook, d.Event, func(d *store.Delivery) error {
			conclude(d, attempt, store.Now())
			return nil
		})
		return ignoreGone(err)
	})
	return nil
}

// ignoreGone forgives a delivery for vanishing, with its webhook or its event, during an attempt.
func ignoreGone(err error) error {
	if store.IsNotFound(err) {
		return nil
	}
	return err
}
