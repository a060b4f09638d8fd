package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"strings"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/image/layer"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/store"
)

// Target is the empty stores of a new installation.
type Target struct {
	Installation string
	Records      *store.Loader // for the backup's schema
	Blobs        blob.Store
	Layers       *layer.Store
	Driver       driver.Driver // nil if it keeps nothing of ours
}

// Fits reports whether a key opens what the backup's installation has sealed.
func (a *Archive) Fits(key *seal.Key) bool {
	_, err := key.Open(a.KeyCheck, keyPlace)
	return err == nil
}

// restoration is one restore under way.
type restoration struct {
	Target
	in   *reader
	undo []func(context.Context) error
	tops map[string]bool // the first parts of the blobs' keys
}

// Restore reads the rest of the backup into a target. The records are committed last, and after a
// failure all the rest is removed again.
func (a *Archive) Restore(ctx context.Context, t Target) (report Report, err error) {
	r := &restoration{Target: t, in: a.r, tops: map[string]bool{}}
	for _, table := range t.Records.Tables {
		if err := a.expect(entryRecords + table.Name); err != nil {
			return report, err
		}
		if _, err := t.Records.Load(ctx, table, readRows(a.r, table)); err != nil {
			return report, cmp.Or(a.r.err, fmt.Errorf("loading %s: %w", table.Name, err))
		}
	}
	report, err = a.each(func(kind, name string) error { return r.add(ctx, kind, name) })
	if err == nil {
		// If this fails it may have been committed all the same, so nothing is undone.
		return report, t.Records.Commit(ctx, t.Installation)
	}
	lasting, left := context.WithoutCancel(ctx), t.Layers.Sweep(func() (map[oci.Digest]bool, error) { return nil, nil })
	for _, undo := range r.undo {
		left = errors.Join(left, undo(lasting))
	}
	if left != nil {
		err = fmt.Errorf("%w; and not all that was restored could be removed again: %w", err, left)
	}
	return report, err
}

func (r *restoration) add(ctx context.Context, kind, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if !fs.ValidPath(name) || !filepath.IsLocal(name) || blob.IsInternal(name) || kind != entryBlob && strings.Contains(name, "/") {
		return damaged("no entry can have this name")
	}
	switch kind {
	case entryBlob:
		if top, _, _ := strings.Cut(name, "/"); !r.tops[top] {
			r.tops[top], r.undo = true, append(r.undo, func(ctx context.Context) error { return r.Blobs.Delete(ctx, top) })
		}
		return r.Blobs.Write(ctx, name, r.in)
	case entryLayer:
		job := r.Layers.Begin()
		defer job.End()
		return job.Unpack(ctx, oci.FromHex(name), r.in)
	case entryCheckpoint, entryVolume:
		storage, ok := r.Driver.(driver.Checkpointer)
		if !ok {
			return errors.New("the driver can't take it")
		}
		if kind == entryVolume {
			return r.addVolume(ctx, storage, name)
		}
		r.undo = append(r.undo, func(ctx context.Context) error { return storage.RemoveCheckpoint(ctx, name) })
		return storage.Import(ctx, name, r.in, noLimit)
	default:
		return damaged("no entry is of this kind")
	}
}

// noLimit leaves room for sums.
const noLimit = math.MaxInt64 / 4

func (r *restoration) addVolume(ctx context.Context, storage driver.Checkpointer, id string) error {
	r.undo = append(r.undo, func(ctx context.Context) error { return r.Driver.RemoveVolume(ctx, id) })
	passing := ident.New()
	err := storage.Import(ctx, passing, r.in, noLimit)
	if err == nil {
		err = storage.Clone(ctx, passing, id)
	}
	return errors.Join(err, storage.RemoveCheckpoint(context.WithoutCancel(ctx), passing))
}
