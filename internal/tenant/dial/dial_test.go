package dial_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sandlot/sandlot/internal/tenant/channel"
	"github.com/sandlot/sandlot/internal/tenant/dial"
	"github.com/sandlot/sandlot/internal/testenv"
)

var keys = channel.Keyring{[]byte("secret")}

var must = testenv.Must

func TestAGuestIsReachedThroughAProxyThatWantsAToken(t *testing.T) {
	serve, err := channel.ForGuest(keys.GuestKey("a"))
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go serve(listener, func(conn net.Conn) { _, _ = io.WriteString(conn, "hello") }) //nolint:errcheck // it ends with the listener
	onward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: listener.Addr().String()})
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Token") != "right" {
			http.Redirect(w, r, "/sign-in", http.StatusFound)
			return
		}
		onward.ServeHTTP(w, r)
	}))
	defer proxy.Close()

	endpoint := dial.Endpoint{URL: proxy.URL, Client: proxy.Client()}
	_, err = dial.WebSocket(t.Context(), endpoint, keys, "a")
	if status, ok := errors.AsType[*dial.StatusError](err); !ok || status.Code != http.StatusFound {
		t.Errorf("without the token: %v", err)
	}
	endpoint.Header = http.Header{"Token": {"right"}}
	conn, err := dial.WebSocket(t.Context(), endpoint, keys, "a")
	must(t, err)
	defer conn.Close()
	if greeting, err := io.ReadAll(io.LimitReader(conn, 5)); string(greeting) != "hello" {
		t.Errorf("the guest sent %q, %v", greeting, err)
	}
}

func TestAFailureDoesNotShowTheURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	_, err := dial.WebSocket(t.Context(), dial.Endpoint{URL: server.URL + "/?token=private"}, keys, "a")
	if err == nil || strings.Contains(err.Error(), "private") {
		t.Errorf("the error is %v", err)
	}
}

func TestARelayHasDeadlinesAndEndsWithItsStreams(t *testing.T) {
	stdout, stdin := io.Pipe() // what goes in comes out
	ended := make(chan struct{})
	conn := dial.Stdio(stdout, stdin, func() error {
		close(ended)
		return stdout.Close()
	})
	buf := make([]byte, 4)
	must(t, conn.SetReadDeadline(time.Now()))
	if _, err := conn.Read(buf); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a late read gave %v", err)
	}
	must(t, conn.SetReadDeadline(time.Time{}))
	_, err := io.WriteString(conn, "ping")
	must(t, err)
	if _, err := io.ReadFull(conn, buf); string(buf) != "ping" {
		t.Fatalf("read %q, %v", buf, err)
	}
	stdin.Close()
	if _, err := conn.Read(buf); !errors.Is(err, io.EOF) {
		t.Errorf("after the relay's end a read gave %v", err)
	}
	<-ended
	must(t, conn.Close())
}
