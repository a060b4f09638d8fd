// Package egress is the service that judges and makes the connections that leave sandboxes.
//
// A guest says only which host and port a program wants. The name is judged before it is looked
// up, each of its addresses is judged in turn, and only those that pass are dialled.
package egress

import (
	"cmp"
	"context"
	"log/slog"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/netclass"
	"github.com/sandlot/sandlot/internal/netrule"
	"github.com/sandlot/sandlot/internal/notify"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// Options is what the service is made of.
type Options struct {
	DB        *store.DB
	Sandboxes *sandbox.Service
	Log       *slog.Logger

	Organisation   api.Network
	Open           []netclass.Range      // the ranges that are reachable though not public
	Hosts          map[string]netip.Addr // names that are answered without DNS
	Resolver       string                // HOST:PORT, or empty for the machine's own
	MaxConnections int                   // of each sandbox
	Retention      time.Duration         // of decisions

	// Proxy returns the upstream proxy for a host and port, or nil. It may be nil itself.
	Proxy      func(hostPort string) *url.URL
	ProxyNames ProxyNames
}

// Service judges and makes sandboxes' connections.
type Service struct {
	opts         Options
	db           *store.DB
	organisation netrule.Level
	resolver     *resolver
	journal      *journal
	interceptor  Interceptor
	builtIn      map[string]BuiltIn               // by name
	listeners    atomic.Pointer[[]netip.AddrPort] // nil until the server knows its own
	changed      notify.Keyed                     // by the id of a workspace or a sandbox, after a change of its policy

	mu   sync.Mutex
	open map[string]int // connections, by sandbox
}

// New returns the service, which must be closed.
func New(opts Options) (*Service, error) {
	organisation, err := netrule.Parse(api.LevelOrganisation, "egress.", opts.Organisation)
	s := &Service{
		opts: opts, db: opts.DB, organisation: organisation, open: map[string]int{}, builtIn: map[string]BuiltIn{},
		resolver: newResolver(opts.Resolver), journal: &journal{db: opts.DB, log: opts.Log},
	}
	s.db.Hear(newsPolicy, func(_ context.Context, id string) { s.changed.Broadcast(id) })
	return s, err
}

const newsPolicy store.News = "network" // by the id of a workspace or a sandbox

// announce has the connections of a workspace or a sandbox judged again, on every replica.
func (s *Service) announce(tx *store.Tx, id string) {
	tx.Announce(newsPolicy, id)
	tx.Finally(func(bool) { s.changed.For(id).Broadcast() })
}

// Listening gives the server's own listeners, which are always refused. Until then everything is.
func (s *Service) Listening(own []netip.AddrPort) { s.listeners.Store(&own) }

// Extension is the service's part in the life of sandboxes.
func (s *Service) Extension() sandbox.Extension {
	return sandbox.Extension{
		Admit: func(_ context.Context, _ store.Reader, _ store.Sandbox, sb *store.Sandbox) error {
			return netrule.Validate("network.", sb.Settings.Network)
		},
		Linked: s.serve,
		Changed: func(_ context.Context, tx *store.Tx, old, sb store.Sandbox) error {
			was, is := old.Settings.Network, sb.Settings.Network
			if was.Default != is.Default || !slices.Equal(was.Allow, is.Allow) || !slices.Equal(was.Deny, is.Deny) ||
				old.Settings.Hardened != sb.Settings.Hardened || sb.Deleted() {
				s.announce(tx, sb.ID)
			}
			return nil
		},
	}
}

// policy reads a sandbox and all that applies to it. Nothing is cached, so a change applies at once.
func (s *Service) policy(ctx context.Context, id string) (store.Sandbox, netrule.Policy, error) {
	sb, err := s.db.Sandbox(ctx, id)
	if store.IsNotFound(err) || sb.Deleted() {
		err = api.Errorf(api.CodeNotFound, "there is no sandbox %s", id)
	}
	if err != nil {
		return sb, netrule.Policy{}, err
	}
	policy, err := s.policyOf(ctx, sb)
	return sb, policy, err
}

func (s *Service) policyOf(ctx context.Context, sb store.Sandbox) (netrule.Policy, error) {
	levels, err := store.NetworkPolicy.Along(ctx, s.db.Reader, store.Scope{Workspace: sb.Workspace})
	workspace, workspaceErr := netrule.Parse(api.LevelWorkspace, "", levels.Workspace)
	own, ownErr := netrule.Parse(api.LevelSandbox, "network.", sb.Settings.Network)
	return netrule.Policy{Levels: []netrule.Level{s.organisation, workspace, own}, Hardened: sb.Settings.Hardened},
		cmp.Or(err, workspaceErr, ownErr)
}

// Close stores the decisions that are pending.
func (s *Service) Close() { s.journal.close() }
