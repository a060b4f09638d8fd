// Package webhook posts events to their subscribers, at least once.
//
// One goroutine follows the event log by a stored cursor, and records a delivery for each webhook
// that wants an event. Each webhook with a pending delivery has a courier of its own, which makes
// one attempt at a time. All progress is in the store, so a restart only has to set them going.
package webhook

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/backoff"
	"github.com/sandlot/sandlot/internal/event"
	"github.com/sandlot/sandlot/internal/netclass"
	"github.com/sandlot/sandlot/internal/notify"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/store"
)

// batch bounds the rows of one transaction, and so how long it keeps other writes waiting.
const batch = 200

const secretPrefix = "whsec_"

// Service manages webhooks, and delivers to them.
type Service struct {
	// AwaitTurn, if set before Start, returns nil once this is the one replica that delivers.
	AwaitTurn  func(context.Context) error
	delivering atomic.Bool

	db      *store.DB
	log     *slog.Logger
	key     *seal.Key
	guard   guard
	client  *http.Client
	created notify.Signal

	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	working sync.WaitGroup

	mu       sync.Mutex
	couriers map[string]*courier // by webhook
}

// New returns the service. It reaches public addresses, and those in open.
func New(db *store.DB, open []netclass.Range, log *slog.Logger) *Service {
	s := &Service{db: db, log: log, guard: guard{open: open}, couriers: map[string]*courier{}}
	s.client = newClient(&s.guard)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	db.Hear(newsWebhook, s.follow)
	return s
}

// UseKey gives the service the key for its signing secrets, and seals those that an earlier version
// stored as they were. It must precede Start.
func (s *Service) UseKey(ctx context.Context, key *seal.Key) error {
	s.key = key
	return s.db.Write(ctx, func(tx *store.Tx) error {
		plain, err := tx.WebhooksWithSecretLike(ctx, secretPrefix+"%")
		for _, w := range plain {
			err = cmp.Or(err, tx.SetWebhookSecret(ctx, w.ID, key.Seal(w.Secret, place(w.ID))))
		}
		return err
	})
}

func place(id string) string { return "webhook " + id }

// Start begins delivering, never to the server's own listeners. It must precede every call but Close.
func (s *Service) Start(listeners ...netip.AddrPort) {
	s.guard.listeners = listeners
	s.working.Go(func() {
		if s.AwaitTurn == nil || s.AwaitTurn(s.ctx) == nil {
			s.delivering.Store(true)
			s.fanOut()
		}
	})
}

const newsWebhook store.News = "webhook" // by id, after it was made or deleted, or given a delivery to retry

// follow takes up what another replica has done to a webhook, or with no id to any.
func (s *Service) follow(_ context.Context, id string) {
	s.created.Broadcast()
	if id == "" {
		s.persist(s.ctx, s.resume)
	} else if _, err := s.db.Webhook(s.ctx, id); store.IsNotFound(err) {
		s.dismiss(id)
	} else {
		s.dispatch(id)
	}
}

// Close stops delivering. An attempt that it cuts short is made again after the next Start.
func (s *Service) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.working.Wait()
	s.client.CloseIdleConnections()
}

// Create adds a webhook with the given id. Its secret can't be had again.
func (s *Service) Create(ctx context.Context, id string, req api.WebhookRequest) (api.Webhook, error) {
	actor, err := auth.Principal(ctx, "use webhooks")
	if err != nil {
		return api.Webhook{}, err
	}
	types, err := event.Types("types", req.Types)
	if err := cmp.Or(err, s.guard.checkURL(req.URL)); err != nil {
		return api.Webhook{}, err
	}
	w := api.Webhook{ID: id, URL: req.URL, Types: types, Workspace: actor.Workspace, Owner: actor.ID, CreatedAt: store.Now(), Secret: newSecret()}
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		if _, err := tx.Webhook(ctx, id); !store.IsNotFound(err) {
			return cmp.Or(err, api.Errorf(api.CodeExists, "this request already made webhook %s, whose secret is shown only once", id))
		}
		if n, err := tx.CountWebhooks(ctx, actor.Own()); err != nil || n >= api.MaxWebhooks {
			return cmp.Or(err, api.Errorf(api.CodeExhausted, "you have %d webhooks, which is the limit; delete one first", n))
		}
		stored := w
		stored.Secret = s.key.Seal(w.Secret, place(id))
		tx.Announce(newsWebhook, id)
		return tx.AddWebhook(ctx, stored)
	})
	s.created.Broadcast()
	return w, err
}

func newSecret() string {
	var key [32]byte
	rand.Read(key[:])
	return secretPrefix + base64.StdEncoding.EncodeToString(key[:])
}

// Get returns a webhook within the actor's reach, without its secret.
func (s *Service) Get(ctx context.Context, id string) (api.Webhook, error) {
	actor, err := auth.Principal(ctx, "use webhooks")
	if err != nil {
		return api.Webhook{}, err
	}
	w, err := s.db.Webhook(ctx, id)
	if store.IsNotFound(err) || err == nil && !actor.Reach().Covers(w.Workspace, w.Owner) {
		return api.Webhook{}, api.Errorf(api.CodeNotFound, "there is no webhook %.80q", id)
	}
	return w, err
}

// List lists the webhooks within the actor's reach, without their secrets.
func (s *Service) List(ctx context.Context, p api.Paging) (api.Page[api.Webhook], error) {
	actor, err := auth.Principal(ctx, "use webhooks")
	if err != nil {
		return api.Page[api.Webhook]{}, err
	}
	return s.db.Webhooks(ctx, actor.Reach(), p)
}

// Delete removes a webhook with its history, and cuts short any attempt that is under way.
func (s *Service) Delete(ctx context.Context, id string) error {
	if _, err := s.Get(ctx, id); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	for deleted := int64(batch); deleted == batch; {
		err := s.db.Write(ctx, func(tx *store.Tx) (err error) {
			deleted, err = tx.DeleteDeliveries(ctx, id, batch)
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := s.db.WriteSynced(ctx, func(tx *store.Tx) error { return tx.DeleteWebhook(ctx, id) }); err != nil {
		return err
	}
	s.dismiss(id)
	s.db.Announce(ctx, newsWebhook, id)
	return nil
}

// persist repeats a use of the store until it works, and returns false if ctx ends first.
func (s *Service) persist(ctx context.Context, use func() error) bool {
	for pause := (backoff.Backoff{}); ; pause.Wait(ctx) {
		err := use()
		if err == nil || ctx.Err() != nil {
			return ctx.Err() == nil
		}
		s.log.Warn("webhooks are waiting for the store", "error", err)
	}
}
