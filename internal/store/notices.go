package store

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
)

// News is a kind of change that other replicas must hear of, since they wait for it or keep a copy.
type News string

// The store's own news. Services add theirs.
const (
	NewsReplicas News = "replicas" // one has gone
	NewsEvents   News = "events"
	NewsCommand  News = "command" // by id: its record or its log

	newsDeadlines News = "deadlines"
	newsDelivery  News = "delivery" // by workspace
)

// maxPayload is PostgreSQL's limit for a notification.
const maxPayload = 7999

type notice struct {
	News News   `json:"t"`
	Key  string `json:"k,omitempty"`
}

// bulletin is the notices of one transaction. Without any, it says that anything may have changed.
type bulletin struct {
	From    int64    `json:"from"`
	Notices []notice `json:"notices,omitempty"`
}

// Announce has the other replicas hear of a change, if the transaction commits.
func (tx *Tx) Announce(news News, key string) {
	if n := (notice{news, key}); tx.company && !slices.Contains(tx.notices, n) {
		tx.notices = append(tx.notices, n)
	}
}

// Announce is Tx.Announce for a change that has been committed. If it fails, so has the
// connection to the database, and the others learn of the change when they next look.
func (db *DB) Announce(ctx context.Context, news News, key string) {
	if db.Replicated() {
		_, _ = db.pool.ExecContext(context.WithoutCancel(ctx), notifyQuery, db.channel, db.payload(notice{news, key}))
	}
}

const notifyQuery = `SELECT pg_notify($1, $2)`

func (tx *Tx) publish() error {
	if len(tx.notices) == 0 {
		return nil
	}
	return tx.exec(context.Background(), notifyQuery, tx.db.channel, tx.db.payload(tx.notices...))
}

func (db *DB) payload(notices ...notice) string {
	text, _ := json.Marshal(bulletin{db.self.ID, notices}) // which has nothing that can fail
	if len(text) > maxPayload {
		return db.payload()
	}
	return string(text)
}

// Hear has fn called for what other replicas announce of one kind, one call at a time. An empty key
// stands for all, as after a loss of the connection. Notices that pile up are merged, so fn looks at
// the records, and not at how often it is called. Its context ends when db is closed.
func (db *DB) Hear(news News, fn func(ctx context.Context, key string)) {
	db.hearers.mu.Lock()
	defer db.hearers.mu.Unlock()
	db.hearers.all = append(db.hearers.all, &hearer{news: news, fn: fn})
}

// BeginHearing ends the silence in which a server sets its services up. They first hear of everything.
func (db *DB) BeginHearing() {
	db.hearers.mu.Lock()
	db.hearers.begun = db.self.ID != 0
	db.hearers.mu.Unlock()
	db.deliver()
}

type hearers struct {
	mu    sync.Mutex // guards each one's pending too
	begun bool
	all   []*hearer
}

type hearer struct {
	news    News
	fn      func(context.Context, string)
	pending map[string]struct{} // nil unless a goroutine is working through it
}

// deliver passes notices on without waiting for anybody. With none, everybody hears of everything.
func (db *DB) deliver(notices ...notice) {
	db.hearers.mu.Lock()
	defer db.hearers.mu.Unlock()
	if !db.hearers.begun {
		return
	}
	for _, h := range db.hearers.all {
		if len(notices) == 0 {
			db.tell(h, "")
		}
		for _, n := range notices {
			if n.News == h.news {
				db.tell(h, n.Key)
			}
		}
	}
}

func (db *DB) tell(h *hearer, key string) {
	if h.pending == nil {
		h.pending = map[string]struct{}{}
		go func() {
			for keys := db.takePending(h); len(keys) > 0; keys = db.takePending(h) {
				for key := range keys {
					h.fn(db.life, key)
				}
			}
		}()
	}
	h.pending[key] = struct{}{}
}

func (db *DB) takePending(h *hearer) map[string]struct{} {
	db.hearers.mu.Lock()
	defer db.hearers.mu.Unlock()
	keys := h.pending
	if h.pending = nil; len(keys) > 0 {
		h.pending = map[string]struct{}{}
	}
	return keys
}

// signal fires one of the DB's signals here once the transaction is over, and on the other
// replicas if it commits. After a rollback that only wakes somebody in vain.
func (tx *Tx) signal(news News, key string) {
	tx.Announce(news, key)
	tx.Finally(func(bool) { tx.db.fire(news, key) })
}

func (db *DB) fire(news News, key string) {
	switch news {
	case NewsEvents:
		db.EventAdded.Broadcast()
	case newsDeadlines:
		db.DeadlineSet.Broadcast()
	case newsDelivery:
		db.DeliveryChanged.Broadcast(key)
	}
}

func (db *DB) hearSignals() {
	for _, news := range []News{NewsEvents, newsDeadlines, newsDelivery} {
		db.Hear(news, func(_ context.Context, key string) { db.fire(news, key) })
	}
}
