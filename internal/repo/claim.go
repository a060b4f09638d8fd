package repo

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/repo/git"
	"github.com/sandlot/sandlot/internal/repo/mirror"
	"github.com/sandlot/sandlot/internal/store"
)

// CheckBranch refuses what can't be the name of a branch.
func CheckBranch(field, name string) error {
	return cmp.Or(check.Size(field, len(name), api.MaxBranchNameSize, "bytes"),
		check.That(git.ValidBranch(name), field, "%q isn't a valid name for a branch", name))
}

// CheckRef refuses what git mustn't be given as a revision.
func CheckRef(field, ref string) error {
	return cmp.Or(check.Line(field, ref, api.MaxBranchNameSize), check.That(!strings.HasPrefix(ref, "-"), field, "must not start with a dash"))
}

// Claim makes a sandbox the one that may update a branch, and gives it the repository. A branch that
// no other sandbox holds any longer passes on with all its kept work, if that is the same user's.
func (s *Service) Claim(ctx context.Context, tx *store.Tx, rp api.Repo, branch string, sb store.Sandbox) error {
	if err := CheckBranch("branch", branch); err != nil {
		return err
	}
	b, err := tx.Branch(ctx, rp.ID, branch)
	known := err == nil
	if known && b.Sandbox == sb.ID || !known && !store.IsNotFound(err) {
		return err
	}
	users, err := usersOf(ctx, tx.Reader, sb)
	if err != nil {
		return err
	}
	if branch == rp.DefaultBranch && !manages(rp.Owner, users...) {
		return api.Errorf(api.CodeForbidden, "branch: %s is the default branch, which only whoever registered %s, or an admin, may give to a sandbox", branch, rp.Name)
	}
	if known {
		if err := requireFree(ctx, tx.Reader, b); err != nil {
			return err
		}
		if manages(b.Owner, users...) {
			b.Sandbox, b.UpdatedAt = sb.ID, store.Now()
			if actor := users[1]; actor.ID != b.Owner && users[0].Role != api.RoleAdmin {
				b.Owner = sb.Owner // an admin has handed it to somebody else
			}
			return tx.PutBranch(ctx, b)
		}
		if b.Head != b.Pushed || len(b.Saved) > 0 {
			return api.Errorf(api.CodeConflict, "the branch %s has somebody else's saved work; choose another name", branch)
		}
		if err := tx.DeleteBranch(ctx, b.ID); err != nil {
			return err
		}
	}
	if other, err := tx.BranchInTheWay(ctx, rp.ID, branch); !store.IsNotFound(err) {
		return cmp.Or(err, api.Errorf(api.CodeConflict, "git can't have both the branches %s and %s; choose another name", other, branch))
	}
	if _, err := tx.Repo(ctx, rp.ID); store.IsNotFound(err) {
		return notFound(rp.Name)
	}
	now := store.Now()
	return tx.PutBranch(ctx, store.Branch{ID: ident.New(), Repo: rp.ID, Branch: api.Branch{
		Name: branch, Owner: sb.Owner, Sandbox: sb.ID, PushState: api.PushNone, CreatedAt: now, UpdatedAt: now,
	}})
}

// Release takes a branch from a sandbox, if that holds it. Its work stays.
func (s *Service) Release(ctx context.Context, tx *store.Tx, repo, branch, sandbox string) error {
	b, err := tx.Branch(ctx, repo, branch)
	if store.IsNotFound(err) || err == nil && b.Sandbox != sandbox {
		return nil
	} else if err != nil {
		return err
	}
	b.Sandbox, b.UpdatedAt = "", store.Now()
	return tx.PutBranch(ctx, b)
}

func requireFree(ctx context.Context, r store.Reader, b store.Branch) error {
	if used, err := r.BranchInUse(ctx, b.ID); err != nil || used {
		return cmp.Or(err, api.Errorf(api.CodeConflict, "the branch %s belongs to the sandbox %s; delete that first", b.Name, b.Sandbox))
	}
	return nil
}

