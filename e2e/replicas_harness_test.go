package e2e

import (
	"context"
	"database/sql"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/store/storetest"
)

// pair is two replicas on a PostgreSQL of their own. They share nothing by their settings.
type pair struct {
	a, b     *server
	postgres *storetest.Server
	// either is a client behind a load balancer, which gives each connection to the next one that takes it.
	either *client.Client
}

func newPair(t *testing.T, settings string) *pair {
	t.Helper()
	if onNative() {
		t.Skip("the native driver has no replicas; set SANDLOT_TEST_DRIVER")
	}
	needs(t, func(c driver.Capabilities) driver.Support { return c.Replicas })
	p := &pair{postgres: storetest.StartPostgres(t)}
	p.a = newServer(t, options{settings: settings, args: []string{"--database", storetest.NewSchema(t, p.postgres.URL)}})
	p.b = p.a.addReplica()

	var turn atomic.Uint32
	addresses := []string{strings.TrimPrefix(p.a.URL, "http://"), strings.TrimPrefix(p.b.URL, "http://")}
	balancer := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		var dialer net.Dialer
		n := turn.Add(1)
		if conn, err := dialer.DialContext(ctx, network, addresses[n%2]); err == nil {
			return conn, nil
		}
		return dialer.DialContext(ctx, network, addresses[(n+1)%2])
	}}
	p.either = value(client.New(client.Config{URL: p.a.URL, Token: p.a.Token, HTTPClient: &http.Client{Transport: balancer}, RetryFor: 2 * time.Minute}))(t)
	return p
}

// lease returns the id of a sandbox's holder and its fence, or zeros.
func (p *pair) lease(sandbox string) (holder, fence int64) {
	db := value(sql.Open("pgx", p.a.args[len(p.a.args)-1]))(p.a.t)
	defer db.Close()
	must(p.a.t, db.QueryRow(`SELECT COALESCE(max(replica_id), 0), COALESCE(max(fence), 0) FROM leases WHERE sandbox_id = $1`, sandbox).Scan(&holder, &fence))
	return holder, fence
}

// refuses checks that a server doesn't start, and says why.
func (s *server) refuses(why string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, binary, append(s.args, "--listen", strings.TrimPrefix(s.URL, "http://"))...).CombinedOutput()
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if err == nil || ctx.Err() != nil || !strings.Contains(lines[len(lines)-1], why) {
		s.t.Errorf("want a refusal about %q, got %v: %s", why, err, out)
	}
}
