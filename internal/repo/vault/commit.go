package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
)

const transfersInFlight = 4

// ErrStale means that another server changed a part first. The change can be worked out again.
var ErrStale = errors.New("the mirror has changed meanwhile")

// Change is what one commit does to a part. A file's name stands for its content.
type Change struct {
	Add  map[string]string // by name, the path of a file in the scratch folder, which may be moved away
	Drop []string          // the names of the files to remove, unless Add has them
	// Edit, if set, runs in the commit's transaction, and may change the record or refuse.
	Edit func(*store.Tx, *store.MirrorPart) error
}

// Commit makes a change, which survives the loss of this server or of power once it returns.
func (v *Vault) Commit(ctx context.Context, p Part, c Change) error {
	sent, err := v.send(ctx, p, c.Add)
	if err != nil {
		return err // a sweep deletes what did arrive
	}
	var garbage []store.MirrorFile
	defer func() { v.delete(ctx, garbage) }()
	unlock, err := v.filling.Lock(ctx, v.Folder(p))
	if err != nil {
		return err
	}
	defer unlock()
	var refusal error
	var freed []store.MirrorFile
	err = v.db.WriteSynced(ctx, func(tx *store.Tx) error {
		freed, refusal = c.record(ctx, tx, p, sent)
		return refusal
	})
	if refusal != nil { // after any other error, the transaction may have been committed
		garbage = slices.Collect(maps.Values(sent))
	}
	if err != nil {
		return err
	}
	garbage = freed
	_ = v.fill(context.WithoutCancel(ctx), p, c.Add) // or else the next Pull does
	return nil
}

// send stores the files that a part doesn't have yet, and returns them by name.
func (v *Vault) send(ctx context.Context, p Part, add map[string]string) (map[string]store.MirrorFile, error) {
	had, err := v.db.MirrorFiles(ctx, p)
	if err != nil {
		return nil, err
	}
	sent, now := map[string]store.MirrorFile{}, store.Now()
	sending, ctx := errgroup.WithContext(ctx)
	sending.SetLimit(transfersInFlight)
	for name, path := range add {
		if _, has := had[name]; !has {
			f := store.MirrorFile{Name: name, Blob: newKey(p.Repo, now), CreatedAt: now}
			sent[name] = f
			sending.Go(func() error { return blob.WriteFile(ctx, v.blobs, f.Blob, path) })
		}
	}
	return sent, sending.Wait()
}

// newKey returns a key that is never used again, so that no deletion can hit a later file. It holds its age.
func newKey(repo string, now time.Time) string {
	return fmt.Sprintf("%s/%s/%d-%s", blobPrefix, repo, now.Unix(), ident.New())
}

// record writes a change, and returns the files that nothing names after it.
func (c Change) record(ctx context.Context, tx *store.Tx, p Part, sent map[string]store.MirrorFile) (freed []store.MirrorFile, _ error) {
	record, err := tx.MirrorPart(ctx, p)
	if err == nil && c.Edit != nil {
		err = c.Edit(tx, &record)
	}
	if err != nil {
		return nil, err
	}
	record.Version = ident.New()
	if err = tx.PutMirrorPart(ctx, p, record); store.IsNotFound(err) {
		return nil, api.Errorf(api.CodeNotFound, "the repository has just been removed")
	}
	files, readErr := tx.MirrorFiles(ctx, p)
	err = cmp.Or(err, readErr)
	for name := range c.Add {
		_, has := files[name]
		switch f, wasSent := sent[name]; {
		case has && wasSent:
			freed = append(freed, f)
		case wasSent:
			err = cmp.Or(err, tx.AddMirrorFile(ctx, p, f))
		case !has:
			err = cmp.Or(err, ErrStale)
		}
	}
	for _, name := range c.Drop {
		if f, has := files[name]; has && c.Add[name] == "" {
			freed, err = append(freed, f), cmp.Or(err, tx.DeleteMirrorFile(ctx, p, name))
		}
	}
	return freed, err
}

// delete deletes blobs that nothing names. A sweep deletes any that it leaves.
func (v *Vault) delete(ctx context.Context, files []store.MirrorFile) {
	deleting, ctx := errgroup.WithContext(ctx)
	deleting.SetLimit(4 * transfersInFlight)
	for _, f := range files {
		deleting.Go(func() error { return v.blobs.Delete(ctx, f.Blob) })
	}
	_ = deleting.Wait()
}
