// Package s3 is a blob store in a bucket of Amazon S3, or of a service that is compatible with it.
//
// It needs only the few calls that all such services have. An SDK would do, but its initialisers
// would run at the start of every sandbox.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/sigv4"
)

// Options says where the objects are.
type Options struct {
	Endpoint string // an http or https URL; empty for Amazon S3
	Region   string
	Bucket   string
	Prefix   string         // a folder of the bucket, if any
	Roots    *x509.CertPool // nil for the system's

	AccessKeyID, SecretAccessKey, SessionToken string

	// Patience is for how long a request that fails is tried again. Zero means three seconds.
	Patience time.Duration
}

// Store is a blob.Store. A failure of the service is api.CodeUnavailable.
type Store struct {
	bucket   url.URL
	prefix   string // empty, or ends in a slash
	signer   sigv4.Signer
	token    string
	patience time.Duration
	web      http.RoundTripper // which follows no redirect
}

var _ blob.Store = (*Store)(nil)

// New returns a store. It makes no request.
func New(o Options) (*Store, error) {
	endpoint, err := url.Parse(cmp.Or(o.Endpoint, "https://s3."+o.Region+".amazonaws.com"))
	if err != nil {
		return nil, fmt.Errorf("the S3 endpoint: %w", err)
	}
	endpoint.Path = strings.TrimRight(endpoint.Path, "/") + "/" + o.Bucket
	return &Store{
		bucket:   *endpoint,
		prefix:   asFolder(strings.Trim(o.Prefix, "/")),
		signer:   sigv4.Signer{AccessKeyID: o.AccessKeyID, SecretAccessKey: o.SecretAccessKey, Region: o.Region, Service: "s3"},
		token:    o.SessionToken,
		patience: cmp.Or(o.Patience, 3*time.Second),
		web: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: dial, TLSClientConfig: &tls.Config{RootCAs: o.Roots},
			DisableCompression: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: stallTimeout / 2,
		},
	}, nil
}

func asFolder(prefix string) string {
	if prefix == "" {
		return ""
	}
	return prefix + "/"
}

// Put implements blob.Store.
func (s *Store) Put(ctx context.Context, key string, parts ...[]byte) error {
	_, err := s.call(ctx, request{method: http.MethodPut, key: key, body: bytes.Join(parts, nil)}, nil)
	return err
}

// Get implements blob.Store.
func (s *Store) Get(ctx context.Context, key string, buf []byte) ([]byte, error) {
	o, err := s.open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer o.Close()
	buf = slices.Grow(buf[:0], int(o.size))[:o.size]
	_, err = io.ReadFull(o, buf)
	return buf, err
}

// Size implements blob.Store. It doesn't use HEAD, whose 404 can't tell a missing object from a missing bucket.
func (s *Store) Size(ctx context.Context, key string) (int64, error) {
	o, err := s.open(ctx, key)
	if err != nil {
		return 0, err
	}
	return o.size, o.Close()
}

// Free implements blob.Store. A bucket has no size.
func (*Store) Free(context.Context) (int64, error) { return math.MaxInt64, nil }

// Sync implements blob.Store. What S3 has accepted is durable already.
func (*Store) Sync(context.Context, string) error { return nil }
