// Package template is the service that keeps E2B's templates, and builds their images in the background.
//
// As with images, what an admin builds is the workspace's and what a member builds is their own, so
// nobody can put content under a name that others trust. Others reach a member's public template
// only by its id.
package template

import (
	"context"
	"log/slog"
	"sync"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/e2b/rental"
	"github.com/sandlot/sandlot/internal/image"
	"github.com/sandlot/sandlot/internal/keylock"
	"github.com/sandlot/sandlot/internal/notify"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	maxTemplates     = 1000 // of a workspace, and of each of its members
	maxTags          = 100  // of a template
	maxNameSize      = 128  // a tag's too
	maxWaitingBuilds = 100  // of a template
	maxSpareBuilds   = 20   // finished ones of a template that have no tag
	maxStartedBuilds = 64   // of a user
	maxRunningBuilds = 4    // of those; each may pull too, within the user's api.MaxImageJobs
)

// Options is what the service is made of.
type Options struct {
	DB        *store.DB
	Auth      *auth.Service
	Sandboxes *sandbox.Service
	Images    *image.Service
	Rentals   *rental.Service
	Key       *seal.Key
	Log       *slog.Logger
	Host      api.Resources // what a sandbox has where it has no limit
	HostImage string        // the driver's own, which can't be built on
}

// Service manages templates.
type Service struct {
	opts      Options
	db        *store.DB
	uploading keylock.Locks // by user
	building  *store.Locks  // by build, for as long as its job lasts
	ended     notify.Signal // after a job has left jobs
	running   sync.WaitGroup

	mu     sync.Mutex
	jobs   []*job // in the order that they were started
	closed bool
}

// New returns the service, once it has failed the builds that an earlier server left.
func New(ctx context.Context, opts Options) (*Service, error) {
	s := &Service{opts: opts, db: opts.DB, building: opts.DB.Locks("build")}
	s.db.Hear(store.NewsReplicas, func(ctx context.Context, _ string) { _ = s.Sweep(ctx, store.Now()) }) // or else the next one does
	return s, s.Sweep(ctx, store.Now())
}

// Close interrupts the builds, and waits for them to clean up.
func (s *Service) Close() {
	s.mu.Lock()
	s.closed = true
	for _, j := range s.jobs {
		j.cancel(errInterrupted)
	}
	s.mu.Unlock()
	s.running.Wait()
}
