// Package mount is the service that shows buckets and shared folders inside sandboxes.
//
// A sandbox's settings say what it should have, and converge makes whatever of that its instance
// lacks: at a start, when a new server takes the instance over, and when a bucket's keeper dies.
package mount

import (
	"context"
	"log/slog"
	"net/netip"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/bucket"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/store"
)

// Options is what the service is made of.
type Options struct {
	DB        *store.DB
	Driver    driver.Driver
	Sandboxes *sandbox.Service
	Key       *seal.Key
	Log       *slog.Logger
	// Secret returns a user's stored secret, if it may be sent to that host.
	Secret func(ctx context.Context, user store.Scope, name, host string, port uint16) (string, error)
	// Permit refuses a host that a sandbox's network policy doesn't allow, and AwaitRefusal waits for that.
	Permit, AwaitRefusal func(ctx context.Context, sb store.Sandbox, host string, port uint16) error

	Dir      string // for the homes of buckets
	Rclone   string
	Network  bucket.Network
	CacheMB  int64
	Patience time.Duration // how long a stop waits for uploads that make no progress
	FolderMB int64         // the default and the largest size of a folder
}

// Service manages mounts and named folders.
type Service struct {
	opts    Options
	db      *store.DB
	mounter driver.Mounter // nil if the driver is none

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	working sync.WaitGroup

	mu        sync.Mutex
	listeners []netip.AddrPort
	turns     map[string]chan struct{}     // by sandbox; closed when the change to its mounts is over
	watched   map[bucket.Home]bool         // those whose keeper's end is awaited
	broken    map[string]map[string]string // why, by sandbox and path
}

// New returns the service.
func New(opts Options) *Service {
	s := &Service{opts: opts, db: opts.DB, turns: map[string]chan struct{}{}, watched: map[bucket.Home]bool{}, broken: map[string]map[string]string{}}
	s.mounter, _ = opts.Driver.(driver.Mounter)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Extension is the service's part in the life of sandboxes.
func (s *Service) Extension() sandbox.Extension {
	return sandbox.Extension{
		Admit: s.admitAll, Verify: s.verifyAll, Probe: s.probe,
		Provision: provision, Linked: s.linked, Prepare: s.prepare, Release: s.release, Changed: trackFolders,
	}
}

// Shun closes the server's own addresses to buckets.
func (s *Service) Shun(listeners []netip.AddrPort) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = listeners
}

// Close stops the service's work, and leaves every mount as it is.
func (s *Service) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.working.Wait()
}

// background runs fn, unless the service has been closed.
func (s *Service) background(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.working.Go(fn)
	}
}

// inTurn gives fn a sandbox's record, whose mounts nobody else changes until it returns.
func (s *Service) inTurn(ctx context.Context, id string, fn func(store.Sandbox) error) error {
	for {
		s.mu.Lock()
		turn, taken := s.turns[id]
		if !taken {
			s.turns[id] = make(chan struct{})
		}
		s.mu.Unlock()
		if !taken {
			break
		}
		select {
		case <-turn:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		close(s.turns[id])
		delete(s.turns, id)
	}()
	sb, err := s.db.Sandbox(ctx, id)
	if err != nil {
		return err
	}
	return fn(sb)
}

func (s *Service) requireMounter(what string) error {
	return driver.Support{OK: s.mounter != nil, Why: "the " + s.opts.Driver.Name() + " driver can't change a sandbox's mounts; use the native driver"}.Require(what)
}

// announce adds an event about a mount.
func announce(ctx context.Context, tx *store.Tx, sb store.Sandbox, kind api.EventType, m api.Mount, reason string) error {
	e := sb.Event(kind)
	e.EventDetails = api.EventDetails{InstanceID: sb.Instance, Path: target(m), Reason: reason}
	return tx.AddEvent(ctx, e)
}

func target(m api.Mount) string { return path.Clean(m.Path) }

func isBucket(m api.Mount) bool { return m.Bucket != nil }

// beneath returns the first of the mounts that lies inside the folder dir, or "".
func beneath(mounts []api.Mount, dir string) string {
	if i := slices.IndexFunc(mounts, func(m api.Mount) bool { return strings.HasPrefix(target(m), dir+"/") }); i >= 0 {
		return target(mounts[i])
	}
	return ""
}
