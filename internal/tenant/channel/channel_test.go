package channel

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/sandlot/sandlot/internal/testenv"
)

var keys = Keyring{[]byte("secret")}

// echoing is a guest's end that sends back what the server sends.
type echoing struct {
	address  string
	admitted atomic.Int32
}

func listen(t *testing.T, key string) *echoing {
	serve, err := ForGuest(key)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	e := &echoing{address: listener.Addr().String()}
	go serve(listener, func(conn net.Conn) { //nolint:errcheck // it ends with the listener
		defer conn.Close()
		e.admitted.Add(1)
		_, _ = io.Copy(conn, conn)
	})
	return e
}

func (e *echoing) connect(t *testing.T, config *tls.Config) (*Conn, *websocket.Conn) {
	ws, _, err := websocket.Dial(t.Context(), "ws://"+e.address+"/any/path", nil) //nolint:bodyclose // Dial sees to it
	must(t, err)
	conn := Secure(websocket.NetConn(context.Background(), ws, websocket.MessageBinary), tls.Client, config)
	t.Cleanup(func() { _ = ws.CloseNow() })
	return conn, ws
}

func echo(conn net.Conn, size int) error {
	sent, got := make([]byte, size), make([]byte, size)
	rand.Read(sent)
	go conn.Write(sent) //nolint:errcheck // the read shows it
	if _, err := io.ReadFull(conn, got); err != nil || bytes.Equal(got, sent) {
		return err
	}
	return errors.New("the bytes were changed")
}

var must = testenv.Must

func TestBytesOfAnyLengthArriveUnchanged(t *testing.T) {
	conn, ws := listen(t, keys.GuestKey("a")).connect(t, keys.Config("a"))
	for _, size := range []int{1, 2, 3, 103, 104, 105, 4097, 65513, 65514, maxStrangerBytes, 3<<20 + 1} {
		if err := echo(conn, size); err != nil {
			t.Fatalf("%d bytes: %v", size, err)
		}
	}
	go io.Copy(io.Discard, conn) //nolint:errcheck // a pong is only seen by a read
	must(t, ws.Ping(t.Context()))
}

func TestAFormerSecretStillReachesItsGuests(t *testing.T) {
	conn, _ := listen(t, keys.GuestKey("a")).connect(t, Keyring{[]byte("newer"), keys[0]}.Config("a"))
	must(t, echo(conn, 10))
}

func TestTheServerRefusesAnotherGuest(t *testing.T) {
	for _, key := range []string{keys.GuestKey("b"), Keyring{[]byte("other")}.GuestKey("a")} {
		conn, _ := listen(t, key).connect(t, keys.Config("a"))
		if err := conn.Handshake(); err == nil || !strings.Contains(err.Error(), "isn't this instance's guest") {
			t.Errorf("the handshake gave %v", err)
		}
	}
}

func TestAGuestAdmitsOnlyItsServer(t *testing.T) {
	given, err := base64.RawURLEncoding.DecodeString(keys.GuestKey("a"))
	must(t, err)
	guest := listen(t, keys.GuestKey("a"))
	holding := func(key ed25519.PrivateKey) []tls.Certificate {
		own, err := certificate(key)
		must(t, err)
		return []tls.Certificate{*own}
	}
	guests := holding(ed25519.NewKeyFromSeed(given[:ed25519.SeedSize]))
	for who, certificates := range map[string][]tls.Certificate{
		"nobody":                        nil,
		"the guest's own key":           guests,
		"another instance's server":     holding(derive(keys[0], "server", "b")),
		"the server's public key alone": {{Certificate: holding(derive(keys[0], "server", "a"))[0].Certificate, PrivateKey: guests[0].PrivateKey}},
	} {
		conn, _ := guest.connect(t, &tls.Config{InsecureSkipVerify: true, Certificates: certificates})
		if echo(conn, 10) == nil || guest.admitted.Load() != 0 {
			t.Fatalf("%s was admitted", who)
		}
	}
}

func TestIdleStrangersAreEvictedForTheServer(t *testing.T) {
	guest := listen(t, keys.GuestKey("a"))
	early, _ := guest.connect(t, keys.Config("a"))
	must(t, echo(early, 10))
	var idlers []net.Conn
	for range 2 * maxStrangers {
		conn, err := net.Dial("tcp", guest.address)
		must(t, err)
		defer conn.Close()
		idlers = append(idlers, conn)
	}
	late, _ := guest.connect(t, keys.Config("a"))
	must(t, errors.Join(echo(late, 10), echo(early, 10)))
	expectCut(t, idlers[0])
}

// expectCut waits for less time than would end any stranger.
func expectCut(t *testing.T, conn net.Conn) {
	t.Helper()
	must(t, conn.SetReadDeadline(time.Now().Add(strangerTimeout*3/4)))
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the connection stayed open")
	}
}

func TestMalformedOrEndlessInputIsCut(t *testing.T) {
	const upgraded = "GET / HTTP/1.1\r\nUpgrade: websocket\r\nSec-WebSocket-Key: k\r\n\r\n"
	guest := listen(t, keys.GuestKey("a"))
	for name, input := range map[string]string{
		"an endless line":   strings.Repeat("x", 2*maxStrangerBytes),
		"endless headers":   "GET / HTTP/1.1\r\n" + strings.Repeat("A: b\r\n", maxStrangerBytes),
		"endless pings":     upgraded + strings.Repeat("\x89\x80mask", maxStrangerBytes),
		"a huge ping":       upgraded + "\x89\xff\xff\xff\xff\xff\xff\xff\xff\xffmask",
		"an unmasked frame": upgraded + "\x82\x01x",
		"text":              upgraded + "\x81\x81maskx",
	} {
		t.Run(name, func(t *testing.T) {
			conn, err := net.Dial("tcp", guest.address)
			must(t, err)
			defer conn.Close()
			go io.WriteString(conn, input) //nolint:errcheck // it may be cut before the end
			expectCut(t, conn)
		})
	}
}

func TestAPlainRequestIsAProbe(t *testing.T) {
	response, err := http.Get("http://" + listen(t, keys.GuestKey("a")).address + "/ready")
	must(t, err)
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		t.Errorf("the answer is %s", response.Status)
	}
}
