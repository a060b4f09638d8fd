package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
)

const e2bSettings = `
[sandbox]
allow_root = %t
[images]
auto_pull = false
[egress]
allow_private = ["127.0.0.1/32"]
ca_files = [%q]
hosts = { "a.example.com" = "127.0.0.1", "b.example.com" = "127.0.0.1", "one.test" = "127.0.0.1", "two.test" = "127.0.0.1" }
`

// e2bServer is the server that all of E2B's clients share.
type e2bServer struct {
	*server
	env []string // points the clients at it, and tells support.js what it has
}

// e2bTests holds the tests in Go that use the shared server, by name. Their files add them.
var e2bTests = map[string]func(*testing.T, e2bServer){}

func addE2BTest(name string, test func(*testing.T, e2bServer)) bool {
	e2bTests[name] = test
	return true
}

func newE2BServer(t *testing.T) e2bServer {
	host, root := newGuardedHost(t, "the-real-value", nil), rootIsPossible(t)
	s := e2bServer{server: newServer(t, options{settings: fmt.Sprintf(e2bSettings, root, host.caFile)})}
	s.env = []string{
		"E2B_API_URL=" + s.URL, "E2B_SANDBOX_URL=" + s.URL, "E2B_VOLUME_API_URL=" + s.URL, "E2B_DOMAIN=localhost",
		"E2B_API_KEY=" + api.E2BKey(s.Token), "NO_UPDATE_NOTIFIER=1", "TEST_GUARDED_PORT=" + host.port,
	}
	if archive, err := os.Open(os.Getenv("LAB_IMAGE_ARCHIVE")); err == nil && declares(t, canTakeImages) {
		defer archive.Close()
		value(s.LoadImages(t.Context(), archive, "base"))(t)
		s.env = append(s.env, "TEST_HAS_IMAGE=1")
	}
	if root {
		s.env = append(s.env, "TEST_HAS_ROOT=1")
	}
	return s
}

// TestE2B runs each file of e2e/clients/e2b with the newest SDK, or with each of those that its
// first line lists after "// sdks: ".
func TestE2B(t *testing.T) {
	t.Parallel()
	node(t, nil)
	s := newE2BServer(t)
	for _, path := range value(filepath.Glob("clients/e2b/*.test.js"))(t) {
		first, _, _ := strings.Cut(string(value(os.ReadFile(path))(t)), "\n")
		packages, listed := strings.CutPrefix(first, "// sdks: ")
		if !listed {
			packages = "e2b"
		}
		t.Run(strings.TrimSuffix(filepath.Base(path), ".test.js"), func(t *testing.T) {
			if strings.Contains(first, "the host's") {
				needs(t, canMountHost)
			}
			for name := range strings.SplitSeq(packages, ", ") {
				t.Run(name, func(t *testing.T) {
					testNode(t, append(slices.Clone(s.env), "TEST_E2B_PACKAGE="+name), "e2b/"+filepath.Base(path))
				})
			}
		})
	}
	for name, test := range e2bTests {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}
