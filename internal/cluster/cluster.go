// Package cluster makes a server one of the replicas that share a PostgreSQL database.
//
// The database is the only authority: a replica is whoever has a record there. Each beats twice a
// second, and removes the record of one that has fallen silent, which ends that one's leases and
// fails its writes. So a wrong suspicion costs a takeover, and never any data.
package cluster

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/hex"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/notify"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/store"
)

// leaveTimeout bounds an exit while the database is away. The others then find out by themselves.
const leaveTimeout = 3 * time.Second

// Options is what a node is made of.
type Options struct {
	DB    *store.DB
	Blobs blob.Store
	Key   *seal.Key
	Log   *slog.Logger

	Driver, Site string // the driver's name, and where it keeps instances
	Alone        string // why this server can have no company, if it can't
	Term         time.Duration

	Listen, Advertise string // as under [cluster]; either may be empty
	// Predecessor is the name of a replica that is known to have ended, if any.
	Predecessor string
}

// Node is this server's place among the replicas.
type Node struct {
	opts Options
	db   *store.DB
	self store.Replica

	identity  *tls.Config
	door      *door // nil if it runs alone
	transport *http.Transport

	life     context.Context // ends at Leave
	end      context.CancelFunc
	working  sync.WaitGroup
	expelled chan struct{}
	changed  notify.Signal // after the roster has been read

	mu      sync.Mutex
	roster  []store.Replica // as last read, oldest first
	watched map[int64]*watch
}

// Join makes the server a replica, unless it can't work with those that there are.
func Join(ctx context.Context, o Options) (_ *Node, err error) {
	n := &Node{opts: o, db: o.DB, expelled: make(chan struct{}), watched: map[int64]*watch{}}
	n.life, n.end = context.WithCancel(context.Background())
	n.self = store.Replica{Name: strings.ToLower(rand.Text()), Traits: store.Traits{
		Alone: o.Alone, Driver: o.Driver, Site: o.Site, TermMS: o.Term.Milliseconds(),
		Key: hex.EncodeToString(o.Key.Derive("fingerprint")[:16]),
	}}
	defer func() {
		if err != nil {
			n.Leave()
		}
	}()
	if n.identity, err = identityOf(o.Key); err != nil {
		return nil, err
	}
	n.transport = n.newTransport()
	if o.Alone == "" {
		if err := n.open(ctx); err != nil {
			return nil, err
		}
	}
	if err := n.enter(ctx); err != nil {
		return nil, err
	}
	presence, err := n.db.Attend(ctx)
	if err != nil {
		return nil, err
	}
	n.working.Go(func() { n.attend(presence) })
	return n, nil
}

// Self returns this server's record.
func (n *Node) Self() store.Replica { return n.self }

// Expelled is closed once the others have taken this server for dead. It can only leave and join anew.
func (n *Node) Expelled() <-chan struct{} { return n.expelled }

// Leave has the others take over at once. It follows the end of all work on sandboxes.
func (n *Node) Leave() {
	n.Shut()
	n.end()
	n.working.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	if n.self.ID != 0 {
		_ = n.db.Leave(ctx) // or else it is expelled
	}
	if n.door != nil {
		n.unmark(ctx, n.self)
	}
	if n.transport != nil {
		n.transport.CloseIdleConnections()
	}
}

// AwaitLead returns nil once this is the oldest replica, which it then stays until it leaves.
func (n *Node) AwaitLead(ctx context.Context) error {
	return n.changed.Until(ctx, func() bool {
		n.mu.Lock()
		defer n.mu.Unlock()
		return len(n.roster) > 0 && n.roster[0].ID == n.self.ID
	})
}

// Leader returns the oldest replica.
func (n *Node) Leader(ctx context.Context) (store.Replica, error) {
	roster, err := n.db.Replicas(ctx)
	if len(roster) == 0 {
		return n.self, err
	}
	return roster[0], nil
}

// Patience is how long it may take until a dead replica's work has been taken over.
func (n *Node) Patience() time.Duration { return n.opts.Term + 10*time.Second }
