package event_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/event"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

const retention = time.Hour

// newLog returns a log of n events, and the context of the admin whose they are.
func newLog(t *testing.T, n int) (context.Context, *event.Service) {
	db := storetest.SQLite(t)
	admin := auth.Actor{User: storetest.AddUser(t, db)}
	must(t, db.Write(t.Context(), func(tx *store.Tx) error {
		for range n {
			must(t, tx.AddEvent(t.Context(), api.Event{Type: api.EventCommandStarted, Workspace: admin.Workspace, Owner: admin.ID}))
		}
		return nil
	}))
	return auth.With(t.Context(), admin), event.New(db, nil, retention)
}

var must = testenv.Must

func TestOneSweepTakesAsManyBatchesAsItNeeds(t *testing.T) {
	const n = 1234
	ctx, log := newLog(t, n)
	for _, step := range []struct {
		age  time.Duration
		kept int
	}{{retention - time.Minute, 1}, {retention + time.Minute, 0}} {
		must(t, log.Sweep(ctx, time.Now().Add(step.age)))
		page, err := log.List(ctx, event.Query{Limit: 1}, 0)
		must(t, err)
		if want := []string{strconv.Itoa(n), "1"}[step.kept]; len(page.Items) != step.kept || page.NextCursor != want {
			t.Errorf("at the age of %v the log begins with %+v", step.age, page)
		}
	}
}

func TestAReaderThatRetentionOvertakesIsToldOfTheGap(t *testing.T) {
	ctx, log := newLog(t, 5)
	begun, err := log.Open(ctx, event.Query{Limit: 2})
	must(t, err)
	fresh, err := log.Open(ctx, event.Query{})
	must(t, err)
	_, err = begun.Read(ctx)
	must(t, err)
	must(t, log.Sweep(ctx, time.Now().Add(2*retention)))

	if _, err := begun.Read(ctx); api.CodeOf(err) != api.CodeConflict || !strings.Contains(err.Error(), "events 3 to 5") {
		t.Errorf("the reader that had begun got %v", err)
	}
	if page, err := fresh.Read(ctx); err != nil || page.NextCursor != "5" {
		t.Errorf("the reader with no cursor got %+v, %v", page, err)
	}
}
