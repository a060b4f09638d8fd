package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/browse/chromium"
	"github.com/sandlot/sandlot/internal/testenv"
)

var _ = addAccess(map[string]accessRow{
	"getBrowser":     {refuses: forOwners},
	"closeBrowser":   {refuses: forOwners},
	"openPage":       {refuses: forOwners, body: `{"url":"http://localhost/"}`},
	"clickInPage":    {refuses: forOwners, body: `{"ref":1}`},
	"typeInPage":     {refuses: forOwners, body: `{"text":"x"}`},
	"readPage":       {refuses: forOwners, query: "timeout_ms=-1"}, // so that the owner needs no browser to be told apart
	"screenshotPage": {refuses: forOwners, query: "timeout_ms=-1"},
	"closePage":      {refuses: forOwners},
}, func(_ *server, ids map[string]string) { ids["{page}"] = api.DefaultBrowserPage })

// surfer uses one sandbox's browser, on a site that the host serves as a.test.
type surfer struct {
	*server
	sandbox string
	port    int
}

// newSurfer starts a server with more settings under [browser], and a sandbox that may reach only a.test.
func newSurfer(t *testing.T, id identity, more string, site http.Handler) surfer {
	needs(t, canMountHost) // Chromium is the host's
	if _, err := chromium.Find(""); err != nil {
		testenv.Missing(t, "%v", err)
	}
	s := newServer(t, options{identity: id, settings: egressSettings(newMockDNS(t), "") + "[browser]\nenabled = true\ntimeout_ms = 120000\n" + more})
	return surfer{s, s.create(api.SandboxSettings{Network: api.Network{Default: "deny", Allow: []string{"a.test"}}}), servePort(t, site)}
}

// in is the same surfer for a subtest.
func (s surfer) in(t *testing.T) surfer {
	copied := *s.server
	copied.t, s.server = t, &copied
	return s
}

// url completes a path, and fills in the site's port.
func (s surfer) url(address string) string {
	if strings.HasPrefix(address, "/") {
		address = "http://a.test:PORT" + address
	}
	return strings.ReplaceAll(address, "PORT", strconv.Itoa(s.port))
}

func (s surfer) visit(address string) *api.BrowserPage {
	s.t.Helper()
	return value(s.OpenPage(s.t.Context(), s.sandbox, api.BrowserOpen{URL: s.url(address)}))(s.t)
}

// send is a request beneath the browser's route.
func (s surfer) send(method, path, body string) response {
	s.t.Helper()
	return s.request(method, "/v1/sandboxes/"+s.sandbox+"/browser"+path, strings.ReplaceAll(body, "PORT", strconv.Itoa(s.port)))
}

func (s surfer) act(action, body string) *api.BrowserPage {
	s.t.Helper()
	return decode[*api.BrowserPage](s.t, s.send("POST", "/"+action, body), http.StatusOK)
}

func (s surfer) failsToOpen(address string, code api.Code, cause string) {
	s.t.Helper()
	expectProblem(s.t, s.send("POST", "/open", fmt.Sprintf(`{"url":%q}`, s.url(address))), code, cause)
}

func (s surfer) shows(page *api.BrowserPage, texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		if !strings.Contains(page.Markdown, text) {
			s.t.Errorf("%s doesn't show %q, but:\n%.2000s\nnotes: %q", page.URL, text, page.Markdown, page.Notes)
		}
	}
}

func (s surfer) instance() string { return value(s.Browser(s.t.Context(), s.sandbox))(s.t).InstanceID }

// traces returns what browsers have in the data folder.
func (s surfer) traces() []string {
	return value(filepath.Glob(filepath.Join(s.Data, "*", "browser-*")))(s.t)
}

// processes returns the host's pids of the browser's guest and of all beneath it, parents first.
func (s surfer) processes() []int {
	record := value(os.ReadFile(filepath.Join(s.Data, "instances", s.instance(), "guest")))(s.t)
	pids := []int{value(strconv.Atoi(strings.Fields(string(record))[1]))(s.t)}
	children := map[int][]int{}
	for _, path := range value(filepath.Glob("/proc/[0-9]*/status"))(s.t) {
		status, _ := os.ReadFile(path)
		if _, rest, ok := strings.Cut(string(status), "\nPid:"); ok {
			var pid, parent int
			_, _ = fmt.Sscanf(rest, "%d\nPPid:%d", &pid, &parent)
			children[parent] = append(children[parent], pid)
		}
	}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids
}

// crash kills those of the browser's processes whose command line has a word.
func (s surfer) crash(word string) {
	s.t.Helper()
	doomed := slices.DeleteFunc(s.processes(), func(pid int) bool {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return !strings.Contains(string(line), word)
	})
	if len(doomed) == 0 {
		s.t.Fatalf("the browser has no process with %s", word)
	}
	for _, pid := range doomed {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}
