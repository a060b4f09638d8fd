package repo

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/repo/mirror"
	"github.com/sandlot/sandlot/internal/repo/vault"
	"github.com/sandlot/sandlot/internal/store"
)

const maxReplaced = 16

// change is what one push asks of one branch.
type change struct {
	head  string            // its new head, if any
	offer string            // the commit to pass upstream, if any
	saved map[string]string // hidden refs, with "" for one to delete
}

// SetBranch moves a branch's kept head to a commit that is upstream's, or has been saved for it.
func (s *Service) SetBranch(ctx context.Context, rp api.Repo, branch, commit string) error {
	b, err := s.branch(ctx, rp, branch)
	if err != nil || b.Head == commit {
		return err
	}
	v, err := s.view(ctx, rp, b)
	if err != nil {
		return err
	}
	defer v.Close()
	if err := check.That(v.Refs.IsID(commit), "commit", "%.80q isn't a commit's id", commit); err != nil {
		return err
	}
	if err := v.RequireCommits(ctx, commit); err != nil {
		return err
	}
	return s.keep(ctx, v, b, change{head: commit})
}

// keep applies a change whose commits a view has, unless the branch has changed hands since it was
// read. The objects are in the blob store before the record names them, and the record is synced
// before keep returns.
func (s *Service) keep(ctx context.Context, v *mirror.View, read store.Branch, c change) error {
	unlock, err := s.keeping.Lock(ctx, read.ID)
	if err != nil {
		return err
	}
	defer unlock()
	for { // another server may keep something first
		if err := s.tryToKeep(ctx, v, read, c); !errors.Is(err, vault.ErrStale) {
			return err
		}
	}
}

func (s *Service) tryToKeep(ctx context.Context, v *mirror.View, read store.Branch, c change) error {
	reread := func(r store.Reader) (store.Branch, error) {
		b, err := r.BranchByID(ctx, read.ID)
		if store.IsNotFound(err) || err == nil && b.Sandbox != read.Sandbox {
			err = api.Errorf(api.CodeConflict, "the branch %s has just changed hands", read.Name)
		}
		return b, err
	}
	old, err := reread(s.db.Reader)
	if err := cmp.Or(err, v.Refresh(ctx)); err != nil {
		return err
	}
	next, err := c.apply(ctx, v, old)
	if err != nil {
		return err
	}
	record := func(tx *store.Tx) error {
		b, err := reread(tx.Reader)
		if err != nil {
			return err
		}
		if b.Head != old.Head || !maps.Equal(b.Saved, old.Saved) || !slices.Equal(b.Replaced, old.Replaced) || b.Offered != old.Offered {
			return vault.ErrStale
		}
		b.Head, b.Saved, b.Replaced, b.UpdatedAt = next.Head, next.Saved, next.Replaced, store.Now()
		if c.offer != "" {
			b.Offered, b.PushState, b.PushError = c.offer, api.PushPending, ""
		}
		return tx.PutBranch(ctx, b)
	}
	return v.Keep(ctx, mirror.Keeping{Branch: old.ID, Had: tips(old), Tips: tips(next), Uploader: old.Sandbox, Limit: s.opts.MaxBranch, Record: record})
}

func (c change) apply(ctx context.Context, v *mirror.View, b store.Branch) (store.Branch, error) {
	saved := map[string]string{}
	maps.Copy(saved, b.Saved)
	maps.Copy(saved, c.saved)
	maps.DeleteFunc(saved, func(_, commit string) bool { return commit == "" })
	if len(saved) > api.MaxSavedRefs {
		return b, api.Errorf(api.CodeTooLarge, "a branch may have %d hidden refs", api.MaxSavedRefs)
	}
	head := cmp.Or(c.head, c.offer, b.Head)
	if b.Head != "" && b.Head != head && !slices.Contains(b.Replaced, b.Head) {
		kept, err := v.Contains(ctx, b.Head, head)
		if err != nil {
			return b, err
		}
		if !kept {
			b.Replaced = slices.Concat(b.Replaced[max(0, len(b.Replaced)-maxReplaced+1):], []string{b.Head})
		}
	}
	b.Head, b.Saved, b.Offered = head, saved, cmp.Or(c.offer, b.Offered)
	return b, nil
}

// tips returns every commit that a branch's record needs.
func tips(b store.Branch) []string {
	return slices.DeleteFunc(slices.Concat(work(b), b.Replaced, []string{b.Offered, b.Pushed}), isEmpty)
}

// hiddenRefs returns the refs that only the holder of some branches sees.
func hiddenRefs(branches []store.Branch) map[string]string {
	refs := map[string]string{}
	for _, b := range branches {
		if b.Head != "" {
			refs[HeadRef(b.Name)] = b.Head
		}
		for name, commit := range b.Saved {
			refs[SavedPrefix(b.Name)+name] = commit
		}
		for _, commit := range b.Replaced {
			refs[replacedPrefix(b.Name)+commit] = commit
		}
	}
	return refs
}
