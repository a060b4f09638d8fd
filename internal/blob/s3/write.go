package s3

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandlot/sandlot/api"
)

const (
	partSize      = 16 << 20 // of all but the last, since some services insist on one size
	maxParts      = 10_000   // S3's limit
	partsInFlight = 2
	abortTimeout  = 10 * time.Second
)

// Write implements blob.Store. An object over one part long is a multipart upload.
func (s *Store) Write(ctx context.Context, key string, r io.Reader) error {
	first, err := readPart(r, 0)
	if err != nil {
		return err
	}
	if len(first) < partSize {
		_, err := s.call(ctx, request{method: http.MethodPut, key: key, body: first}, nil)
		return err
	}
	var begun upload
	if _, err := s.call(ctx, request{method: http.MethodPost, key: key, query: url.Values{"uploads": {""}}}, &begun); err != nil {
		return err
	}
	parts, err := s.sendParts(ctx, key, begun.ID, first, r)
	if err == nil {
		err = s.complete(ctx, key, begun.ID, parts)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
		defer cancel()
		_ = s.abort(ctx, key, begun.ID) // or else Tidy will
	}
	return err
}

// readPart returns less than a whole part only at the end of r.
func readPart(r io.Reader, likelySize int) ([]byte, error) {
	part := bytes.NewBuffer(make([]byte, 0, likelySize+bytes.MinRead))
	_, err := part.ReadFrom(io.LimitReader(r, partSize))
	return part.Bytes(), err
}

type upload struct {
	ID        string `xml:"UploadId"`
	Key       string
	Initiated time.Time
}

type part struct {
	Number int `xml:"PartNumber"`
	ETag   string
}

// sendParts sends next and then the rest of r, reading each part while those before it travel.
func (s *Store) sendParts(ctx context.Context, key, id string, next []byte, r io.Reader) (parts []*part, err error) {
	sending, ctx := errgroup.WithContext(ctx)
	sending.SetLimit(partsInFlight)
	for len(next) > 0 && err == nil {
		if len(parts) == maxParts {
			err = api.Errorf(api.CodeTooLarge, "an object in the S3 blob store may have %d GiB", maxParts*partSize>>30)
			break
		}
		p, body := &part{Number: len(parts) + 1}, next
		parts = append(parts, p)
		sending.Go(func() error {
			query := url.Values{"uploadId": {id}, "partNumber": {strconv.Itoa(p.Number)}}
			header, err := s.call(ctx, request{method: http.MethodPut, key: key, query: query, body: body}, nil)
			p.ETag = header.Get("ETag")
			return err
		})
		if next, err = nil, ctx.Err(); len(body) == partSize && err == nil {
			next, err = readPart(r, partSize)
		}
	}
	return parts, lost(cmp.Or(sending.Wait(), err))
}

func (s *Store) complete(ctx context.Context, key, id string, parts []*part) error {
	body, err := xml.Marshal(struct {
		XMLName xml.Name `xml:"CompleteMultipartUpload"`
		Parts   []*part  `xml:"Part"`
	}{Parts: parts})
	if err == nil {
		_, err = s.call(ctx, request{method: http.MethodPost, key: key, query: url.Values{"uploadId": {id}}, body: body}, new(struct{}))
	}
	return lost(err)
}

// lost words the failure of an upload that the service no longer knows.
func lost(err error) error {
	if err == fs.ErrNotExist { //nolint:errorlint // one that is wrapped is the reader's
		return api.Errorf(api.CodeUnavailable, "the S3 blob store has dropped an upload that was under way")
	}
	return err
}

func (s *Store) abort(ctx context.Context, key, id string) error {
	_, err := s.call(ctx, request{method: http.MethodDelete, key: key, query: url.Values{"uploadId": {id}}}, nil)
	return unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
