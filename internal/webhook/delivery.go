package webhook

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	firstDelay   = time.Second
	longestDelay = time.Hour
	patience     = 24 * time.Hour
	keptAttempts = 50 // more than one round of retries makes
)

// begin starts a delivery's round of attempts, with the first due now.
func begin(d *store.Delivery, now time.Time) {
	d.State, d.DueAt, d.ExpiresAt, d.Failures = api.DeliveryPending, now, now.Add(patience), 0
}

// conclude adds an attempt that ended now to a delivery's history, and plans the next if one is needed.
func conclude(d *store.Delivery, attempt api.WebhookAttempt, now time.Time) {
	d.Attempts = append(d.Attempts[max(0, len(d.Attempts)+1-keptAttempts):], attempt)
	switch next := now.Add(delay(d.Failures)); {
	case attempt.Error == "":
		d.State, d.DueAt = api.DeliveryDelivered, time.Time{}
	case next.After(d.ExpiresAt):
		d.State, d.DueAt = api.DeliveryFailed, time.Time{}
	default:
		d.DueAt, d.Failures = next, d.Failures+1
	}
}

// delay is the pause after a failure that had so many before it.
func delay(earlier int) time.Duration {
	const doublings = 16 // enough to pass longestDelay, and too few to overflow
	return min(firstDelay<<min(earlier, doublings), longestDelay)
}

// Deliveries lists a webhook's history, newest first, or with a state only that part of it.
func (s *Service) Deliveries(ctx context.Context, id string, state api.DeliveryState, p api.Paging) (page api.Page[api.WebhookDelivery], err error) {
	_, err = s.Get(ctx, id)
	if err := cmp.Or(err, check.OneOf("state", state, api.DeliveryPending, api.DeliveryDelivered, api.DeliveryFailed)); err != nil {
		return page, err
	}
	records, err := s.db.Deliveries(ctx, id, state, p)
	for _, d := range records.Items {
		page.Items = append(page.Items, view(d))
	}
	page.NextCursor = records.NextCursor
	return page, err
}

// Retry begins a new round of attempts, at once, for a delivery that has failed or is pending.
func (s *Service) Retry(ctx context.Context, id, eventID string) (api.WebhookDelivery, error) {
	if _, err := s.Get(ctx, id); err != nil {
		return api.WebhookDelivery{}, err
	}
	event, _ := strconv.ParseInt(eventID, 10, 64) // what isn't a number finds nothing
	d, err := s.change(ctx, id, event, func(d *store.Delivery) error {
		if d.State == api.DeliveryDelivered {
			return api.Errorf(api.CodeConflict, "event %d has already been delivered", event)
		}
		begin(d, store.Now())
		return nil
	})
	if store.IsNotFound(err) {
		err = api.Errorf(api.CodeNotFound, "webhook %s has no delivery of an event %.80q", id, eventID)
	}
	if err != nil {
		return api.WebhookDelivery{}, err
	}
	s.dispatch(id)
	s.db.Announce(ctx, newsWebhook, id)
	return view(d), nil
}

// change edits a delivery as it stands in one transaction, so that a retry and an attempt can't undo each other.
func (s *Service) change(ctx context.Context, webhook string, event int64, edit func(*store.Delivery) error) (d store.Delivery, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		if d, err = tx.Delivery(ctx, webhook, event); err != nil {
			return err
		}
		if err := edit(&d); err != nil {
			return err
		}
		return tx.UpdateDelivery(ctx, d)
	})
	return d, err
}

func view(d store.Delivery) api.WebhookDelivery {
	return api.WebhookDelivery{
		EventID: strconv.FormatInt(d.Event, 10), Type: d.Type, State: d.State, NextAttemptAt: d.DueAt,
		Attempts: append([]api.WebhookAttempt{}, d.Attempts...),
	}
}
