package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testenv"
)

// The app tells the page around it what it shows. Its count of versions would begin again after a reload.
const viteApp = `
echo '<script type="module" src="/main.js"></script>' >index.html
echo 'export default "first"' >word.js
cat >main.js <<'END'
import word from "./word.js"
let versions = 0
const show = (word) => parent.postMessage("version " + ++versions + " is " + word + "; cookies: [" + document.cookie + "] query: [" + location.search + "]", "*")
import.meta.hot.accept("./word.js", (module) => show(module.default))
show(word)
END`

const embeddingPage = `<script>onmessage = (e) => fetch("/heard?text=" + encodeURIComponent(e.data))</script><iframe src=%q></iframe>`

func TestViteHotReloadsThroughAPrivatePreviewInAnotherSitesIframe(t *testing.T) {
	needs(t, canMountHost) // for Vite itself
	t.Parallel()
	modules := value(filepath.Abs("testdata/vite/node_modules"))(t)
	if _, err := os.Stat(modules); err != nil {
		testenv.Missing(t, "Vite isn't installed; run: npm ci --ignore-scripts --prefix e2e/testdata/vite")
	}
	requirePrograms(t, "/usr/bin/node")
	s := newServer(t)
	sb := s.create(api.SandboxSettings{Mounts: []api.Mount{{Path: "/vite/node_modules", HostPath: modules, ReadOnly: true}}})
	s.expect(sb, viteApp, "")
	s.serveOn(sb, 5173, api.CommandRequest{Command: "node /vite/node_modules/vite/bin/vite.js"})
	s.preview(sb, 5173, false)
	signed := value(s.SignPreview(t.Context(), sb, 5173, api.SignRequest{}))(t)

	var heard transcript
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintln(&heard, req.FormValue("text"))
		fmt.Fprintf(w, embeddingPage, signed.URL)
	}))
	t.Cleanup(site.Close)
	hears := func(text string) {
		t.Helper()
		testenv.Eventually(t, "the app says "+text, func() bool { return strings.Contains(heard.String(), text) })
	}
	serverHost, _, _ := strings.Cut(strings.TrimPrefix(s.URL, "http://"), ":")
	openInChromium(t, site.URL, "--test-third-party-cookie-phaseout",
		"--host-resolver-rules=MAP *.localhost "+serverHost+", MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")

	hears("version 1 is first; cookies: [] query: []")
	// Again and again, since Vite drops an update that comes before the page's WebSocket.
	s.run(sb, api.CommandRequest{Command: `while echo 'export default "second"' >word.js; do sleep 1; done`, Background: api.BackgroundNow})
	hears("version 2 is second")
}

// openInChromium leaves a page open until the test ends.
func openInChromium(t *testing.T, page string, flags ...string) {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, "%v", err)
	}
	home := value(os.MkdirTemp(scratch, ""))(t)
	flags = append(flags, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--no-proxy-server",
		"--disable-component-update", "--disable-sync", "--disable-extensions", "--disable-dev-shm-usage", "--user-data-dir="+home)
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	var log transcript
	browser := exec.Command(program, append(flags, page)...)
	browser.Env, browser.Stderr = append(os.Environ(), "HOME="+home, "TMPDIR="+home), &log
	browser.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, browser.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-browser.Process.Pid, syscall.SIGKILL)
		if _ = browser.Wait(); t.Failed() {
			t.Logf("Chromium said:\n%.3000s", log.String())
		}
	})
}
