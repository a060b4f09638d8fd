package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/repo/git"
	"github.com/sandlot/sandlot/internal/repo/upstream"
	"github.com/sandlot/sandlot/internal/repo/vault"
	"github.com/sandlot/sandlot/internal/store"
)

// Update brings the mirror up to date, with a pack of at most limit bytes. If another server does
// so meanwhile it starts again, so that refs never go back.
func (m *Mirror) Update(ctx context.Context, remote upstream.Remote, limit int64) error {
	for {
		if err := m.update(ctx, remote, limit); !errors.Is(err, vault.ErrStale) {
			return err
		}
	}
}

func (m *Mirror) update(ctx context.Context, remote upstream.Remote, limit int64) error {
	if err := m.Pull(ctx); err != nil {
		return err
	}
	base := m.vault.Cached(m.upstream()).Refs
	offer, err := remote.Advertise(ctx, git.UploadPack)
	if old := m.Refs(); err != nil || old.IDs != nil && old.Equal(offer.Refs) {
		return err
	}
	if err = m.take(ctx, remote, offer, limit, base); err != nil && !errors.Is(err, vault.ErrStale) {
		// Upstream may refuse to send what a ref pointed at a moment ago.
		if fresh, again := remote.Advertise(ctx, git.UploadPack); again == nil && !fresh.Equal(offer.Refs) {
			err = m.take(ctx, remote, fresh, limit, base)
		}
	}
	return err
}

// take fetches an offer and records it, if the recorded refs are still base.
func (m *Mirror) take(ctx context.Context, remote upstream.Remote, offer upstream.Advertisement, limit int64, base string) error {
	v, err := m.view(offer.Refs, nil)
	if err != nil {
		return err
	}
	defer v.Close()
	if err := v.fetch(ctx, remote, offer, limit); err != nil {
		return err
	}
	refs, _ := json.Marshal(offer.Refs)
	return m.vault.Commit(ctx, m.upstream(), vault.Change{
		Add: packFiles(filepath.Join(v.dir, "objects", "pack")),
		Edit: func(_ *store.Tx, record *store.MirrorPart) error {
			if record.Refs != base {
				return vault.ErrStale
			}
			record.Refs = string(refs)
			return nil
		},
	})
}

// fetch gets what the mirror lacks of an offer, into the view.
func (v *View) fetch(ctx context.Context, remote upstream.Remote, offer upstream.Advertisement, limit int64) error {
	old := v.mirror.Refs()
	if err := v.borrow(); err != nil { // which then has all that those refs need
		return err
	}
	if len(old.IDs) > 0 && old.SHA256 != offer.SHA256 {
		return api.Errorf(api.CodeConflict, "upstream now uses %s; register the repository again", offer.Format())
	}
	if !slices.Equal(old.Shallow, offer.Shallow) {
		old.IDs = nil // having a commit no longer means having all that upstream has beneath it
	}
	known := old.Tips()
	wants := slices.DeleteFunc(offer.Tips(), func(id string) bool {
		_, found := slices.BinarySearch(known, id)
		return found
	})
	if len(wants) == 0 {
		return nil
	}
	var haves []string
	for _, name := range slices.Sorted(maps.Keys(old.IDs))[:min(len(old.IDs), maxHaves)] { // so branches before tags
		haves = append(haves, old.IDs[name])
	}
	pack, sink := io.Pipe()
	fetched := make(chan error, 1)
	go func() {
		err := remote.Fetch(ctx, offer, wants, haves, sink)
		fetched <- err
		sink.Close()
	}()
	err := v.index(ctx, pack, limit, "max_fetch_mb")
	if err == nil {
		_, _ = io.Copy(io.Discard, io.LimitReader(pack, 1<<20))
	}
	// If upstream has failed by now, that is the cause of git's failure.
	select {
	case cause := <-fetched:
		if err != nil && cause != nil {
			err = cause
		}
	default:
		pack.Close()
		<-fetched
	}
	if err != nil {
		return err
	}
	if _, err := v.git.Output(ctx, git.Range(wants, known), "rev-list", "--objects", "--quiet", "--stdin"); err != nil {
		return v.blame(err, api.CodeUnavailable, "upstream's pack is incomplete")
	}
	return nil
}
