package e2e

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/store/storetest"
)

// testedDatabase is $SANDLOT_TEST_DATABASE. With "postgres" every server is on PostgreSQL. With
// "replicas" it also has a twin that makes its sandboxes, so that tests reach them through a
// replica which doesn't hold them. $SANDLOT_TEST_POSTGRES spares each test a PostgreSQL of its own.
var testedDatabase = os.Getenv("SANDLOT_TEST_DATABASE")

// onTestedDatabase adds that database to the options of a server that names none.
func onTestedDatabase(t *testing.T, o options) options {
	if !slices.Contains([]string{"", "postgres", "replicas"}, testedDatabase) {
		t.Fatalf("SANDLOT_TEST_DATABASE: choose postgres or replicas, not %q", testedDatabase)
	}
	if testedDatabase != "" && !slices.Contains(o.args, "--database") && o.identity == (identity{}) {
		o.args, o.twin = append(o.args, "--database", storetest.PostgresURL(t)), testedDatabase == "replicas"
	}
	return o
}

// onlyOnSQLite skips a test that goes behind the server's back to its file.
func onlyOnSQLite(t *testing.T) {
	t.Helper()
	if testedDatabase != "" {
		t.Skip("it is about SQLite's file")
	}
}

// withoutTwin skips a test that is about the settings or the counters of one process.
func withoutTwin(t *testing.T) {
	t.Helper()
	if testedDatabase == "replicas" {
		t.Skip("it is about one process")
	}
}

// newReplica returns another server with the same settings, and a data folder of its own. It has yet to start.
func (s *server) newReplica(args ...string) *server {
	dir := s.identity.tempDir(s.t)
	r := &server{t: s.t, Data: filepath.Join(dir, "data"), Token: s.Token, log: filepath.Join(dir, "log"), URL: ownAddress()}
	r.args = slices.Concat(s.args, []string{"--data", r.Data}, args)
	return r
}

// addReplica starts a newReplica, which ends after the test and before s does.
func (s *server) addReplica(args ...string) *server {
	s.t.Helper()
	r := s.newReplica(args...)
	s.t.Cleanup(func() {
		if r.process != nil {
			r.stop()
		}
		r.checkLog()
	})
	r.start()
	r.Client = value(client.New(client.Config{URL: r.URL, Token: r.Token}))(s.t)
	return r
}

// addTwin returns a client like c that has sandboxes made by a new replica.
func (s *server) addTwin(c *http.Client) *http.Client {
	twin, redirected := s.addReplica(), http.Client{}
	if c != nil {
		redirected = *c
	}
	redirected.Transport = creationsAt{value(url.Parse(twin.URL))(s.t).Host, redirected.Transport}
	return &redirected
}

type creationsAt struct {
	host string
	next http.RoundTripper
}

func (c creationsAt) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/v1/sandboxes") {
		req = req.Clone(req.Context())
		req.URL.Host = c.host
	}
	if c.next == nil {
		return http.DefaultTransport.RoundTrip(req)
	}
	return c.next.RoundTrip(req)
}
