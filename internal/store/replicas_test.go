package store_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

func TestReplicas(t *testing.T) {
	server := storetest.StartPostgres(t)
	for name, test := range map[string]func(*testing.T, *storetest.Server, string){
		"AnExpelledOneWritesNothingAndLosesItsLeasesAndLocks": anExpelledOneLosesEverything,
		"OnlyTheLeaseOfWhatIsGoneIsDropped":                   onlyTheLeaseOfWhatIsGoneIsDropped,
		"TheyHearOfCommitsOnly":                               theyHearOfCommitsOnly,
		"ACommitWhoseAnswerIsLostIsLookedUp":                  aLostAnswerIsLookedUp,
		"QueriesSitOutARestart":                               queriesSitOutARestart,
		"OneThatStallsInATransactionLosesItsTurn":             aStalledTransactionLosesItsTurn,
	} {
		t.Run(name, func(t *testing.T) { test(t, server, storetest.NewSchema(t, server.URL)) })
	}
}

func joined(t *testing.T, source string) (*store.DB, store.Replica) {
	db := value(store.OpenPostgres(t.Context(), source))(t)
	t.Cleanup(func() { db.Close() })
	return db, value(db.Join(t.Context(), store.Replica{Address: "somewhere"}, func([]store.Replica) error { return nil }))(t)
}

func takeLease(t *testing.T, db *store.DB) (lease store.Lease, err error) {
	err = db.Write(t.Context(), func(tx *store.Tx) error {
		lease, err = tx.TakeLease(t.Context(), "sandbox")
		return err
	})
	return lease, err
}

func anExpelledOneLosesEverything(t *testing.T, _ *storetest.Server, source string) {
	ctx := t.Context()
	a, record := joined(t, source)
	b, _ := joined(t, source)
	first := value(takeLease(t, a))(t)
	if _, err := takeLease(t, b); err == nil {
		t.Fatal("two replicas have one lease")
	}
	locks := b.Locks("thing")
	defer value(a.Locks("thing").Lock(ctx, "x"))(t)()
	soon, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if _, err := locks.Lock(soon, "x"); !errors.Is(err, context.DeadlineExceeded) || !locks.Held(ctx, "x") || locks.Held(ctx, "y") {
		t.Fatalf("another replica's lock gave %v", err)
	}

	outdated := record
	outdated.Beats--
	if value(b.Expel(ctx, outdated))(t) || a.Confirm(ctx) != nil {
		t.Fatal("a replica was expelled although it had beaten since")
	}
	if !value(b.Expel(ctx, record))(t) {
		t.Fatal("it wasn't expelled")
	}
	_, lockErr := a.Locks("other").Lock(ctx, "x")
	for _, err := range []error{a.Write(ctx, func(*store.Tx) error { return nil }), a.Confirm(ctx), lockErr} {
		if !errors.Is(err, store.ErrExpelled) {
			t.Errorf("the expelled replica got %v", err)
		}
	}
	if second := value(takeLease(t, b))(t); second.Fence <= first.Fence {
		t.Errorf("the fence went from %d to %d", first.Fence, second.Fence)
	}
	value(locks.Lock(ctx, "x"))(t)()
}

func onlyTheLeaseOfWhatIsGoneIsDropped(t *testing.T, _ *storetest.Server, source string) {
	db, _ := joined(t, source)
	ctx, user, now := t.Context(), storetest.AddUser(t, db), store.Now()
	for id, sb := range map[string]store.Sandbox{"off": {}, "trashed": {DeletedAt: now, InTrash: true}, "gone": {DeletedAt: now}} {
		sb.ID, sb.Workspace, sb.Owner, sb.State = id, user.Workspace, user.ID, api.StateOff
		err := db.Write(ctx, func(tx *store.Tx) error {
			_, err := tx.TakeLease(ctx, id)
			return errors.Join(err, tx.AddSandbox(ctx, sb), tx.DropLeases(ctx, now))
		})
		if _, missing := db.Lease(ctx, id); err != nil || store.IsNotFound(missing) != (id == "gone") {
			t.Errorf("%s: got %v and then %v", id, err, missing)
		}
	}
}

