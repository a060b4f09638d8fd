package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/backoff"
	"github.com/sandlot/sandlot/internal/relay"
	"github.com/sandlot/sandlot/internal/sigv4"
)

const (
	dialTimeout  = 10 * time.Second
	stallTimeout = time.Minute // with no byte in either direction
	maxReply     = 16 << 20    // other than an object
)

// request is one that can be repeated.
type request struct {
	method string
	key    string // empty for the bucket itself
	query  url.Values
	header http.Header
	body   []byte
}

// call makes a request, and decodes its reply into result unless that is nil.
func (s *Store) call(ctx context.Context, r request, result any) (header http.Header, err error) {
	err = s.retry(ctx, func() error {
		reply, err := s.send(ctx, r)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		text, err := io.ReadAll(io.LimitReader(reply.Body, maxReply))
		if header = reply.Header; err != nil || result == nil {
			return err
		}
		if late := new(refusal); xml.Unmarshal(text, late) == nil { // S3 may send 200 before it knows the outcome
			late.status = http.StatusInternalServerError
			return late
		}
		if err := xml.Unmarshal(text, result); err != nil {
			return fmt.Errorf("its reply isn't S3's: %w", err)
		}
		return nil
	})
	return header, err
}

// send makes one attempt at a request. The caller closes the reply's body.
func (s *Store) send(ctx context.Context, r request) (*http.Response, error) {
	target := s.bucket
	if target.RawQuery = r.query.Encode(); r.key != "" {
		target.Path += "/" + s.prefix + r.key
	}
	sigv4.Canonicalise(&target)
	req, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(r.body) // which the service checks
	hash := hex.EncodeToString(sum[:])
	maps.Copy(req.Header, r.header)
	req.Header.Set("X-Amz-Content-Sha256", hash)
	if s.token != "" {
		req.Header.Set("X-Amz-Security-Token", s.token)
	}
	s.signer.Sign(req, hash, time.Now())

	reply, err := s.web.RoundTrip(req)
	if err != nil || reply.StatusCode < http.StatusMultipleChoices {
		return reply, err
	}
	defer reply.Body.Close()
	refused := &refusal{status: reply.StatusCode}
	_ = xml.NewDecoder(io.LimitReader(reply.Body, maxReply)).Decode(refused) // a proxy's has only its status
	return nil, refused
}

// retry repeats an attempt while its failure may pass, and words the last one.
func (s *Store) retry(ctx context.Context, attempt func() error) error {
	var deadline time.Time
	for delay := (backoff.Backoff{}); ; delay.Wait(ctx) {
		err := attempt()
		refused, answered := errors.AsType[*refusal](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case answered && (refused.Code == "NoSuchKey" || refused.Code == "NoSuchUpload"):
			return fs.ErrNotExist
		case deadline.IsZero():
			deadline = time.Now().Add(s.patience)
		}
		if answered && !refused.mayPass() || time.Now().After(deadline) {
			return api.Errorf(api.CodeUnavailable, "the S3 blob store failed: %v", err)
		}
	}
}

// refusal is an error of the service. Its own message is left out, since that may quote the keys.
type refusal struct {
	XMLName xml.Name `xml:"Error"`
	Code    string
	status  int
}

func (r *refusal) mayPass() bool {
	return r.status >= http.StatusInternalServerError || r.status == http.StatusTooManyRequests || r.Code == "RequestTimeout"
}

func (r *refusal) Error() string {
	var cure string
	switch {
	case r.Code == "NoSuchBucket":
		cure = "; make the bucket, or correct blobs.bucket"
	case r.Code == "RequestTimeTooSkewed":
		cure = "; correct the server's clock"
	case r.Code == "AuthorizationHeaderMalformed" || r.status < http.StatusBadRequest:
		cure = "; check blobs.region and blobs.endpoint"
	case r.status == http.StatusForbidden || r.status == http.StatusUnauthorized:
		cure = "; check the keys under [blobs], and that they may list, read, write and delete there"
	}
	return fmt.Sprintf("it answered %d %.80s%s", r.status, cmp.Or(r.Code, http.StatusText(r.status)), cure)
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return relay.Impatient(conn, stallTimeout), nil
}
