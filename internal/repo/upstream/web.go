package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/relay"
)

const (
	maxRedirects = 5
	// silenceTimeout ends a connection on which nothing has moved.
	silenceTimeout = 2 * time.Minute
)

// Network is what the repositories on the web have in common.
type Network struct{ tls *tls.Config }

// NewNetwork trusts roots, in PEM, as well as the system's.
func NewNetwork(roots string) *Network {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM([]byte(roots))
	return &Network{&tls.Config{RootCAs: pool, ClientSessionCache: tls.NewLRUClientSessionCache(0)}}
}

// Dial connects to HOST:PORT, if that is allowed.
type Dial func(ctx context.Context, address string) (net.Conn, error)

// Remote returns the repository at an http or https URL. Each request has a connection of its own, so each is judged.
func (n *Network) Remote(address string, dial Dial, credential Credential) Remote {
	return Remote{&web{base: address, credential: credential, connections: &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			conn, err := dial(ctx, address)
			if err != nil {
				return nil, err
			}
			return relay.Impatient(conn, silenceTimeout), nil
		},
		TLSClientConfig: n.tls, TLSHandshakeTimeout: 30 * time.Second, DisableKeepAlives: true,
	}}}
}

// Credential is a token, and the one host that gets it. The zero value is none.
type Credential struct {
	For      *url.URL
	Username string
	// Token returns the current value, for a request that is about to be sent.
	Token func(*http.Request) (string, error)
	// Refused hears of a value that got 401, so that Token can find a newer one.
	Refused func(token string)
}

type web struct {
	connections http.RoundTripper
	base        string // moves with a redirect of the first request, as in git
	credential  Credential
	sent        []string // each form of the token, in turn with what stands for it
}

// RoundTrip adds the token at each hop, so that no redirect can carry it along. If the token is
// refused and there is a newer one, it tries that.
func (w *web) RoundTrip(req *http.Request) (*http.Response, error) {
	c := w.credential
	if c.For == nil || req.URL.Scheme != "https" || !sameHost(req.URL, c.For) || req.Header.Get("Authorization") != "" {
		return w.connections.RoundTrip(req)
	}
	token, err := c.Token(req)
	if err != nil {
		return nil, err
	}
	reply, err := w.connections.RoundTrip(w.signed(req, token))
	if err != nil || reply.StatusCode != http.StatusUnauthorized {
		return reply, err
	}
	c.Refused(token)
	newer, err := c.Token(req)
	if err == nil && newer == token {
		return reply, nil
	}
	reply.Body.Close()
	if err != nil {
		return nil, err
	}
	again := w.signed(req, newer)
	if req.GetBody != nil {
		again.Body, _ = req.GetBody() // do's never fails
	}
	return w.connections.RoundTrip(again)
}

// signed returns a copy of a request, with a token.
func (w *web) signed(req *http.Request, token string) *http.Request {
	basic := base64.StdEncoding.EncodeToString([]byte(cmp.Or(w.credential.Username, "x-access-token") + ":" + token))
	w.sent = append(w.sent, strings.TrimRight(basic, "="), "[secret]", token, "[secret]", url.QueryEscape(token), "[secret]")
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Basic "+basic)
	return req
}

func sameHost(a, b *url.URL) bool {
	return strings.EqualFold(a.Hostname(), b.Hostname()) && cmp.Or(a.Port(), "443") == cmp.Or(b.Port(), "443")
}

func (w *web) conceal(text string) string { return strings.NewReplacer(w.sent...).Replace(text) }

// do sends a request, whose body may be nil, and returns only a success.
func (w *web) do(ctx context.Context, method, address string, header map[string]string, body *io.SectionReader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, errors.New("it gave a malformed URL")
	}
	req.Header.Set("User-Agent", "git/2 (sandlot)") // some hosts serve the protocol only to git
	for name, value := range header {
		req.Header.Set(name, value)
	}
	if body != nil && body.Size() > 0 {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(body, 0, body.Size())), nil }
		req.Body, _ = req.GetBody()
		req.ContentLength = body.Size()
	}
	reply, err := (&http.Client{Transport: w, CheckRedirect: checkRedirect}).Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, withoutAddresses(failure.Err)
	}
	if reply.StatusCode/100 == 2 {
		return reply, nil
	}
	defer reply.Body.Close()
	return nil, w.refusal(reply)
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch {
	case len(earlier) > maxRedirects:
		return errors.New("it redirects too often")
	case earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it redirects from https to a URL that isn't encrypted")
	}
	return nil
}

func withoutAddresses(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return api.Errorf(api.CodeUnavailable, "upstream's certificate isn't trusted; the operator can add its authority with ca_files under [egress]")
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Err
	}
	return err
}

func (w *web) refusal(reply *http.Response) error {
	var said []byte
	if !strings.Contains(reply.Header.Get("Content-Type"), "html") {
		said, _ = io.ReadAll(io.LimitReader(reply.Body, maxReport))
	}
	code, hint := api.CodeUnavailable, ""
	switch reply.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		code, hint = api.CodeForbidden, "; check the URL, and that the token in the repository's secret is valid and may do this"
		if len(w.sent) == 0 {
			hint = "; check the URL, and if it needs a token, register the repository with a secret"
		}
	}
	return api.Errorf(code, "upstream answered %d %s%s. %s", reply.StatusCode, http.StatusText(reply.StatusCode), hint, said)
}

func (w *web) advertise(ctx context.Context, service string) (io.ReadCloser, error) {
	reply, err := w.do(ctx, http.MethodGet, w.base+"/info/refs?service="+service, nil, nil)
	if err != nil {
		return nil, err
	}
	final, _, _ := strings.Cut(reply.Request.URL.String(), "?")
	base, intact := strings.CutSuffix(final, "/info/refs")
	if !intact || !strings.HasPrefix(reply.Header.Get("Content-Type"), "application/x-"+service) {
		reply.Body.Close()
		return nil, api.Errorf(api.CodeUnavailable, "upstream doesn't answer with git's smart HTTP protocol; check the URL")
	}
	w.base = base
	return reply.Body, nil
}

func (w *web) call(ctx context.Context, service string, request *io.SectionReader) (io.ReadCloser, error) {
	media := "application/x-" + service
	reply, err := w.do(ctx, http.MethodPost, w.base+"/"+service, map[string]string{"Content-Type": media + "-request", "Accept": media + "-result"}, request)
	if err != nil {
		return nil, err
	}
	return reply.Body, nil
}
