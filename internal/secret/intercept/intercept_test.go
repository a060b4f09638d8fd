package intercept

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/secret/rule"
)

func TestOnlyHeadersGetTheValueAndNothingElseChanges(t *testing.T) {
	r := newRig(t, serveHost(t, host, describe).Listener)
	target := "/a|b/%2f/" + placeholder + "?x=1;y=%zz&k=" + placeholder
	r.expect(r.send("GET "+target, "Authorization: "+rule.EncodeBasic("me:"+placeholder), "Cookie: k="+placeholder+"; b", "X-Forwarded-For: 192.0.2.1", "X-Raw: Basic "+placeholder),
		"GET "+target+" host=a.test", rule.EncodeBasic("me:"+value), "Cookie: k="+value+"; b", "X-Forwarded-For: 192.0.2.1\r", "X-Raw: Basic "+value,
		"!User-Agent", "!Accept-Encoding", "!"+api.HeaderSecretWithheld)
	r.expect(r.send("GET /", "X-Key: "+api.PlaceholderPrefix+"4567"), "X-Key: "+api.PlaceholderPrefix+"4567", "Withheld: a placeholder is revoked")
	r.expect(r.send("GET /", "X-Key: "+strings.Repeat(placeholder, maxUses+1)), "502", "the limit is 32")
}

func TestARuleConfinesAndAddsHeaders(t *testing.T) {
	r := newRig(t, serveHost(t, host, describe).Listener, func(r *rig) {
		r.rule = api.SecretRule{Headers: api.SecretHeaders{"x-key", "Authorization: Basic me:{value}"}, Methods: []string{"GET"}, Paths: []string{"/in"}}
	})
	key := "X-Key: " + placeholder
	r.expect(r.send("GET /in/x", key, "Origin: "+placeholder, "Authorization: mine"),
		"X-Key: "+value, "Origin: "+placeholder, rule.EncodeBasic("me:"+value), "!mine", "KEY: it isn't for that header")
	for _, line := range []string{"PUT /in", "GET /out", "GET /in/../out", "GET https://a.test/in/%2e%2e/out"} {
		r.expect(r.send(line, key), key, "!Authorization", "Withheld: KEY: it isn't for this")
	}
}

func TestARequestForAnotherHostIsNotSent(t *testing.T) {
	r := newRig(t, serveHost(t, host, describe).Listener)
	r.expect(r.send("GET /", "Host: b.test"), "421")
	r.expect(r.send("GET /", "Host: a.test:444"), "421")
	r.expect(r.send("GET https://b.test/"), "421")
	r.expect(r.send("CONNECT a.test:443"), "421")
	r.expect(r.send("GET /", "Host: A.test.:443"), "200 OK")
}

func TestNothingIsSentWithoutVerifiedTLSOrAValue(t *testing.T) {
	unreached := func(http.ResponseWriter, *http.Request) { t.Error("the host got a request") }
	for cause, r := range map[string]*rig{
		"valid for b.test":  newRig(t, serveHost(t, "b.test", unreached).Listener),
		"unknown authority": newRig(t, serveHost(t, host, unreached).Listener, func(r *rig) { r.proxy.Roots = x509.NewCertPool() }),
		"no value":          newRig(t, serveHost(t, host, unreached).Listener, func(r *rig) { r.failure = errors.New("no value") }),
	} {
		r.expect(r.send("GET /", "X-Key: "+placeholder), "502", cause)
	}
}

func TestAnEchoOutsideTheBodyIsMasked(t *testing.T) {
	upstream := serveHost(t, host, func(w http.ResponseWriter, req *http.Request) {
		echo := strings.Join([]string{req.Header.Get("X-Key"), url.QueryEscape(req.Header.Get("X-Key")), req.Header.Get("Authorization")}, " ")
		if req.URL.Path == "/garbled" {
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprintf(conn, "%s\r\n\r\n", req.Header.Get("X-Key"))
			conn.Close()
			return
		}
		w.Header().Set("Echo", echo)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Trailer", "Announced")
		w.(http.Flusher).Flush()
		w.Header().Set("Announced", echo)
	})
	eachVersion(t, func(t *testing.T, h2 bool) {
		var early string
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got1xxResponse: func(_ int, h textproto.MIMEHeader) error {
			early = h.Get("Echo")
			return nil
		}})
		req := must(http.NewRequestWithContext(ctx, http.MethodGet, "https://a.test/", nil))
		req.Header.Set("X-Key", placeholder)
		req.SetBasicAuth("me", placeholder)
		resp := must(newRig(t, upstream.Listener).client(h2).Do(req)) //nolint:bodyclose // it is, next
		defer resp.Body.Close()
		must(io.ReadAll(resp.Body))
		for where, got := range map[string]string{"hint": early, "header": resp.Header.Get("Echo"), "trailer": resp.Trailer.Get("Announced")} {
			if strings.TrimRight(got, "=") != strings.TrimRight(placeholder+" "+placeholder+" "+req.Header.Get("Authorization"), "=") {
				t.Errorf("the %s is %q", where, got)
			}
		}
	})
	r := newRig(t, upstream.Listener)
	r.expect(r.send("GET /garbled", "X-Key: "+placeholder), "502", placeholder, "!"+value)
}

