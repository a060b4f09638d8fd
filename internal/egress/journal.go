package egress

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/netrule"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	flushDelay = time.Second
	sweepBatch = 1000
)

// journal records decisions in batches, off the path of their connections. A kill of the server
// loses those of the last flushDelay.
type journal struct {
	sweptTo time.Time // sandboxes that were deleted earlier have no decisions left; only Sweep uses it

	db  *store.DB
	log *slog.Logger

	flushing sync.Mutex // held while decisions are being written

	mu      sync.Mutex // guards the rest
	pending map[shelf][]api.NetworkDecision
	closed  bool
}

// Each verdict has its own shelf, so that a flood of allowed connections pushes no refusal out.
type shelf struct {
	sandbox string
	verdict api.NetworkVerdict
}

func (j *journal) add(sandbox string, t netrule.Target, verdict api.NetworkVerdict, by netrule.Verdict) {
	d := api.NetworkDecision{
		ID: ident.New(), Time: store.Now(), Host: t.Host(), Port: int(t.Port), Verdict: verdict, Level: by.Level, Rule: by.Rule, Reason: by.Why,
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return
	}
	if j.pending == nil {
		j.pending = map[shelf][]api.NetworkDecision{}
		time.AfterFunc(flushDelay, j.flush)
	}
	key := shelf{sandbox, verdict}
	if j.pending[key] = append(j.pending[key], d); len(j.pending[key]) > api.MaxNetworkDecisions {
		j.pending[key] = j.pending[key][1:]
	}
}

// flush returns once every decision that was added before it has been stored, or its loss logged.
func (j *journal) flush() {
	j.flushing.Lock()
	defer j.flushing.Unlock()
	j.mu.Lock()
	pending := j.pending
	j.pending = nil
	j.mu.Unlock()
	ctx := context.Background()
	for key, decisions := range pending {
		err := j.db.Write(ctx, func(tx *store.Tx) error {
			return tx.AddNetworkDecisions(ctx, key.sandbox, decisions, api.MaxNetworkDecisions)
		})
		if err != nil {
			j.log.Error("network decisions weren't stored", "sandbox", key.sandbox, "verdict", key.verdict, "count", len(decisions), "error", err)
		}
	}
}

func (j *journal) close() {
	j.mu.Lock()
	j.closed = true
	j.mu.Unlock()
	j.flush()
}

// Sweep removes the decisions whose retention has ended by now, and those of deleted sandboxes.
func (s *Service) Sweep(ctx context.Context, now time.Time) error {
	deleted, err := s.db.DeletedWithNetworkDecisions(ctx, s.journal.sweptTo)
	for _, id := range deleted {
		err = errors.Join(err, s.db.Write(ctx, func(tx *store.Tx) error { return tx.DeleteNetworkDecisions(ctx, id) }))
	}
	for swept := int64(sweepBatch); swept == sweepBatch && err == nil; {
		err = s.db.Write(ctx, func(tx *store.Tx) (err error) {
			swept, err = tx.DeleteNetworkDecisionsBefore(ctx, now.Add(-s.opts.Retention), sweepBatch)
			return err
		})
	}
	if err == nil {
		s.journal.sweptTo = store.Now().Add(-time.Hour) // a deleted sandbox's last decisions may come late
	}
	return err
}
