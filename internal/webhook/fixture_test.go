package webhook

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/netclass"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

// fixture is a service that may reach 127.0.0.1 and has yet to be started, and an admin who calls it.
type fixture struct {
	*Service
	t     *testing.T
	admin context.Context
	user  api.User
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	db := storetest.SQLite(t)
	f := &fixture{t: t, user: storetest.AddUser(t, db)}
	f.admin = auth.With(t.Context(), auth.Actor{User: f.user})
	f.Service = New(db, loopback(t), slog.New(slog.NewTextHandler(t.Output(), nil)))
	t.Cleanup(f.Close)
	must(t, f.UseKey(t.Context(), seal.New([]byte("key"))))
	return f
}

func loopback(t *testing.T) []netclass.Range {
	var r netclass.Range
	must(t, r.UnmarshalText([]byte("127.0.0.1/32")))
	return []netclass.Range{r}
}

// receiver returns the URL of a server on loopback.
func (f *fixture) receiver(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	f.t.Cleanup(func() {
		f.Close()
		server.Close()
	})
	return server.URL
}

// subscribe returns the id of a webhook with a receiver of its own.
func (f *fixture) subscribe(handler http.HandlerFunc) string {
	w, err := f.Create(f.admin, ident.New(), api.WebhookRequest{URL: f.receiver(handler)})
	must(f.t, err)
	return w.ID
}

func (f *fixture) addEvents(n int) {
	must(f.t, f.db.Write(f.admin, func(tx *store.Tx) error {
		for range n {
			must(f.t, tx.AddEvent(f.admin, api.Event{Type: api.EventCommandStarted, Workspace: f.user.Workspace, Owner: f.user.ID}))
		}
		return nil
	}))
}

// await returns the webhook's newest delivery, once that is in the state and has had an attempt.
func (f *fixture) await(webhook string, state api.DeliveryState) api.WebhookDelivery {
	f.t.Helper()
	var newest []api.WebhookDelivery
	testenv.Eventually(f.t, "the newest delivery is "+string(state), func() bool {
		page, err := f.Deliveries(f.admin, webhook, "", api.Paging{Limit: 1})
		must(f.t, err)
		newest = page.Items
		return len(newest) > 0 && newest[0].State == state && len(newest[0].Attempts) > 0
	})
	return newest[0]
}

func (f *fixture) awaitNoCourier() {
	f.t.Helper()
	testenv.Eventually(f.t, "every courier has left", func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return len(f.couriers) == 0
	})
}

var must = testenv.Must
