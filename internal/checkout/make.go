package checkout

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/repo"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

var (
	//go:embed scripts/survey.sh
	surveyScript string
	//go:embed scripts/clone.sh
	cloneScript string
	//go:embed scripts/publish.sh
	publishScript string
	//go:embed scripts/adopt.sh
	adoptScript string
	//go:embed scripts/remove.sh
	removeScript string
)

// finding is what is at a checkout's path.
type finding string

const (
	ready   finding = "ready"
	missing finding = "missing"
	foreign finding = "foreign" // files that came with another sandbox's volume, or have lost their mark
)

// mark is what a checkout's files say that they were made for.
func mark(c store.Checkout, rp api.Repo) string { return c.Branch + " " + repo.URL(rp) }

// Make gives a checkout its files, unless it has them. From then on each stop saves it.
func (s *Service) Make(ctx context.Context, session sandbox.Session, id string) (store.Checkout, error) {
	c, unlock, err := s.lock(ctx, id)
	if err != nil {
		return c, err
	}
	defer unlock()
	if c.Removed {
		return c, api.Errorf(api.CodeConflict, "the checkout at %s has been removed", s.Abs(c.Path))
	}
	found, err := s.survey(ctx, session, c)
	if err == nil {
		err = s.markDue(ctx, session)
	}
	if err != nil {
		return c, s.describe(c, err)
	}
	made, err := s.establish(ctx, session, c, found[0])
	return made, s.describe(c, err)
}

func (s *Service) markDue(ctx context.Context, session sandbox.Session) error {
	err := s.db.Write(ctx, func(tx *store.Tx) error { return tx.MarkSaveDue(ctx, session.Sandbox) })
	if store.IsNotFound(err) {
		return sandbox.ErrNotAdmitted
	}
	return err
}

// survey looks at the paths of any number of checkouts, with one process.
func (s *Service) survey(ctx context.Context, session sandbox.Session, checkouts ...store.Checkout) (found []finding, _ error) {
	var args []string
	for _, c := range checkouts {
		rp, err := s.db.Repo(ctx, c.Repo)
		if err != nil {
			return nil, err
		}
		args = append(args, c.Path, mark(c, rp))
	}
	words, err := s.output(ctx, session, Script{Text: surveyScript, Args: args})
	for word := range strings.FieldsSeq(words) {
		found = append(found, finding(word))
	}
	if err == nil && len(found) != len(checkouts) {
		err = wire.ErrProtocol
	}
	return found, err
}

// establish makes what was found at a checkout's path into that checkout.
func (s *Service) establish(ctx context.Context, session sandbox.Session, c store.Checkout, found finding) (store.Checkout, error) {
	if found == ready && c.Made {
		return c, nil
	}
	rp, err := s.db.Repo(ctx, c.Repo)
	if err != nil {
		return c, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.opts.CloneTimeout,
		api.Errorf(api.CodeUnavailable, "it wasn't made within %v; the operator can raise clone_timeout_ms under [checkouts]", s.opts.CloneTimeout))
	defer cancel()
	if found == missing {
		return s.clone(ctx, session, c, rp)
	}
	return s.adopt(ctx, session, c, rp)
}

func (s *Service) clone(ctx context.Context, session sandbox.Session, c store.Checkout, rp api.Repo) (store.Checkout, error) {
	if err := s.repos.Fetch(ctx, rp); err != nil {
		return c, err
	}
	start, base, err := s.startOf(ctx, c, rp)
	if err != nil {
		return c, err
	}
	submodules, warnings, err := s.submodules(ctx, c, rp, start)
	if err == nil {
		rp, err = s.db.Repo(ctx, rp.ID) // the fetch has found its default branch
	}
	if err != nil {
		return c, err
	}
	stage := path.Join(path.Dir(c.Path), "."+c.ID+"."+ident.New())
	args := append([]string{stage, repo.URL(rp), c.Branch, start, rp.DefaultBranch, s.siblingOf(ctx, c)}, submodules...)
	warning, err := s.output(ctx, session, Script{Text: cloneScript, Args: args, User: c.User, Timeout: s.opts.CloneTimeout, MaxOutput: stderrSize})
	if err != nil {
		return c, err
	}
	if warning != "" {
		warnings = append(warnings, warning)
	}
	// The record comes first: a save finds nothing to do where there are no files.
	made, err := s.edit(ctx, c.ID, func(c *store.Checkout) {
		c.Made, c.Base, c.Shelf, c.Warning = true, base, ident.New(), strings.Join(warnings, "; ")
	})
	if err != nil {
		return c, err
	}
	_, err = s.output(ctx, session, Script{Text: publishScript, Args: []string{stage, c.Path, mark(c, rp), base}})
	return made, err
}

// startOf returns the commit to check out, and the one that the checkout's changes count from.
func (s *Service) startOf(ctx context.Context, c store.Checkout, rp api.Repo) (start, base string, err error) {
	start, err = s.repos.Begin(ctx, rp, c.Branch, c.Ref)
	if err != nil || !c.Made {
		return start, start, err
	}
	// An ephemeral sandbox that changed nothing last time starts afresh.
	if start == c.Base && c.Own && c.Branch == s.repos.BranchName(c.Sandbox) {
		if fresh, gone := s.repos.Resolve(ctx, rp, c.Ref); gone == nil && fresh != start {
			return fresh, fresh, s.repos.SetBranch(ctx, rp, c.Branch, fresh)
		}
	}
	return start, c.Base, nil
}

// submodules has a commit's mirrored, and returns them as arguments for the clone.
func (s *Service) submodules(ctx context.Context, c store.Checkout, rp api.Repo, commit string) (args, warnings []string, _ error) {
	if commit == "" {
		return nil, nil, nil
	}
	modules, err := s.repos.Submodules(ctx, rp, commit, c.Branch)
	for _, m := range modules {
		if m.Skipped != "" {
			warnings = append(warnings, fmt.Sprintf("the submodule %s is left out: %s", path.Join(m.Parent, m.Path), m.Skipped))
		} else {
			args = append(args, "./"+m.Parent, m.Name, m.Path, m.URL)
		}
	}
	return args, warnings, err
}

// siblingOf returns the path of the sandbox's oldest other checkout of the repository, or "".
func (s *Service) siblingOf(ctx context.Context, c store.Checkout) string {
	others, _ := s.db.CheckoutsIn(ctx, c.Sandbox) // without one, everything is fetched
	for _, other := range others {
		if other.Made && other.Repo == c.Repo && other.ID != c.ID {
			return other.Path
		}
	}
	return ""
}

var commitID = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// adopt takes over the files that are at a checkout's path. Whatever state they are in, they are
// somebody's work, so they count as made even if it fails.
func (s *Service) adopt(ctx context.Context, session sandbox.Session, c store.Checkout, rp api.Repo) (store.Checkout, error) {
	base, failure := s.output(ctx, session, Script{
		Text: adoptScript, Args: []string{c.Path, repo.URL(rp), c.Branch, mark(c, rp)}, User: c.User, Timeout: s.opts.SaveTimeout,
	})
	if !commitID.MatchString(base) {
		base = ""
	}
	made, err := s.edit(ctx, c.ID, func(c *store.Checkout) { c.Made, c.Base, c.Warning = true, cmp.Or(c.Base, base), "" })
	if err != nil {
		return c, err
	}
	return made, failure
}
