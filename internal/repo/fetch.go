package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/repo/git"
	"github.com/sandlot/sandlot/internal/repo/mirror"
	"github.com/sandlot/sandlot/internal/repo/vault"
	"github.com/sandlot/sandlot/internal/store"
)

// follower is a mirror, of a repository or of one of its submodules, and the fetches that update it.
type follower struct {
	*mirror.Mirror
	next    atomic.Pointer[round] // the fetch that hasn't begun yet
	turn    sync.Mutex            // held by the one that has
	tidying sync.Mutex
}

// round is one fetch. It begins after all its callers came, so each gets what upstream had by then.
type round struct {
	done chan struct{}
	err  error
}

// mirrorID is a repository's id, with the key of a submodule or else "".
type mirrorID struct{ repo, module string }

// follower returns the mirror of a repository, or with a key that of a submodule, as any server has
// left it. A first download from the blob store may be long, so it outlasts ctx.
func (s *Service) follower(ctx context.Context, rp api.Repo, module string) (*follower, error) {
	id := mirrorID{rp.ID, module}
	s.mu.Lock()
	f := s.mirrors[id]
	if f == nil {
		f = &follower{Mirror: mirror.New(s.vault, rp.ID, module)}
		s.mirrors[id] = f
	}
	s.mu.Unlock()
	if err := await(ctx, s.detach(f.Pull)); err != nil {
		return nil, fmt.Errorf("the mirror of %s: %w", rp.Name, err)
	}
	return f, nil
}

// view returns a view of a repository with some of its branches, which must be closed.
func (s *Service) view(ctx context.Context, rp api.Repo, branches ...store.Branch) (*mirror.View, error) {
	f, err := s.follower(ctx, rp, "")
	if err != nil {
		return nil, err
	}
	return f.View(ctx, idsOf(branches)...)
}

func idsOf(branches []store.Branch) (ids []string) {
	for _, b := range branches {
		ids = append(ids, b.ID)
	}
	return ids
}

// Fetch brings a repository's mirror up to date. Concurrent calls share a fetch, which outlasts ctx.
func (s *Service) Fetch(ctx context.Context, rp api.Repo) error {
	f, err := s.follower(ctx, rp, "")
	if err == nil {
		err = s.update(ctx, rp, f, rp.URL)
	}
	if err != nil {
		return fmt.Errorf("fetching %s: %w", rp.Name, err)
	}
	return nil
}

func (s *Service) update(ctx context.Context, rp api.Repo, f *follower, source string) error {
	mine := &round{done: make(chan struct{})}
	r := f.next.Load()
	for ; r == nil; r = f.next.Load() {
		if f.next.CompareAndSwap(nil, mine) {
			r = mine
			s.detach(func(ctx context.Context) error { return s.runRound(ctx, rp, f, source, mine) })
			break
		}
	}
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	case <-s.ctx.Done():
		return errStopping
	}
}

func (s *Service) runRound(ctx context.Context, rp api.Repo, f *follower, source string, r *round) error {
	f.turn.Lock()
	f.next.Store(nil)
	began := store.Now()
	r.err = s.within(ctx, func(ctx context.Context) error { return f.Update(ctx, s.remote(rp, source), s.opts.MaxFetch) })
	if source == rp.URL {
		_ = s.db.Write(ctx, func(tx *store.Tx) error {
			if r.err != nil {
				return tx.SetRepoFetchError(ctx, rp.ID, s.public(r.err))
			}
			return tx.SetRepoFetched(ctx, rp.ID, f.Refs().Default, began)
		})
	}
	f.turn.Unlock()
	close(r.done)
	if f.tidying.TryLock() {
		defer f.tidying.Unlock()
		if err := f.Tidy(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, vault.ErrStale) {
			s.opts.Log.Warn("a mirror's packs couldn't be joined", "repo", rp.ID, "error", err)
		}
	}
	return nil
}

// Resolve returns the commit of a branch, a tag or an id in the mirror. For "" that is upstream's
// HEAD, or no commit if the repository is empty.
func (s *Service) Resolve(ctx context.Context, rp api.Repo, ref string) (commit string, err error) {
	f, err := s.follower(ctx, rp, "")
	if err != nil {
		return "", err
	}
	refs := f.Refs()
	if refs.IDs == nil {
		return "", api.Errorf(api.CodeUnavailable, "%s hasn't been fetched yet", rp.Name)
	}
	if ref == "" || ref == "HEAD" {
		// A bare repository's HEAD may name a branch that was never made.
		commit = cmp.Or(refs.IDs["HEAD"], refs.IDs[git.Heads+"main"], refs.IDs[git.Heads+"master"])
		if commit == "" && !s.isEmpty(refs) {
			return "", api.Errorf(api.CodeInvalid, "ref: %s has no default branch, so name one", rp.Name)
		}
		return commit, nil
	}
	for _, name := range []string{ref, git.Heads + ref, git.Tags + ref, git.Heads + strings.TrimPrefix(ref, "origin/")} {
		if id := refs.IDs[name]; id != "" && strings.HasPrefix(name, git.Heads) {
			return id, nil
		} else if id != "" {
			commit = id
			break
		}
	}
	if commit = cmp.Or(commit, strings.ToLower(ref)); git.IsHex(commit) {
		v, err := f.View(ctx)
		if err != nil {
			return "", err
		}
		defer v.Close()
		if commit, err = v.Commit(ctx, commit); commit != "" || err != nil {
			return commit, err
		}
	}
	return "", api.Errorf(api.CodeInvalid, "ref: %s has no branch, tag or commit %.200q", rp.Name, ref)
}

// isEmpty reports whether a repository has nothing but the branches that sandboxes began there.
func (s *Service) isEmpty(refs git.Refs) bool {
	for name := range refs.IDs {
		if id, ok := strings.CutPrefix(name, git.Heads+s.opts.BranchPrefix); !ok || len(id) != ident.Size {
			return false
		}
	}
	return true
}

// Probe checks that a repository can be read now and has a ref, and says whether upstream takes pushes.
func (s *Service) Probe(ctx context.Context, rp api.Repo, ref string) api.Check {
	ctx, cancel := context.WithTimeout(ctx, registrationWait)
	defer cancel()
	c := api.Check{Name: "repository " + rp.Name, Required: true}
	err := s.Fetch(ctx, rp)
	if err == nil {
		_, err = s.Resolve(ctx, rp, ref)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		c.Detail, c.Fix = fmt.Sprintf("its fetch is still going after %v", registrationWait), "Wait for it with `sandlot repo refresh "+rp.Name+"`."
	case err != nil:
		c.Detail = s.public(err)
	default:
		c.OK, c.Detail = true, "it can be fetched, and upstream takes pushes"
		if _, err := s.remote(rp, rp.URL).Advertise(ctx, git.ReceivePack); err != nil {
			c.Detail = "it can be fetched, but pushes will stay in the mirror: " + s.public(err)
		}
	}
	return c
}