func theyHearOfCommitsOnly(t *testing.T, _ *storetest.Server, source string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	a, _ := joined(t, source)
	b, _ := joined(t, source)
	presence, heard := value(b.Attend(ctx))(t), make(chan string, 10)
	go func() {
		defer presence.Close()
		_ = presence.Listen(ctx)
	}()
	b.Hear("test", func(_ context.Context, key string) { heard <- key })
	expect := func(want string) {
		t.Helper()
		select {
		case key := <-heard:
			if key != want {
				t.Fatalf("heard of %q, want %q", key, want)
			}
		case <-ctx.Done():
			t.Fatalf("never heard of %q", want)
		}
	}
	announce := func(db *store.DB, outcome error, keys ...string) {
		_ = db.Write(ctx, func(tx *store.Tx) error {
			for _, key := range keys {
				tx.Announce("test", key)
			}
			return outcome
		})
	}
	b.BeginHearing()
	expect("")
	announce(a, io.EOF, "rolled back")
	announce(b, nil, "its own")
	announce(a, nil, "committed")
	expect("committed")
	announce(a, nil, strings.Repeat("a", 5000), strings.Repeat("b", 5000)) // more than a notification takes
	expect("")
}

// cutter passes connections on to PostgreSQL, and when it is armed cuts one at its next statement.
type cutter struct{ before, after atomic.Bool }

func (c *cutter) serve(listener net.Listener, socket string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("unix", socket)
		if err != nil {
			client.Close()
			continue
		}
		go io.Copy(client, server) //nolint:errcheck // either end may be cut
		go c.pass(server, client)
	}
}

func (c *cutter) pass(server, client net.Conn) {
	defer server.Close()
	defer client.Close()
	for buf := make([]byte, 1<<16); ; {
		n, err := client.Read(buf)
		commits := buf[0] == 'B' // which runs a prepared statement
		if err != nil || commits && c.before.Swap(false) {
			return
		}
		if commits && c.after.Swap(false) {
			client.Close()
		}
		_, _ = server.Write(buf[:n])
	}
}

func aLostAnswerIsLookedUp(t *testing.T, server *storetest.Server, source string) {
	dir, c := value(os.MkdirTemp("", "pg-"))(t), &cutter{} // the test's own is too long for a socket
	defer os.RemoveAll(dir)
	listener := value(net.Listen("unix", filepath.Join(dir, filepath.Base(server.Socket))))(t)
	defer listener.Close()
	go c.serve(listener, server.Socket)
	u := value(url.Parse(source))(t)
	query := u.Query()
	query.Set("host", dir)
	u.RawQuery = query.Encode()
	db, _ := joined(t, u.String())

	for i, cut := range []*atomic.Bool{&c.after, &c.before, &c.after} {
		name, told := strconv.Itoa(i), false
		err := db.Write(t.Context(), func(tx *store.Tx) error {
			defer cut.Store(true)
			tx.Finally(func(committed bool) { told = committed })
			return tx.AddWorkspace(t.Context(), store.Workspace{ID: name, Name: name})
		})
		_, missing := db.Workspace(t.Context(), name)
		if want := cut == &c.after; cut.Load() || (err == nil) != want || told != want || (missing == nil) != want {
			t.Errorf("cut after the commit: %v; the write gave %v and told of %v, and a read gives %v", want, err, told, missing)
		}
		if err != nil && api.CodeOf(err) != api.CodeUnavailable {
			t.Errorf("%v doesn't invite a retry", err)
		}
	}
}

func queriesSitOutARestart(t *testing.T, server *storetest.Server, source string) {
	db, _ := joined(t, source)
	user := storetest.AddUser(t, db)
	server.Crash()
	results := make(chan error)
	go func() {
		results <- db.Write(t.Context(), func(tx *store.Tx) error { return tx.UpdateMember(t.Context(), user) })
	}()
	go func() {
		_, err := db.User(t.Context(), user.ID)
		results <- err
	}()
	impatient, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := db.User(impatient, user.ID); err == nil {
		t.Error("a read succeeded without a database")
	}
	server.Start()
	if err := errors.Join(<-results, <-results); err != nil || db.Recovered().IsZero() {
		t.Errorf("got %v, and a recovery at %v", err, db.Recovered())
	}
}

func aStalledTransactionLosesItsTurn(t *testing.T, _ *storetest.Server, source string) {
	a, _ := joined(t, source)
	b, _ := joined(t, source)
	var written atomic.Bool
	err := a.Write(t.Context(), func(*store.Tx) error {
		go func() { written.Store(b.Write(t.Context(), func(*store.Tx) error { return nil }) == nil) }()
		testenv.Eventually(t, "the other replica writes", written.Load)
		return nil
	})
	if !errors.Is(err, store.ErrOutage) {
		t.Errorf("the stalled transaction gave %v", err)
	}
}
