// Package repo is the service that registers git repositories, mirrors them, and is the origin of
// every checkout.
//
// A sandbox has a repository while it holds one of its branches. It sees upstream's branches and
// tags, and what is kept of its own branches. Only the server talks upstream.
//
// The methods that take an api.Repo check no actor: their callers have found it with Find or FindFor.
package repo

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/egress"
	"github.com/sandlot/sandlot/internal/keylock"
	"github.com/sandlot/sandlot/internal/repo/upstream"
	"github.com/sandlot/sandlot/internal/repo/vault"
	"github.com/sandlot/sandlot/internal/secret"
	"github.com/sandlot/sandlot/internal/store"
)

// Host is the name at which sandboxes reach the service.
const Host = "git.sandlot.internal"

// URL returns a repository's address inside a sandbox.
func URL(rp api.Repo) string { return "http://" + Host + "/" + rp.Name + ".git" }

// HeadRef is the ref of a branch's kept head. A push to it goes no further than the server.
func HeadRef(branch string) string { return "refs/sandlot/heads/" + branch }

// SavedPrefix starts the hidden refs of a branch, which its holder may name as it likes.
func SavedPrefix(branch string) string { return "refs/sandlot/saved/" + branch + "/" }

// replacedPrefix starts the refs of a branch's earlier heads, which can only be read.
func replacedPrefix(branch string) string { return "refs/sandlot/replaced/" + branch + "/" }

// Options is what the service is made of.
type Options struct {
	DB      *store.DB
	Secrets *secret.Service
	Egress  *egress.Service
	Log     *slog.Logger
	Blobs   blob.Store
	Dir     string // caches mirrors; it is made when needed
	Roots   string // in PEM; trusted as well as the system's

	BranchPrefix string
	Timeout      time.Duration // of one fetch or push
	// Limits, in bytes.
	MaxPack, MaxBranch, MaxFetch int64
}

// Service manages repositories, and serves them to sandboxes.
type Service struct {
	opts   Options
	db     *store.DB
	vault  *vault.Vault
	guards []func(context.Context, *store.Tx, api.Repo) error
	web    func() *upstream.Network // made on first use, as reading the system's roots is slow
	routes func() *http.ServeMux

	keeping  keylock.Locks // by a branch's id, while this server adds to its objects and refs
	pushing  *store.Locks  // by a branch's id, while any server pushes it upstream
	places   keylock.Locks // the few at which each sandbox's requests are served
	requests atomic.Uint64

	nextSweep, nextBlobSweep time.Time

	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu      sync.Mutex
	mirrors map[mirrorID]*follower
}

// New returns the service, which must be closed.
func New(opts Options) *Service {
	s := &Service{opts: opts, db: opts.DB, pushing: opts.DB.Locks("push"), vault: vault.New(opts.DB, opts.Blobs, opts.Dir), mirrors: map[mirrorID]*follower{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.web = sync.OnceValue(func() *upstream.Network { return upstream.NewNetwork(opts.Roots) })
	s.routes = sync.OnceValue(s.newRoutes)
	return s
}

// Guard adds a function to the transaction that removes a repository, which it may refuse.
func (s *Service) Guard(guard func(context.Context, *store.Tx, api.Repo) error) {
	s.guards = append(s.guards, guard)
}

// BranchName returns the name of the branch that belongs to something with an id.
func (s *Service) BranchName(id string) string { return s.opts.BranchPrefix + id }

// detach begins work that no caller's impatience interrupts, and returns where its outcome will be.
func (s *Service) detach(work func(context.Context) error) <-chan error {
	outcome := make(chan error, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		outcome <- errStopping
		return outcome
	}
	s.work.Go(func() { outcome <- work(s.ctx) })
	return outcome
}

func await(ctx context.Context, outcome <-chan error) error {
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

var errStopping = api.Errorf(api.CodeUnavailable, "the server is stopping")

// within runs one exchange with upstream, and words the ways in which that can be cut short.
func (s *Service) within(ctx context.Context, exchange func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.opts.Timeout)
	defer cancel()
	switch err := exchange(ctx); {
	case err != nil && s.ctx.Err() != nil:
		return errStopping
	case err != nil && ctx.Err() != nil:
		return api.Errorf(api.CodeUnavailable, "it took over %v, which is timeout_ms under [repos]", s.opts.Timeout)
	default:
		return err
	}
}

// public returns an error's text for users, keeping the server's own faults for its log.
func (s *Service) public(err error) string {
	if api.CodeOf(err) != api.CodeInternal {
		return err.Error()
	}
	s.opts.Log.Warn("work on a repository failed", "error", err)
	return "the server failed; its log says why"
}

// Close interrupts fetches and pushes. The next server finishes the pushes.
func (s *Service) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.work.Wait()
}
