package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/browse/chromium"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/testenv"
)

// headlessShell is Debian's Chromium without a browser's window, which costs less to drive.
const headlessShell = "/usr/lib/chromium/chromium-headless-shell"

const consoleSettings = `
[limits]
log_mb = 100
[images]
auto_pull = false
[egress]
allow_private = ["127.0.0.1/32"]
[webhooks]
allow_private = ["127.0.0.1/32"]
`

// TestConsole runs every file of e2e/clients/console, with one server and one browser.
// docs/console.md has the variables that choose the files and the build, and ask for screenshots.
func TestConsole(t *testing.T) {
	t.Parallel()
	node(t, nil)
	browser, err := chromium.Find(headlessShell)
	if err != nil {
		browser, err = chromium.Find("")
	}
	if err != nil {
		testenv.Missing(t, "%v", err)
	}
	settings := consoleSettings + newIdentityProvider(t)
	if build := os.Getenv("CONSOLE_BUILD"); build != "" {
		settings += fmt.Sprintf("[console]\nbundle = %q\n", build)
	}
	s := newServer(t, options{settings: settings})
	crowded := s.crowd(1000)
	img := imageOf(t, nil, tarOfTree(map[string]string{"lower": "1"}), tarOfTree(map[string]string{"upper": "2"}))
	saved := filepath.Join(t.TempDir(), "saved.tar")
	must(t, os.WriteFile(saved, value(io.ReadAll(img.saved(t, "saved:1")))(t), 0o600))
	guestPIDs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprint(w, tested.guestPID(s, req.URL.Path[1:]))
	}))
	defer guestPIDs.Close()
	env := []string{
		"TEST_URL=" + s.URL, "TEST_GUEST_PIDS=" + guestPIDs.URL, "TEST_LINK=" + s.link, "TEST_TOKEN=" + s.Token, "TEST_CROWDED_TOKEN=" + crowded.Token,
		"TEST_CHROMIUM=" + browser, "TEST_PRIVATE_IMAGE=" + newRegistry(t).push("private/tools:1", img), "TEST_SAVED_IMAGE=" + saved,
	}
	for _, name := range []string{"CONSOLE_FILES", "CONSOLE_SCREENSHOTS", "CONSOLE_PATIENCE_MS"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	testNode(t, env, "console/all.js")
}

// crowd returns the admin of a new workspace, who has many sandboxes that are off. Their records
// are written straight to the store, since starting each would take half a minute, and
// are only good for listing.
func (s *server) crowd(sandboxes int) *server {
	onlyOnSQLite(s.t)
	t, admin := s.t, s.workspace("crowded")
	me := admin.me()
	s.stop()
	defer s.start()
	db := value(store.OpenSQLite(t.Context(), filepath.Join(s.Data, "sandlot.db")))(t)
	defer db.Close()
	must(t, db.Write(t.Context(), func(tx *store.Tx) error {
		for i := range sandboxes {
			must(t, tx.AddSandbox(t.Context(), store.Sandbox{
				ID: ident.New(), Workspace: me.Workspace, Owner: me.ID, State: api.StateOff, CreatedAt: store.Now(),
				Settings: api.SandboxSettings{Name: fmt.Sprintf("box-%04d", i)},
			}))
		}
		return nil
	}))
	return admin
}
