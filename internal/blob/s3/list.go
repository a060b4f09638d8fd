package s3

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandlot/sandlot/internal/blob"
)

const deletionsInFlight = 16

// List implements blob.Store.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[blob.Object, error] {
	return s.startingWith(ctx, asFolder(strings.TrimSuffix(prefix, "/")))
}

func (s *Store) startingWith(ctx context.Context, text string) iter.Seq2[blob.Object, error] {
	return func(yield func(blob.Object, error) bool) {
		for query := (url.Values{"list-type": {"2"}, "prefix": {s.prefix + text}}); ; {
			var page struct {
				IsTruncated           bool
				NextContinuationToken string
				Contents              []struct {
					Key          string
					Size         int64
					LastModified time.Time
				}
			}
			if _, err := s.call(ctx, request{method: http.MethodGet, query: query}, &page); err != nil {
				yield(blob.Object{}, err)
				return
			}
			for _, o := range page.Contents {
				isFolder := strings.HasSuffix(o.Key, "/") // as a provider's console makes them
				if !isFolder && !yield(blob.Object{Key: strings.TrimPrefix(o.Key, s.prefix), Size: o.Size, Modified: o.LastModified}, nil) {
					return
				}
			}
			if !page.IsTruncated {
				return
			}
			query.Set("continuation-token", page.NextContinuationToken)
		}
	}
}

// Delete implements blob.Store. It deletes each object by itself, since not every service takes batches.
func (s *Store) Delete(ctx context.Context, key string) error {
	key = strings.TrimSuffix(key, "/")
	var keys []string // all first, since some services lose their place in a list that shrinks
	for o, err := range s.startingWith(ctx, key) {
		if err != nil {
			return err
		}
		if o.Key == key || strings.HasPrefix(o.Key, key+"/") {
			keys = append(keys, o.Key)
		}
	}
	deleting, ctx := errgroup.WithContext(ctx)
	deleting.SetLimit(deletionsInFlight)
	for _, key := range keys {
		deleting.Go(func() error {
			_, err := s.call(ctx, request{method: http.MethodDelete, key: key}, nil)
			return unlessMissing(err)
		})
	}
	return deleting.Wait()
}

// Tidy implements blob.Store. It looks at the first thousand unfinished uploads.
func (s *Store) Tidy(ctx context.Context, before time.Time) error {
	var page struct {
		Uploads []upload `xml:"Upload"`
	}
	_, err := s.call(ctx, request{method: http.MethodGet, query: url.Values{"uploads": {""}, "prefix": {s.prefix}}}, &page)
	for _, u := range page.Uploads {
		if key, ours := strings.CutPrefix(u.Key, s.prefix); ours && u.Initiated.Before(before) && err == nil {
			err = s.abort(ctx, key, u.ID)
		}
	}
	return unlessMissing(err)
}