// work returns a branch's head and its saved commits.
func work(b store.Branch) []string {
	return slices.DeleteFunc(append(slices.Collect(maps.Values(b.Saved)), b.Head), isEmpty)
}

func (s *Service) branch(ctx context.Context, rp api.Repo, name string) (store.Branch, error) {
	b, err := s.db.Branch(ctx, rp.ID, name)
	if store.IsNotFound(err) {
		err = noBranch(rp, name)
	}
	return b, err
}

func noBranch(rp api.Repo, name string) error {
	return api.Errorf(api.CodeNotFound, "the server keeps no branch %.200q of %s", name, rp.Name)
}

// Begin returns where the checkout of a claimed branch starts, which its holder can then fetch:
// its kept head, or else upstream's branch of that name, or else ref. That may also name another
// kept branch of the same user.
func (s *Service) Begin(ctx context.Context, rp api.Repo, branch, ref string) (commit string, err error) {
	b, err := s.branch(ctx, rp, branch)
	if err != nil {
		return "", err
	}
	f, err := s.follower(ctx, rp, "")
	if err != nil {
		return "", err
	}
	upstream := f.Refs().IDs
	latest := func(b store.Branch) string {
		if b.Head == b.Pushed && len(b.Saved) == 0 { // upstream has it all, and may have more
			return cmp.Or(upstream[git.Heads+b.Name], b.Head)
		}
		return cmp.Or(b.Head, upstream[git.Heads+b.Name])
	}
	if commit = latest(b); commit != "" {
		return commit, nil
	}
	base, err := s.db.Branch(ctx, rp.ID, ref)
	if err != nil && !store.IsNotFound(err) {
		return "", err
	}
	actor, _ := auth.From(ctx)
	commit = latest(base)
	if commit == "" || commit != base.Head || ref == rp.DefaultBranch || base.Owner != b.Owner && !manages(base.Owner, actor.User) {
		return s.Resolve(ctx, rp, ref)
	}
	v, err := s.view(ctx, rp, b, base)
	if err != nil {
		return "", err
	}
	defer v.Close()
	return commit, s.keep(ctx, v, b, change{head: commit})
}

// Branches lists the kept branches of a repository that are within the actor's reach.
func (s *Service) Branches(ctx context.Context, name string, p api.Paging) (page api.Page[api.Branch], err error) {
	rp, actor, err := s.reach(ctx, name)
	if err != nil {
		return page, err
	}
	records, err := s.db.Branches(ctx, rp.ID, actor.Reach().Owner, p)
	for _, b := range records.Items {
		page.Items = append(page.Items, b.Branch)
	}
	page.NextCursor = records.NextCursor
	return page, err
}

// reachBranch returns a kept branch that is within the actor's reach.
func (s *Service) reachBranch(ctx context.Context, name, branch string) (api.Repo, store.Branch, error) {
	rp, actor, err := s.reach(ctx, name)
	if err := cmp.Or(err, check.Required("branch", branch)); err != nil {
		return rp, store.Branch{}, err
	}
	b, err := s.branch(ctx, rp, branch)
	if err == nil && !manages(b.Owner, actor.User) {
		err = noBranch(rp, branch)
	}
	return rp, b, err
}

// Discard erases what is kept of a branch that no sandbox holds.
func (s *Service) Discard(ctx context.Context, name, branch string) error {
	if _, err := auth.Principal(ctx, "discard a branch"); err != nil {
		return err
	}
	rp, b, err := s.reachBranch(ctx, name, branch)
	if err != nil {
		return err
	}
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		if err := requireFree(ctx, tx.Reader, b); err != nil {
			return err
		}
		return tx.DeleteBranch(ctx, b.ID)
	})
	if err != nil {
		return err
	}
	return mirror.New(s.vault, rp.ID, "").Erase(ctx, b.ID)
}
