package backup

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/store"
)

const copiesInFlight = 8

// CopyRecords loads every record of a moment, and returns how many there are. The caller commits them.
func CopyRecords(ctx context.Context, from *store.Moment, to *store.Loader) (total int64, _ error) {
	for _, t := range to.Tables {
		n, err := to.Load(ctx, t, from.Rows(ctx, t))
		if err != nil {
			return 0, fmt.Errorf("copying %s: %w", t.Name, err)
		}
		total += n
	}
	return total, nil
}

// CopyBlobs copies every object of a store that no server is using, and returns how many there are.
func CopyBlobs(ctx context.Context, from, to blob.Store) (total int64, _ error) {
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(copiesInFlight)
	for o, err := range from.List(ctx, "") {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return 0, cmp.Or(copying.Wait(), err)
		}
		if !blob.IsInternal(o.Key) {
			total++
			copying.Go(func() error { return blob.Copy(ctx, from, o.Key, to, o.Key) })
		}
	}
	return total, copying.Wait()
}
