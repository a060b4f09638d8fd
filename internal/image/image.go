// Package image is the service that keeps the images that sandboxes start from.
//
// Content is shared by everybody, and names aren't. What an admin adds is the workspace's, and
// what a member adds is their own, so nobody can put content under a name that others trust. To
// have a layer, a user must see an image with it or supply its bytes: knowing its digest isn't enough.
package image

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/image/layer"
	"github.com/sandlot/sandlot/internal/image/registry"
	"github.com/sandlot/sandlot/internal/notify"
	"github.com/sandlot/sandlot/internal/policy"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// Options is what the service is made of.
type Options struct {
	DB        *store.DB
	Sandboxes *sandbox.Service
	Policy    *policy.Service
	Driver    driver.Driver
	Layers    *layer.Store
	Log       *slog.Logger

	Default          string // for workspaces that have chosen none
	AutoPull         bool
	SharedRegistries []string         // which everybody pulls from as an operator would
	Registries       registry.Options // without trust or credentials, which depend on who pulls
}

// Service manages images.
type Service struct {
	opts   Options
	db     *store.DB
	layers *layer.Store
	caps   driver.Capabilities
	finder driver.ImageFinder // nil unless the driver is one
	pulled notify.Signal      // after a change of pulling

	mu        sync.Mutex
	defaults  map[string]string       // by workspace; a copy of the store's, which spares each create a query
	jobs      map[store.Scope]int     // by user
	pulling   map[autoPull]bool       // under way
	building  map[string]*driver.Root // by the sandbox of a step
	listeners []netip.AddrPort
	swept     time.Time
}

// New returns the service.
func New(ctx context.Context, opts Options) (*Service, error) {
	defaults, err := opts.DB.DefaultImages(ctx)
	finder, _ := opts.Driver.(driver.ImageFinder)
	s := &Service{opts: opts, db: opts.DB, layers: opts.Layers, finder: finder, caps: opts.Driver.Capabilities(),
		defaults: defaults, jobs: map[store.Scope]int{}, pulling: map[autoPull]bool{}, building: map[string]*driver.Root{}}
	s.db.Hear(newsDefault, s.reloadDefaults)
	return s, err
}

// Avoid keeps pulls away from the server's own addresses.
func (s *Service) Avoid(listeners []netip.AddrPort) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = listeners
}

// Watcher is told of the progress of a pull or a build, one update at a time.
type Watcher func(api.ImageUpdate)

// user is somebody for whom images are looked up and added.
type user struct {
	store.Scope      // whose names they see, beside the workspace's
	admin       bool // what they add is the workspace's
	operator    bool // they may use the server's own network and credentials
}

func userOf(actor auth.Actor) user {
	return user{Scope: actor.Own(), admin: actor.Role == api.RoleAdmin, operator: actor.Operator}
}

// shelf is whose the names are that the user adds.
func (u user) shelf() store.Scope {
	if u.admin {
		return store.Scope{Workspace: u.Workspace}
	}
	return u.Scope
}

// job is a pull, a load or a build.
type job struct {
	*Service
	user
	work  *layer.Job
	watch Watcher
}

// begin begins a job for the actor.
func (s *Service) begin(ctx context.Context, what string, watch Watcher) (_ *job, end func(), _ error) {
	actor, err := auth.Principal(ctx, what)
	if err != nil {
		return nil, nil, err
	}
	return s.beginFor(ctx, userOf(actor), watch)
}

// beginFor begins a job for a user, who may have only so many. watch may be nil. end frees what a
// failure left, and the content that a name has moved away from.
func (s *Service) beginFor(ctx context.Context, u user, watch Watcher) (_ *job, end func(), _ error) {
	if err := s.caps.Images.Require("an image"); err != nil {
		return nil, nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs[u.Scope] == api.MaxImageJobs {
		return nil, nil, api.Errorf(api.CodeExhausted, "you have %d pulls, loads and builds under way; wait for one to end", api.MaxImageJobs)
	}
	s.jobs[u.Scope]++
	var turn sync.Mutex
	j := &job{Service: s, user: u, work: s.layers.Begin(), watch: func(update api.ImageUpdate) {
		if watch != nil {
			turn.Lock()
			defer turn.Unlock()
			watch(update)
		}
	}}
	return j, func() {
		j.work.End()
		if err := s.Reclaim(context.WithoutCancel(ctx)); err != nil {
			s.opts.Log.Warn("unneeded layers weren't erased", "error", err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.jobs[u.Scope]--; s.jobs[u.Scope] == 0 {
			delete(s.jobs, u.Scope)
		}
	}, nil
}

// about puts what was being done before an error, if there is one.
func about(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}