func TestBodiesStreamBothWaysWithTheirTrailers(t *testing.T) {
	upstream := serveHost(t, host, func(w http.ResponseWriter, req *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		w.Header()["Content-Type"] = nil
		w.Header().Set("Version", req.Proto)
		for lines := bufio.NewScanner(req.Body); lines.Scan(); w.(http.Flusher).Flush() {
			fmt.Fprintln(w, lines.Text())
		}
		w.Header().Set(http.TrailerPrefix+"Sum", req.Trailer.Get("Sum"))
	})
	eachVersion(t, func(t *testing.T, h2 bool) {
		body, feed := io.Pipe()
		req := must(http.NewRequest(http.MethodPost, "https://a.test/", body))
		req.Header.Set("X-Key", placeholder)
		req.Trailer = http.Header{"Sum": {"42"}}
		go fmt.Fprintln(feed, placeholder)
		resp := must(newRig(t, upstream.Listener).client(h2).Do(req)) //nolint:bodyclose // it is, next
		defer resp.Body.Close()
		lines := bufio.NewReader(resp.Body)
		first := must(lines.ReadString('\n'))
		fmt.Fprintln(feed, "second")
		second := must(lines.ReadString('\n'))
		feed.Close()
		if rest := must(io.ReadAll(lines)); first+second+string(rest) != placeholder+"\nsecond\n" || resp.Trailer.Get("Sum") != "42" {
			t.Errorf("got %q, %q, %q and the trailer %v", first, second, rest, resp.Trailer)
		}
		if (resp.ProtoMajor == 2) != h2 || resp.Header.Get("Version") != resp.Proto || resp.Header["Content-Type"] != nil {
			t.Errorf("got %s with %v", resp.Proto, resp.Header)
		}
	})
}

func TestABodyThatIsCutShortStaysSo(t *testing.T) {
	upstream := serveHost(t, host, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "half")
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	eachVersion(t, func(t *testing.T, h2 bool) {
		resp, err := newRig(t, upstream.Listener).client(h2).Get("https://a.test/")
		if err == nil {
			defer resp.Body.Close()
			if body, err := io.ReadAll(resp.Body); err == nil {
				t.Errorf("%d %q passed for whole", resp.StatusCode, body)
			}
		}
	})
}

func TestAConnectionToTheHostIsKeptAndMadeAgain(t *testing.T) {
	upstream := serveHost(t, host, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/last" {
			w.Header().Set("Connection", "close")
		}
	})
	r := newRig(t, upstream.Listener)
	client := r.client(false)
	for _, path := range []string{"/", "/", "/last", "/"} {
		resp := must(client.Get("https://a.test" + path)) //nolint:bodyclose // it is, next
		if resp.Body.Close(); resp.StatusCode != http.StatusOK {
			t.Errorf("%s: got %s", path, resp.Status)
		}
	}
	if n := r.dials.Load(); n != 2 {
		t.Errorf("it dialled %d times", n)
	}
}

func TestWebSocketsPass(t *testing.T) {
	r := newRig(t, serveHost(t, host, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Echo", req.Header.Get("X-Key"))
		conn := must(websocket.Accept(w, req, nil))
		_, message, _ := conn.Read(req.Context())
		_ = conn.Write(req.Context(), websocket.MessageText, fmt.Appendf(message, " %s", req.Header.Get("X-Key")))
		conn.Close(websocket.StatusNormalClosure, "")
	}).Listener)
	conn, resp, err := websocket.Dial(t.Context(), "wss://a.test/", &websocket.DialOptions{HTTPClient: r.client(true), HTTPHeader: http.Header{"X-Key": {placeholder}}}) //nolint:bodyclose // the library does
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(websocket.StatusNormalClosure, "")
	_ = conn.Write(t.Context(), websocket.MessageText, []byte(placeholder))
	if _, message, err := conn.Read(t.Context()); string(message) != placeholder+" "+value || resp.Header.Get("Echo") != placeholder {
		t.Errorf("got %q, %v, after %v", message, err, resp.Header)
	}
}

func TestOtherProtocolsPassUntouched(t *testing.T) {
	secure := newRig(t, serveHost(t, host, describe).Listener)
	for name, config := range map[string]*tls.Config{
		"another protocol": {RootCAs: publicRoots, ServerName: host, NextProtos: []string{"other"}},
		"another name":     {InsecureSkipVerify: true, ServerName: "b.test"},
	} {
		conn := must(tls.Dial("tcp", secure.address, config))
		if err := conn.ConnectionState().PeerCertificates[0].CheckSignatureFrom(public.certificate); err != nil {
			t.Errorf("%s was intercepted: %v", name, err)
		}
		conn.Close()
	}

	for _, greeting := range []string{"", "220 ready\n"} {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		go func() {
			conn := must(listener.Accept())
			defer conn.Close()
			fmt.Fprint(conn, greeting)
			must(conn.Write(must(io.ReadAll(conn))))
		}()
		conn := must(net.Dial("tcp", newRig(t, listener).address)).(*net.TCPConn)
		defer conn.Close()
		must(io.ReadFull(conn, make([]byte, len(greeting))))
		request := "GET / HTTP/1.1\r\nHost: a.test\r\nX-Key: " + placeholder + "\r\n\r\n"
		fmt.Fprint(conn, request)
		_ = conn.CloseWrite()
		if got := string(must(io.ReadAll(conn))); got != request {
			t.Errorf("after %q the host got %q", greeting, got)
		}
	}
}
