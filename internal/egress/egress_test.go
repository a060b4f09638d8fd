package egress

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/netclass"
	"github.com/sandlot/sandlot/internal/netrule"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

var must = testenv.Must

func newService(t *testing.T, db *store.DB) *Service {
	var loopback netclass.Range
	must(t, loopback.UnmarshalText([]byte("127.0.0.1/32")))
	s, err := New(Options{DB: db, Log: slog.Default(), Open: []netclass.Range{loopback}, MaxConnections: 1, Retention: time.Hour})
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// Planning dials nothing, and looks nothing up for an address.
func TestOnlyPublicAndOpenedAddressesGetARoute(t *testing.T) {
	s := newService(t, storetest.SQLite(t))
	plan := func(address string) error {
		to := netip.MustParseAddrPort(address)
		target, _ := netrule.ParseHost(to.Addr().String())
		target.Port = to.Port()
		_, err := s.plan(t.Context(), netrule.Policy{}, target)
		return err
	}
	if err := plan("127.0.0.1:80"); api.CodeOf(err) != api.CodeUnavailable {
		t.Errorf("before the server knew its listeners: %v", err)
	}
	s.Listening([]netip.AddrPort{netip.MustParseAddrPort("0.0.0.0:7263")})
	for address, why := range map[string]string{
		"93.184.215.14:443": "", "[2606:2800::1]:443": "", "127.0.0.1:80": "",
		"127.0.0.1:7263": "server's own", "[::ffff:127.0.0.1]:7263": "server's own", "0.0.0.0:7263": "server's own",
		"127.0.0.2:80": "loopback", "[::1]:80": "loopback", "10.0.0.1:80": "private", "[64:ff9b::10.0.0.1]:80": "private",
		"169.254.169.254:80": "link-local", "198.18.0.1:80": "reserved",
	} {
		if err := plan(address); (err == nil) != (why == "") || err != nil && !strings.Contains(err.Error(), why) {
			t.Errorf("%s gave %v, want %q", address, err, why)
		}
	}
}

func TestADialFromOutsideIsCountedAndCut(t *testing.T) {
	db := storetest.SQLite(t)
	s := newService(t, db)
	s.Listening(nil)
	owner := storetest.AddUser(t, db)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	dial := func(sb store.Sandbox) (net.Conn, error) {
		return s.Dial(t.Context(), sb, "127.0.0.1", listener.Addr().(*net.TCPAddr).AddrPort().Port())
	}
	if _, err := dial(storetest.AddSandbox(t, db, owner, api.SandboxSettings{Hardened: true})); api.CodeOf(err) != api.CodePolicyDenied {
		t.Errorf("a hardened sandbox with no rules got %v", err)
	}

	sb := storetest.AddSandbox(t, db, owner, api.SandboxSettings{})
	first, err := dial(sb)
	must(t, err)
	if _, err := dial(sb); api.CodeOf(err) != api.CodeExhausted {
		t.Errorf("one connection too many gave %v", err)
	}
	first.Close()
	var second net.Conn
	testenv.Eventually(t, "the first no longer counts", func() bool { second, err = dial(sb); return err == nil })

	shut := sb
	shut.Settings.Network.Deny = []string{"127.0.0.0/8"}
	must(t, db.Write(t.Context(), func(tx *store.Tx) error {
		return errors.Join(tx.UpdateSandbox(t.Context(), sb, shut), s.Extension().Changed(t.Context(), tx, sb, shut))
	}))
	if _, err := io.ReadAll(second); err == nil {
		t.Error("a connection that was cut seemed to end well")
	}
}

func TestTheNextAddressIsTriedWhenOneFails(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	open := listener.Addr().(*net.TCPAddr).AddrPort()
	at := func(addr netip.Addr) way { return way{Target: netrule.Target{Addr: addr, Port: open.Port()}} }
	conn, err := route{ways: []way{at(open.Addr().Next()), at(open.Addr())}}.connect(t.Context())
	must(t, err)
	defer conn.Close()
	if got := conn.RemoteAddr().String(); got != open.String() {
		t.Errorf("it connected to %s", got)
	}
}

func TestDecisionsAreBoundedAndSwept(t *testing.T) {
	for name, open := range map[string]func(testing.TB) *store.DB{
		"sqlite":   storetest.SQLite,
		"postgres": func(t testing.TB) *store.DB { return storetest.Postgres(t, storetest.PostgresURL(t)) },
	} {
		t.Run(name, func(t *testing.T) { decisionsAreBoundedAndSwept(t, open(t)) })
	}
}

func decisionsAreBoundedAndSwept(t *testing.T, db *store.DB) {
	s, owner := newService(t, db), storetest.AddUser(t, db)
	sb, other := storetest.AddSandbox(t, db, owner, api.SandboxSettings{}), storetest.AddSandbox(t, db, owner, api.SandboxSettings{})
	add := func(sb store.Sandbox, verdict api.NetworkVerdict, host string, n int) {
		for range n {
			s.journal.add(sb.ID, netrule.Target{Name: host, Port: 443}, verdict, netrule.Verdict{})
		}
		s.journal.flush()
	}
	expect := func(sb store.Sandbox, host string, want int) {
		t.Helper()
		page, err := db.NetworkDecisions(t.Context(), sb.ID, api.NetworkDecisionFilter{Host: host}, api.Paging{Limit: api.MaxNetworkDecisions})
		if err != nil || len(page.Items) != want {
			t.Errorf("%s has %d decisions, want %d: %v", host, len(page.Items), want, err)
		}
	}
	add(sb, api.NetworkDenied, "denied.test", 1)
	add(other, api.NetworkAllowed, "other.test", 1)
	add(sb, api.NetworkAllowed, "early.test", 3)
	add(sb, api.NetworkAllowed, "flood.test", api.MaxNetworkDecisions-1)
	must(t, s.Sweep(t.Context(), time.Now()))
	expect(sb, "early.test", 1)
	expect(sb, "denied.test", 1)
	expect(other, "other.test", 1)

	deleted := other
	deleted.DeletedAt = store.Now()
	must(t, db.Write(t.Context(), func(tx *store.Tx) error { return tx.UpdateSandbox(t.Context(), other, deleted) }))
	must(t, s.Sweep(t.Context(), time.Now()))
	expect(other, "", 0)
	expect(sb, "denied.test", 1)
	must(t, s.Sweep(t.Context(), time.Now().Add(2*time.Hour)))
	expect(sb, "", 0)
}
