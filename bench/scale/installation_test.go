package scale

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/server"
	"github.com/sandlot/sandlot/internal/store"
)

// atWork is how many sandboxes are running, each with a task, in an installation of any size.
const atWork = 10

// installation is a server with a history.
type installation struct {
	size
	settings config.Config
	driver   *fakeDriver

	t     *testing.T
	url   string
	sweep func(context.Context, time.Time) error
	stop  func()
}

// newInstallation returns one in PostgreSQL, or with no URL in SQLite.
func newInstallation(t *testing.T, total size, database string) *installation {
	in := &installation{size: total, settings: config.Default(), driver: &fakeDriver{instances: map[string]bool{}}}
	in.settings.Data, in.settings.Database, in.settings.Listen = t.TempDir(), database, "127.0.0.1:0"
	return in
}

func (in *installation) fill(ctx context.Context) (err error) {
	var loader *store.Loader
	if in.settings.Database == "" {
		loader, err = store.LoadSQLite(ctx, filepath.Join(in.settings.Data, "sandlot.db"), store.SchemaVersion())
	} else {
		loader, err = store.LoadPostgres(ctx, in.settings.Database, store.SchemaVersion())
	}
	if err != nil {
		return err
	}
	defer loader.Close()
	for _, table := range loader.Tables {
		if _, err := loader.Load(ctx, table, history(in.size, table)); err != nil {
			return fmt.Errorf("%s: %w", table.Name, err)
		}
	}
	return loader.Commit(ctx, "scale")
}

// start returns once the server takes requests.
func (in *installation) start() {
	ctx, cancel := context.WithCancel(context.Background())
	urls, ended := make(chan string, 1), make(chan error, 1)
	options := server.Options{
		Config: in.settings, Driver: in.driver, Log: slog.New(slog.NewTextHandler(in.t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
		Housekeeper: func(sweep func(context.Context, time.Time) error) { in.sweep = sweep },
		Ready:       func(url, _ string) { urls <- url },
	}
	go func() { ended <- server.Run(ctx, options) }()
	in.stop = sync.OnceFunc(func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		<-ended
	})
	select {
	case in.url = <-urls:
		in.t.Cleanup(in.stop)
	case err := <-ended:
		in.t.Fatalf("the server didn't start: %v", err)
	}
}

func (in *installation) beginWork() {
	for n := range atWork {
		in.call("admin", "POST /v1/sandboxes", fmt.Sprintf(`{"name":"live%d"}`, n))
		in.call("admin", fmt.Sprintf("POST /v1/sandboxes/live%d/commands", n), `{"command":"`+endless+`","background":"now"}`)
	}
}

// call makes a request that must succeed, and returns its reply.
func (in *installation) call(user, request, body string) []byte {
	method, path, _ := strings.Cut(request, " ")
	req, _ := http.NewRequest(method, in.url+path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+tokenOf(user))
	req.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		in.t.Fatal(err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode >= http.StatusMultipleChoices {
		in.t.Fatalf("%s: %s %s (%v)", request, reply.Status, text, err)
	}
	return text
}

func countItems(page []byte) int {
	var decoded struct{ Items []json.RawMessage }
	_ = json.Unmarshal(page, &decoded) // then it has none
	return len(decoded.Items)
}
