package cluster_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/cluster"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

var must = testenv.Must

// installation returns a function that joins one more node to a new one.
func installation(t *testing.T, server *storetest.Server, key string) func(site string) (*cluster.Node, error) {
	source, blobs := storetest.NewSchema(t, server.URL), blob.Folder(t.TempDir())
	return func(site string) (*cluster.Node, error) {
		db, err := store.OpenPostgres(t.Context(), source)
		must(t, err)
		t.Cleanup(func() { db.Close() })
		n, err := cluster.Join(t.Context(), cluster.Options{
			DB: db, Blobs: blobs, Key: seal.New([]byte(key)), Log: slog.New(slog.DiscardHandler), Driver: "fake", Site: site, Term: time.Minute,
		})
		if err == nil {
			t.Cleanup(n.Leave)
		}
		return n, err
	}
}

func TestReplicasForwardToEachOtherAndToNobodyElse(t *testing.T) {
	server := storetest.StartPostgres(t)
	join := installation(t, server, "ours")
	a, err := join("here")
	must(t, err)
	b, err := join("here")
	must(t, err)
	if _, err := join("there"); err == nil || !strings.Contains(err.Error(), "keeps sandboxes elsewhere") {
		t.Errorf("a replica with another engine got %v", err)
	}
	b.Serve(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		host, _, _ := strings.Cut(req.RemoteAddr, ":")
		fmt.Fprint(w, req.Host, " ", req.RequestURI, " ", host, " ", req.TLS != nil, " ", req.Header.Values("X-Forwarded-Proto"), " ", string(body))
	}))

	// The first address is one that b once had, as far as a can tell. The request waits, with its body, for the next.
	gone := store.Replica{ID: b.Self().ID, Name: "former", Address: b.Self().Address}
	holders := []store.Replica{gone, b.Self()}
	front := httptest.NewServer(a.Route(func(*http.Request) (next store.Replica, _ bool) {
		next, holders = holders[0], holders[1:]
		return next, true
	}, http.NotFoundHandler()))
	defer front.Close()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, front.URL+"/a%2Fb//c?x=1;y", strings.NewReader("body"))
	must(t, err)
	req.Host, req.Header = "80-id.localhost", http.Header{"X-Forwarded-Proto": {"https"}, "Sandlot-Caller": {"https 192.0.2.1:1"}}
	resp, err := front.Client().Do(req)
	must(t, err)
	defer resp.Body.Close()
	if got, _ := io.ReadAll(resp.Body); string(got) != "80-id.localhost /a%2Fb//c?x=1;y 127.0.0.1 false [https] body" {
		t.Errorf("the other replica saw %s", got)
	}

	stranger, err := installation(t, server, "theirs")("here")
	must(t, err)
	target := b.Self()
	target.ID = stranger.Self().ID // a call ends when its id isn't in the caller's roster
	if _, err := stranger.Call(t.Context(), target, "greet", nil, new(string)); err == nil || !strings.Contains(err.Error(), "isn't a replica") {
		t.Errorf("a server with another key got %v", err)
	}
	keyless := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{ServerName: b.Self().Name, InsecureSkipVerify: true}}}
	if resp, err := keyless.Get("https://" + b.Self().Address); err == nil {
		resp.Body.Close()
		t.Error("a client without the key was served")
	}
}
