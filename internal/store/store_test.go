package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

// suite runs on both databases. Each call of open is another server's view of one empty database.
var suite = map[string]func(t *testing.T, open func() *store.DB){
	"RecordsComeBackAsTheyWent":             recordsComeBackAsTheyWent,
	"AStateChangeIsCheckedAndHasItsEvent":   aStateChangeIsCheckedAndHasItsEvent,
	"AFailedWriteLeavesNothing":             aFailedWriteLeavesNothing,
	"ServersTakeTurnsAndEventsFollowCommit": serversTakeTurns,
	"ListsAreScopedFilteredAndPaged":        listsAreScopedFilteredAndPaged,
	"OnlyARunningInstanceTakesSteps":        onlyARunningInstanceTakesSteps,
	"ChunksAreFoundByPosition":              chunksAreFoundByPosition,
	"AResultIsHeldOfferedAndAcknowledged":   aResultIsHeldOfferedAndAcknowledged,
	"AScopeBindsAndSharesItsSandbox":        aScopeBindsAndSharesItsSandbox,
	"KeysAreClaimedOnceAndExpire":           keysAreClaimedOnceAndExpire,
	"SettingsAreReadAlongAScope":            settingsAreReadAlongAScope,
	"UseIsCountedWithinAScope":              useIsCountedWithinAScope,
	"AHoldIsPendingUntilSpentOrClosed":      aHoldIsPendingUntilSpentOrClosed,
	"SweptEventsKeepTheirIDs":               sweptEventsKeepTheirIDs,
	"RetentionWaitsForWebhooks":             retentionWaitsForWebhooks,
	"WebhooksSubscribeFromWhenTheyAreMade":  webhooksSubscribeFromWhenTheyAreMade,
	"DeliveriesComeDueInOrderAndArePaged":   deliveriesComeDueInOrderAndArePaged,
	"AMembershipIsOfOneWorkspace":           aMembershipIsOfOneWorkspace,
	"AuditEntriesAreFilteredAndSwept":       auditEntriesAreFilteredAndSwept,
	"UsersAndTokens":                        usersAndTokens,
	"ASnapshotOutlastsItsLastClaim":         aSnapshotOutlastsItsLastClaim,
	"SignInsAreBoundedInNumberAndTime":      signInsAreBoundedInNumberAndTime,
}

func runSuite(t *testing.T, source func(*testing.T) string, open func(*testing.T, string) (*store.DB, error)) {
	for name, test := range suite {
		t.Run(name, func(t *testing.T) {
			source := source(t)
			test(t, func() *store.DB {
				db := value(open(t, source))(t)
				t.Cleanup(func() { db.Close() })
				return db
			})
		})
	}
}

func TestSQLite(t *testing.T) {
	runSuite(t, func(t *testing.T) string {
		return storetest.SQLiteFile(t, filepath.Join(t.TempDir(), "odd name?#%.db"))
	},
		func(t *testing.T, path string) (*store.DB, error) { return store.OpenSQLite(t.Context(), path) })
}

func TestPostgreSQL(t *testing.T) {
	server := storetest.PostgresURL(t)
	runSuite(t, func(t *testing.T) string { return storetest.NewSchema(t, server) },
		func(t *testing.T, url string) (*store.DB, error) { return store.OpenPostgres(t.Context(), url) })
}

func TestADatabaseFromALaterVersionIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	must(t, value(store.OpenSQLite(t.Context(), path))(t).Close())
	raw := value(sql.Open("sqlite", path))(t)
	value(raw.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)`))(t)
	must(t, raw.Close())
	if _, err := store.OpenSQLite(t.Context(), path); err == nil || !strings.Contains(err.Error(), "later Sandlot") {
		t.Errorf("got %v", err)
	}
}

var must = testenv.Must

func value[T any](v T, err error) func(testing.TB) T { return testenv.Value(v, err) }

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func write(t *testing.T, db *store.DB, fn func(*store.Tx) error) {
	t.Helper()
	must(t, db.Write(t.Context(), fn))
}

func eventTypes(t *testing.T, db *store.DB, user api.User) (types []api.EventType) {
	for _, e := range value(db.Events(t.Context(), store.Scope{Workspace: user.Workspace}, store.EventFilter{}, 0, 1000))(t) {
		types = append(types, e.Type)
	}
	return types
}

func recordsComeBackAsTheyWent(t *testing.T, open func() *store.DB) {
	db := open()
	first := value(db.BeginEpoch(t.Context()))(t)
	sb := storetest.AddSandbox(t, db, storetest.AddUser(t, db), api.SandboxSettings{
		Name: "naïve", Env: map[string]string{"A": "'; DROP TABLE sandboxes; --"}, Resources: api.Resources{CPUs: 0.5},
	})
	c := storetest.AddCommand(t, db, sb)
	equal(t, value(db.UnsettledCommands(t.Context()))(t), []store.Command{c})
	settled := c
	settled.ExitCode, settled.State, settled.StopRequested, settled.SettledAt = new(0), api.CommandExited, true, store.Now()
	must(t, db.WriteSynced(t.Context(), func(tx *store.Tx) error { return tx.UpdateCommand(t.Context(), c, settled) }))

	sb.IdleSince = settled.SettledAt
	db = open()
	equal(t, value(db.BeginEpoch(t.Context()))(t), store.Installation{ID: first.ID, Epoch: first.Epoch + 1})
	equal(t, value(db.Sandbox(t.Context(), sb.ID))(t), sb)
	equal(t, value(db.TendedSandboxes(t.Context()))(t), []store.Sandbox{sb})
	equal(t, value(db.Command(t.Context(), c.ID))(t), settled)
	equal(t, value(db.CountUnsettledCommands(t.Context(), sb.ID))(t), 0)
	if _, err := db.Sandbox(t.Context(), "\x00\xff"); !store.IsNotFound(err) {
		t.Errorf("an id that isn't text gave %v", err)
	}
}

func aStateChangeIsCheckedAndHasItsEvent(t *testing.T, open func() *store.DB) {
	db := open()
	user := storetest.AddUser(t, db)
	running := storetest.AddSandbox(t, db, user, api.SandboxSettings{})
	change := func(old store.Sandbox, state api.State) (store.Sandbox, error) {
		sb := old
		sb.State = state
		return sb, db.Write(t.Context(), func(tx *store.Tx) error { return tx.UpdateSandbox(t.Context(), old, sb) })
	}
	if _, err := change(running, api.StateOff); err == nil {
		t.Error("a running sandbox went off without stopping")
	}
	stopping := value(change(running, api.StateStopping))(t)
	if _, err := change(running, api.StatePausing); !store.IsNotFound(err) {
		t.Errorf("a change from a stale state gave %v", err)
	}
	deleted := stopping
	deleted.State, deleted.Instance, deleted.DeletedAt, deleted.InTrash = api.StateOff, "", store.Now(), true
	write(t, db, func(tx *store.Tx) error { return tx.UpdateSandbox(t.Context(), stopping, deleted) })

	equal(t, eventTypes(t, db, user), []api.EventType{"sandbox.created", "sandbox.stopping", "sandbox.deleted"})
	equal(t, len(value(db.Trash(t.Context(), deleted.DeletedAt.Add(-time.Second)))(t)), 0)
	equal(t, value(db.Trash(t.Context(), deleted.DeletedAt))(t), []string{running.ID})
	equal(t, value(db.CountInstances(t.Context()))(t), 0)
}

func aFailedWriteLeavesNothing(t *testing.T, open func() *store.DB) {
	db := open()
	user := storetest.AddUser(t, db)
	taken := storetest.AddSandbox(t, db, user, api.SandboxSettings{Name: "taken"})
	refusal := errors.New("changed my mind")
	for _, second := range []func(*store.Tx) error{
		func(*store.Tx) error { return refusal },
		func(tx *store.Tx) error {
			twin := taken
			twin.ID = "twin"
			return tx.AddSandbox(t.Context(), twin)
		},
	} {
		err := db.Write(t.Context(), func(tx *store.Tx) error {
			must(t, tx.AddEvent(t.Context(), api.Event{Type: "doomed", Workspace: user.Workspace}))
			return second(tx)
		})
		if err == nil {
			t.Error("the write succeeded")
		}
	}
	storetest.AddCommand(t, db, taken)
	equal(t, eventTypes(t, db, user), []api.EventType{"sandbox.created", "command.started"})
}

func serversTakeTurns(t *testing.T, open func() *store.DB) {
	servers := []*store.DB{open(), open()}
	user := storetest.AddUser(t, servers[0])
	sb := storetest.AddSandbox(t, servers[0], user, api.SandboxSettings{})
	const writes = 40
	var writing sync.WaitGroup
	for i := range writes {
		writing.Go(func() {
			err := servers[i%2].Write(t.Context(), func(tx *store.Tx) error {
				old, err := tx.Sandbox(t.Context(), sb.ID)
				next := old
				next.Reason += "x"
				return errors.Join(err, tx.UpdateSandbox(t.Context(), old, next),
					tx.AddEvent(t.Context(), api.Event{Type: api.EventType(next.Reason), Workspace: user.Workspace}))
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	writing.Wait()
	events := value(servers[1].Events(t.Context(), store.Scope{Workspace: user.Workspace}, store.EventFilter{}, 1, 1000))(t)
	equal(t, len(events), writes)
	for i, e := range events {
		equal(t, fmt.Sprint(e.ID, " ", len(e.Type)), strconv.Itoa(i+2)+" "+strconv.Itoa(i+1))
	}
}

func listsAreScopedFilteredAndPaged(t *testing.T, open func() *store.DB) {
	db := open()
	user, outsider := storetest.AddUser(t, db), storetest.AddUser(t, db)
	storetest.AddSandbox(t, db, outsider, api.SandboxSettings{Name: "0"})
	var ids []string
	for i := range 5 {
		ids = append(ids, storetest.AddSandbox(t, db, user, api.SandboxSettings{Name: strconv.Itoa(i), Labels: map[string]string{"odd": strconv.Itoa(i % 2)}}).ID)
	}
	own := store.Scope{Workspace: user.Workspace, Owner: user.ID}
	list := func(f store.SandboxFilter) (names string) {
		for p := (api.Paging{Limit: 2}); ; {
			page := value(db.Sandboxes(t.Context(), own, f, p))(t)
			for _, sb := range page.Items {
				names += sb.Settings.Name
			}
			if p.Cursor = page.NextCursor; p.Cursor == "" {
				return names
			}
		}
	}
	equal(t, list(store.SandboxFilter{}), "43210")
	equal(t, list(store.SandboxFilter{Labels: []store.LabelFilter{{Name: "odd", Value: "1"}}}), "31")
	equal(t, list(store.SandboxFilter{Labels: []store.LabelFilter{{Name: "odd", AnyValue: true}}, IDPrefix: ids[2][:12]}), "2")
	equal(t, list(store.SandboxFilter{State: api.StateOff}), "")
	equal(t, value(db.SandboxNamed(t.Context(), own, "0"))(t).ID, ids[0])
}

func onlyARunningInstanceTakesSteps(t *testing.T, open func() *store.DB) {
	db := open()
	sb, ran := storetest.AddSandbox(t, db, storetest.AddUser(t, db), api.SandboxSettings{}), store.Now()
	write(t, db, func(tx *store.Tx) error {
		equal(t, value(tx.TakeStep(t.Context(), sb, 1, ran))(t), int64(1))
		equal(t, value(tx.TakeStep(t.Context(), sb, 1, time.Time{}))(t), int64(2))
		equal(t, value(tx.Sandbox(t.Context(), sb.ID))(t).LastActiveAt, ran)
		_, err := tx.TakeStep(t.Context(), store.Sandbox{ID: sb.ID, State: sb.State, Instance: "earlier"}, 1, ran)
		equal(t, err, store.ErrNotFound)

		stopping := sb
		stopping.State = api.StateStopping
		must(t, tx.UpdateSandbox(t.Context(), sb, stopping))
		_, err = tx.TakeStep(t.Context(), sb, 1, ran)
		equal(t, err, store.ErrNotFound)
		return nil
	})
}

func chunksAreFoundByPosition(t *testing.T, open func() *store.DB) {
	db := open()
	c := storetest.AddCommand(t, db, storetest.AddSandbox(t, db, storetest.AddUser(t, db), api.SandboxSettings{}))
	const far = 1 << 40
	chunks := []store.Chunk{
		{End: record.Position{far, 0}},
		{Start: record.Position{far, 0}, End: record.Position{far, 3}, Records: []byte("12\x00\xff")},
		{Start: record.Position{far, 3}, End: record.Position{far + 2, 3}, Records: []byte("123")},
	}
	for _, chunk := range chunks {
		write(t, db, func(tx *store.Tx) error { return tx.AddChunk(t.Context(), c.ID, chunk) })
	}
	equal(t, value(db.Chunks(t.Context(), c.ID))(t), chunks)
	equal(t, value(db.ChunksBeyond(t.Context(), c.ID, 0, record.Position{2 * far, 0}, 1))(t), chunks[1:2])
	write(t, db, func(tx *store.Tx) error { return tx.DeleteChunks(t.Context(), c.ID, far, far+5) })
	equal(t, value(db.Chunks(t.Context(), c.ID))(t), chunks[:1])

	write(t, db, func(tx *store.Tx) error { return tx.EraseSandboxLogs(t.Context(), c.Sandbox) })
	equal(t, len(value(db.Chunks(t.Context(), c.ID))(t)), 0)
	equal(t, db.Write(t.Context(), func(tx *store.Tx) error { return tx.AddChunk(t.Context(), c.ID, chunks[1]) }), store.ErrNotFound)
}

func keysAreClaimedOnceAndExpire(t *testing.T, open func() *store.DB) {
	db := open()
	claim := func(k store.Key) (kept store.Key, fresh bool) {
		write(t, db, func(tx *store.Tx) (err error) {
			kept, fresh, err = tx.ClaimKey(t.Context(), k)
			return err
		})
		return kept, fresh
	}
	key := store.Key{Workspace: "w", User: "u", Name: "k", Fingerprint: []byte{0, 1}, Resource: "first", CreatedAt: store.Now()}
	retry := key
	retry.Resource = "second"
	claim(key)
	key.Status, key.Body = 201, []byte("{}")
	write(t, db, func(tx *store.Tx) error { return tx.AnswerKey(t.Context(), key) })
	kept, fresh := claim(retry)
	equal(t, []any{kept, fresh}, []any{key, false})

	write(t, db, func(tx *store.Tx) error { return tx.DeleteKeysBefore(t.Context(), key.CreatedAt.Add(time.Second)) })
	kept, fresh = claim(retry)
	equal(t, []any{kept, fresh}, []any{retry, true})
}

func usersAndTokens(t *testing.T, open func() *store.DB) {
	db := open()
	user, outsider := storetest.AddUser(t, db), storetest.AddUser(t, db)
	token := api.Token{ID: "t", Name: "ci", User: user.ID, Workspace: user.Workspace, CreatedAt: store.Now()}
	write(t, db, func(tx *store.Tx) error { return tx.AddToken(t.Context(), token, []byte{0, 255}) })

	equal(t, value(db.TokenByHash(t.Context(), []byte{0, 255}))(t), token)
	equal(t, value(db.Tokens(t.Context(), store.Scope{Workspace: user.Workspace}, api.Paging{}))(t).Items, []api.Token{token})
	equal(t, value(db.Members(t.Context(), user.Workspace, api.Paging{}))(t).Items, []api.User{user})
	_, err := db.Member(t.Context(), user.Workspace, outsider.ID)
	equal(t, err, store.ErrNotFound)
}
