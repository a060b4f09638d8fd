package checkout

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/repo"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

func ownPath(name string) string { return path.Join(api.ReposFolder, name) }

// admit checks a new sandbox's repos, and gives each its branch and its path.
func (s *Service) admit(ctx context.Context, r store.Reader, old store.Sandbox, sb *store.Sandbox) error {
	if old.ID != "" || len(sb.Settings.Repos) == 0 {
		return nil
	}
	if err := check.Size("repos", len(sb.Settings.Repos), api.MaxSandboxRepos, "entries"); err != nil {
		return err
	}
	isFork := sb.ForkedFrom != nil && sb.Settings.FromCheckpoint == ""
	var repos []api.SandboxRepo
	for i, given := range sb.Settings.Repos {
		field := fmt.Sprintf("repos[%d].", i)
		err := cmp.Or(check.Required(field+"name", given.Name), repo.CheckRef(field+"ref", given.Ref))
		if err == nil && given.Branch != "" {
			err = repo.CheckBranch(field+"branch", given.Branch)
		}
		if err != nil {
			return err
		}
		rp, err := s.repos.FindFor(ctx, r, *sb, given.Name)
		if err != nil {
			return fmt.Errorf("%sname: %w", field, err)
		}
		twice := slices.ContainsFunc(repos, func(other api.SandboxRepo) bool { return other.Name == rp.Name })
		if err := cmp.Or(check.That(!twice, field+"name", "%s is listed twice", rp.Name), s.checkUncovered(*sb, ownPath(rp.Name))); err != nil {
			return err
		}
		if sb.ID != "" && (given.Branch == "" || isFork) {
			given.Branch = s.repos.BranchName(sb.ID)
		}
		repos = append(repos, api.SandboxRepo{Name: rp.Name, Ref: given.Ref, Branch: given.Branch, Path: s.Abs(ownPath(rp.Name))})
	}
	sb.Settings.Repos = repos
	if sb.ID == "" && !slices.Contains(sb.Settings.Requires, "git") { // a draft, which preflight looks at
		sb.Settings.Requires = slices.Concat(sb.Settings.Requires, []string{"git"})
	}
	return nil
}

// probe checks only a draft. A start needs upstream only if it clones, and finds out then.
func (s *Service) probe(ctx context.Context, sb store.Sandbox) (checks []api.Check) {
	if sb.ID != "" {
		return nil
	}
	for _, wanted := range sb.Settings.Repos {
		rp, err := s.repos.FindFor(ctx, s.db.Reader, sb, wanted.Name)
		if err != nil {
			checks = append(checks, sandbox.Finding("repository "+wanted.Name, "", err, "register it, or leave it out"))
			continue
		}
		if kept, err := s.db.Branch(ctx, rp.ID, wanted.Ref); err == nil && kept.Owner == sb.Owner && kept.Head != "" {
			wanted.Ref = "" // upstream needn't have it
		}
		checks = append(checks, s.repos.Probe(ctx, rp, wanted.Ref))
	}
	return checks
}

func (s *Service) changed(ctx context.Context, tx *store.Tx, old, sb store.Sandbox) error {
	switch {
	case old.ID == "":
		return s.addToNew(ctx, tx, sb)
	case sb.Saving.Failures > old.Saving.Failures:
		event := sb.Event(api.EventCheckoutSaveFailed)
		event.Reason = sb.Saving.Error
		return tx.AddEvent(ctx, event)
	case sb.HasCheckouts() && old.Seed != "" && sb.Seed == "": // a checkpoint's files have replaced the volume's
		return tx.Reshelve(ctx, sb.ID, ident.New())
	default:
		return nil
	}
}

// addToNew records the checkouts that a new sandbox starts with.
func (s *Service) addToNew(ctx context.Context, tx *store.Tx, sb store.Sandbox) error {
	for _, wanted := range sb.Settings.Repos {
		if _, err := s.Add(ctx, tx, sb, Plan{Repo: wanted.Name, Ref: wanted.Ref, Branch: wanted.Branch, Path: ownPath(wanted.Name), own: true}); err != nil {
			return fmt.Errorf("repos: %w", err)
		}
	}
	if sb.Seed == "" || sb.ForkedFrom == nil || sb.Settings.FromCheckpoint != "" {
		return nil
	}
	// A fork's copy of any other checkout gets a branch too, or work in it would never be saved.
	copied, err := tx.CheckoutsIn(ctx, sb.ForkedFrom.Sandbox)
	for _, c := range copied {
		if c.Own || !c.Made {
			continue
		}
		id := ident.New()
		plan := Plan{ID: id, Repo: c.RepoName, Branch: s.repos.BranchName(id), Path: c.Path, conversation: c.Conversation}
		if _, err := s.Add(ctx, tx, sb, plan); err != nil && api.CodeOf(err) != api.CodeNotFound { // its owner may not use that repository
			return err
		}
	}
	return err
}

// prepare gives a new instance the checkouts that its record promises. Only a sandbox that would
// otherwise have nothing to work on fails to start: one with a damaged checkout must, to be mended.
func (s *Service) prepare(ctx context.Context, session sandbox.Session) error {
	sb := session.Sandbox
	if !sb.HasCheckouts() || sb.Saving.State == store.SaveRetrying {
		return nil
	}
	checkouts, err := s.db.CheckoutsIn(ctx, sb.ID)
	if err != nil || len(checkouts) == 0 {
		return err
	}
	found, err := s.survey(ctx, session, checkouts...)
	if err != nil {
		if !slices.ContainsFunc(checkouts, func(c store.Checkout) bool { return c.Own || c.Made }) {
			return nil
		}
		return err
	}
	for i, c := range checkouts {
		if found[i] == missing && !c.Made && !c.Own {
			continue // whoever asked for it makes it
		}
		_, failure := s.establish(ctx, session, c, found[i])
		if failure == nil {
			continue
		}
		if c.Own && found[i] == missing && (!c.Made || !sb.Provisioned) || ctx.Err() != nil {
			return s.describe(c, failure)
		}
		if _, err := s.edit(ctx, c.ID, func(c *store.Checkout) { c.Warning = failure.Error() }); err != nil {
			return err
		}
	}
	return s.markDue(ctx, session)
}

// show adds how each of a sandbox's own branches has fared upstream.
func (s *Service) show(ctx context.Context, sb store.Sandbox, view *api.Sandbox) {
	if len(view.Repos) == 0 {
		return
	}
	view.Repos = slices.Clone(view.Repos)
	checkouts, _ := s.db.CheckoutsIn(ctx, sb.ID) // the view stands without them
	for _, c := range checkouts {
		i := slices.IndexFunc(view.Repos, func(r api.SandboxRepo) bool { return c.Own && r.Name == c.RepoName })
		if i < 0 {
			continue
		}
		if branch, err := s.db.Branch(ctx, c.Repo, c.Branch); err == nil {
			view.Repos[i].PushState, view.Repos[i].PushError = branch.PushState, branch.PushError
		}
	}
}
