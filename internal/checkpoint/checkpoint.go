// Package checkpoint is the service that keeps copies of volumes, makes forks of them, and
// reclaims the space that nothing needs.
//
// A record comes before a checkpoint's files and outlasts them. Discarding one only changes the
// record: the files go once no sandbox waits to be made from them, by this server or the next.
package checkpoint

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/notify"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// Options is what the service is made of.
type Options struct {
	DB        *store.DB
	Sandboxes *sandbox.Service
	Log       *slog.Logger

	KeepAutomatic  int // the newest of a sandbox's, which aren't thinned
	MaxPerUser     int // of those that are never thinned
	MaxImportBytes int64

	// Images collects the images' garbage.
	Images func(context.Context, api.GCRequest) ([]api.Garbage, error)
}

// Service manages checkpoints.
type Service struct {
	opts      Options
	db        *store.DB
	sandboxes *sandbox.Service

	busy     *store.Locks  // by id, while a checkpoint is made or erased, or awaits its forks' records
	making   sync.Map      // by id, the context.CancelFunc that abandons the copy
	erasable notify.Signal // after some files may have lost their last use

	suspensions atomic.Int64 // of erasing, by backups

	firstSweep sync.Once
	cancel     context.CancelFunc
	working    sync.WaitGroup
}

// New returns the service, and gives it its part in the life of sandboxes.
func New(opts Options) *Service {
	s := &Service{opts: opts, db: opts.DB, sandboxes: opts.Sandboxes, busy: opts.DB.Locks("checkpoint")}
	s.sandboxes.Extend(sandbox.Extension{Admit: s.admit, Probe: s.probe, Changed: s.changed, StopAsked: s.stopAsked})
	s.sandboxes.Keep(s)
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	s.working.Go(func() { s.reap(ctx) })
	return s
}

// Close stops the erasing of files, which the next server takes up.
func (s *Service) Close() {
	s.cancel()
	s.working.Wait()
}
