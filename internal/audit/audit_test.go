package audit_test

import (
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/audit"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

const retention = time.Hour

func newTrail(t testing.TB) (*audit.Trail, *store.DB) {
	db := storetest.SQLite(t)
	trail := audit.New(db, retention, slog.New(slog.DiscardHandler))
	t.Cleanup(trail.Close)
	return trail, db
}

func entry() api.AuditEntry {
	return api.AuditEntry{ID: ident.New(), Time: store.Now(), Workspace: "w", Action: "createSandbox"}
}

// stored counts the entries in the database, without the flush that reading the trail does.
func stored(t *testing.T, db *store.DB) (n int) {
	for p := (api.Paging{Limit: api.MaxPageSize}); ; {
		page, err := db.AuditEntries(t.Context(), store.Scope{Workspace: "w"}, api.AuditFilter{}, p)
		must(t, err)
		if n, p.Cursor = n+len(page.Items), page.NextCursor; p.Cursor == "" {
			return n
		}
	}
}

var must = testenv.Must

func TestAddingDoesNotWaitForTheDatabase(t *testing.T) {
	trail, db := newTrail(t)
	must(t, db.Write(t.Context(), func(*store.Tx) error {
		trail.Add(entry())
		return nil
	}))
	testenv.Eventually(t, "the entry is stored unasked", func() bool { return stored(t, db) == 1 })
}

func TestClosingStoresEveryEntryOnceAndSweepingTakesThemAll(t *testing.T) {
	const callers, each = 4, 400
	trail, db := newTrail(t)
	var adding sync.WaitGroup
	for range callers {
		adding.Go(func() {
			for range each {
				trail.Add(entry())
			}
		})
	}
	adding.Wait()
	trail.Close()
	for _, step := range []struct {
		age  time.Duration
		kept int
	}{{retention - time.Minute, callers * each}, {retention + time.Minute, 0}} {
		must(t, trail.Sweep(t.Context(), time.Now().Add(step.age)))
		if got := stored(t, db); got != step.kept {
			t.Errorf("at the age of %v there are %d entries, want %d", step.age, got, step.kept)
		}
	}
}

func TestWhatCannotBeStoredIsLogged(t *testing.T) {
	var log strings.Builder
	db := storetest.SQLite(t)
	trail, e := audit.New(db, retention, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError}))), entry()
	must(t, db.Close())
	trail.Add(e)
	trail.Close()
	if !strings.Contains(log.String(), e.ID) {
		t.Errorf("the log has %q", log.String())
	}
}

// BenchmarkCall is all that admission and the trail cost a call. A read is admitted but not recorded.
func BenchmarkCall(b *testing.B) {
	for name, reads := range map[string]bool{"read": true, "change": false} {
		b.Run(name, func(b *testing.B) {
			trail, db := newTrail(b)
			service := auth.New(db, trail)
			secret, err := service.IssueAdminToken(b.Context())
			must(b, err)
			for b.Loop() {
				_, call, err := service.Admit(b.Context(), auth.Credentials{Secret: secret}, auth.Operation{Action: "a", Targets: []string{"t"}, Reads: reads})
				must(b, err)
				call.Record(nil)
				call.End()
			}
		})
	}
}
