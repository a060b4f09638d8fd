// Package dial is the server's end of the ways to a guest in a box that something else has made.
package dial

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/sandlot/sandlot/internal/tenant/channel"
)

// pingInterval keeps a proxy from cutting an idle connection. One on which nothing has arrived for
// two of them is dead.
const pingInterval = 20 * time.Second

var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}}

// Endpoint is where a guest listens, as the server sees it.
type Endpoint struct {
	URL    string       // ws, wss, http or https
	Header http.Header  // for a provider's proxy
	Client *http.Client // nil connects directly
}

// StatusError is an answer other than a WebSocket, which comes from a proxy on the way.
type StatusError struct{ Code int }

func (e *StatusError) Error() string {
	return fmt.Sprintf("the way to the guest answered %d %s", e.Code, http.StatusText(e.Code))
}

// WebSocket connects to an instance's guest, and to nothing that poses as it. As with net.Dialer,
// ctx bounds only the dialling.
func WebSocket(ctx context.Context, e Endpoint, keys channel.Keyring, instance string) (net.Conn, error) {
	client := *cmp.Or(e.Client, direct)
	// No redirect is followed, since the header has a token.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	ws, response, err := websocket.Dial(ctx, e.URL, &websocket.DialOptions{HTTPClient: &client, HTTPHeader: e.Header, Host: e.Header.Get("Host")}) //nolint:bodyclose // Dial sees to it
	if err != nil {
		if response != nil && response.StatusCode != http.StatusSwitchingProtocols {
			return nil, &StatusError{Code: response.StatusCode}
		}
		if withURL, ok := errors.AsType[*url.Error](err); ok { // which may hold a token
			err = withURL.Err
		}
		return nil, fmt.Errorf("connecting to the guest: %w", err)
	}
	s := newSocket(ws)
	conn := channel.Secure(s, tls.Client, keys.Config(instance))
	if err := conn.HandshakeContext(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("authenticating the guest: %w", err)
	}
	return conn, nil
}

// socket is a WebSocket that watches its peer.
type socket struct {
	net.Conn
	ws    *websocket.Conn
	end   context.CancelFunc
	heard atomic.Bool
}

func newSocket(ws *websocket.Conn) *socket {
	ctx, end := context.WithCancel(context.Background())
	s := &socket{Conn: websocket.NetConn(context.Background(), ws, websocket.MessageBinary), ws: ws, end: end}
	go s.watch(ctx)
	return s
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.heard.Store(true)
	return n, err
}

// Close skips the closing handshake, which would wait for a peer that may be gone.
func (s *socket) Close() error {
	s.end()
	return s.ws.CloseNow()
}

func (s *socket) watch(ctx context.Context) {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		s.heard.Store(false)
		waiting, cancel := context.WithTimeout(ctx, pingInterval)
		err := s.ws.Ping(waiting)
		if cancel(); err != nil && !s.heard.Load() { // on a slow link the answer queues behind data
			s.Close()
		}
	}
}
