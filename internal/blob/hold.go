package blob

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"
)

// A backup asks servers to spare objects with a notice in the store itself, which they all read.
const (
	notices = ".holds"
	spares  = ".spared"

	holdLifetime = 5 * time.Minute // unless it is renewed; far more than clocks differ
)

// ErrHoldLapsed means that a hold wasn't renewed in time, so that objects may have been lost to it.
var ErrHoldLapsed = errors.New("the blob store couldn't be reached for too long")

type notice struct {
	Expires time.Time `json:"expires"`
	Moment  time.Time `json:"moment,omitzero"` // by the store's clock; later objects aren't needed
}

func (n notice) needs(o Object) bool { return n.Moment.IsZero() || !o.Modified.After(n.Moment) }

// Hold keeps the objects of one moment readable while Guarded stores go on deleting them.
type Hold struct {
	store    Store
	id       string
	stop     context.CancelFunc
	renewing sync.WaitGroup

	mu     sync.Mutex
	notice notice
}

// NewHold begins a hold, which must be released. Every object is spared until Mark is called.
func NewHold(ctx context.Context, s Store) (*Hold, error) {
	h := &Hold{store: s, id: rand.Text()}
	if err := h.renew(ctx); err != nil {
		return nil, err
	}
	ctx, h.stop = context.WithCancel(ctx)
	h.renewing.Go(func() {
		for ticks := time.Tick(holdLifetime / 10); ; {
			select {
			case <-ticks:
				_ = h.renew(ctx) // Visit fails if they all do
			case <-ctx.Done():
				return
			}
		}
	})
	return h, nil
}

func (h *Hold) renew(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	next := h.notice
	if !next.Expires.IsZero() && time.Until(next.Expires) < holdLifetime/2 {
		return ErrHoldLapsed
	}
	next.Expires = time.Now().Add(holdLifetime).Round(0) // by the wall clock, which runs while the machine sleeps
	text, _ := json.Marshal(next)
	err := h.store.Write(ctx, notices+"/"+h.id, strings.NewReader(string(text)))
	if err == nil {
		h.notice = next
	}
	return err
}

// Mark says that the moment has passed: what is stored from now on needn't be spared.
func (h *Hold) Mark(ctx context.Context) error {
	if err := h.renew(ctx); err != nil {
		return err
	}
	for o, err := range h.store.List(ctx, notices) {
		if err != nil {
			return err
		}
		if path.Base(o.Key) == h.id {
			h.mu.Lock()
			h.notice.Moment = o.Modified.Add(2 * time.Second) // a bucket's machines don't agree exactly
			h.mu.Unlock()
		}
	}
	return h.renew(ctx)
}

// Visit passes on each object that was there at the moment, once, and perhaps some later ones.
func (h *Hold) Visit(ctx context.Context, visit func(key string, content io.Reader) error) error {
	visited := map[string]bool{}
	for _, folder := range []string{"", spares + "/" + h.id + "/"} { // in this order, as an object is spared before it goes
		var keys []string // all first, since some services lose their place in a list that shrinks
		for o, err := range h.store.List(ctx, strings.TrimSuffix(folder, "/")) {
			if err != nil {
				return err
			}
			if key := strings.TrimPrefix(o.Key, folder); !IsInternal(key) && !visited[key] {
				keys = append(keys, key)
			}
		}
		for _, key := range keys {
			content, err := h.open(ctx, key)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return err
			}
			visited[key] = true
			if err := errors.Join(visit(key, content), content.Close()); err != nil {
				return err
			}
		}
	}
	return h.renew(ctx)
}

func (h *Hold) open(ctx context.Context, key string) (io.ReadCloser, error) {
	content, err := h.store.Open(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return h.store.Open(ctx, spares+"/"+h.id+"/"+key)
	}
	return content, err
}

// Release ends the hold. What it fails to remove, Guarded.Tidy will.
func (h *Hold) Release(ctx context.Context) {
	h.stop()
	h.renewing.Wait()
	ctx = context.WithoutCancel(ctx)
	_ = h.store.Delete(ctx, notices+"/"+h.id)
	_ = h.store.Delete(ctx, spares+"/"+h.id)
}

// IsInternal reports whether a key is bookkeeping of one store's, which no copy of it needs.
func IsInternal(key string) bool { return strings.HasPrefix(key, ".") }
