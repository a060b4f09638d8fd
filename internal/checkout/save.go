package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/repo"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// parallelSaves is how many of one sandbox's checkouts are saved at a time.
const parallelSaves = 4

//go:embed scripts/save.sh
var saveScript string

// Save copies a checkout's branch to the mirror, and the rest of its work to hidden refs there. It
// changes nothing in the checkout.
func (s *Service) Save(ctx context.Context, session sandbox.Session, id string) (store.Checkout, error) {
	ctx, cancel := s.withSaveDeadline(ctx)
	defer cancel()
	return s.save(ctx, session, id, "")
}

// Push passes a checkout's branch upstream, as the mirror has it.
func (s *Service) Push(ctx context.Context, id string) (store.Checkout, error) {
	c, err := s.db.Checkout(ctx, id)
	if err != nil {
		return c, err
	}
	rp, err := s.db.Repo(ctx, c.Repo)
	if err == nil {
		_, err = s.repos.Push(ctx, rp, c.Branch)
	}
	return c, err
}

func (s *Service) withSaveDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.opts.SaveTimeout,
		api.Errorf(api.CodeUnavailable, "it wasn't saved within %v; the operator can raise save_timeout_ms under [checkouts]", s.opts.SaveTimeout))
}

// saveForStop saves all of a sandbox's checkouts. An ephemeral sandbox's are written back too: its
// changes are committed, and its branches pushed.
func (s *Service) saveForStop(ctx context.Context, session sandbox.Session) error {
	if !session.Sandbox.Settings.Lifecycle.Ephemeral {
		_, err := s.saveAll(ctx, session, "")
		return err
	}
	saved, err := s.saveAll(ctx, session, "Keep the changes made in sandbox "+session.Sandbox.ID)
	for _, c := range saved {
		err = cmp.Or(err, s.pushIfChanged(ctx, c))
	}
	return cmp.Or(err, ctx.Err())
}

// pushIfChanged doesn't fail with the push: the work is in the mirror, which reports that failure.
func (s *Service) pushIfChanged(ctx context.Context, c store.Checkout) error {
	branch, err := s.db.Branch(ctx, c.Repo, c.Branch)
	if err != nil || branch.Head == branch.Pushed || branch.Head == c.Base && branch.PushState == api.PushNone {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.opts.SaveTimeout)
	defer cancel()
	if _, err := s.Push(ctx, c.ID); err != nil {
		s.opts.Log.Warn("a branch is in the mirror, but wasn't pushed", "sandbox", c.Sandbox, "repo", c.RepoName, "branch", c.Branch, "error", err)
	}
	return nil
}

// saveAll returns the checkouts that it could save, and the first failure among the others.
func (s *Service) saveAll(ctx context.Context, session sandbox.Session, message string) (saved []store.Checkout, _ error) {
	ctx, cancel := s.withSaveDeadline(ctx)
	defer cancel()
	checkouts, err := s.db.CheckoutsIn(ctx, session.Sandbox.ID)
	failures, turns := make([]error, len(checkouts)), make(chan struct{}, parallelSaves)
	var saving sync.WaitGroup
	for i, c := range checkouts {
		turns <- struct{}{}
		saving.Go(func() {
			checkouts[i], failures[i] = s.save(ctx, session, c.ID, message)
			<-turns
		})
	}
	saving.Wait()
	for i, c := range checkouts {
		if failures[i] == nil && c.Made {
			saved = append(saved, c)
		}
	}
	return saved, cmp.Or(err, cmp.Or(failures...))
}

// save is Save that, given a message, commits the uncommitted changes to the mirror's branch.
func (s *Service) save(ctx context.Context, session sandbox.Session, id, message string) (store.Checkout, error) {
	c, unlock, err := s.lock(ctx, id)
	if err != nil {
		return c, cmp.Or(context.Cause(ctx), err)
	}
	defer unlock()
	if !c.Made || c.Removed {
		return c, nil
	}
	top, err := s.saveTree(ctx, session, c, message)
	if err != nil {
		return c, s.describe(c, err)
	}
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		c, err = tx.EditCheckout(ctx, id, func(c *store.Checkout) {
			c.Commit, c.Work, c.Aside, c.Nested, c.SavedAt = cmp.Or(top.commit, c.Commit), top.work, top.aside, top.busy, store.Now()
		})
		event := session.Sandbox.Event(api.EventCheckoutSaved)
		event.Repo, event.Branch, event.Commit, event.Path = c.RepoName, c.Branch, c.Commit, s.Abs(c.Path)
		return cmp.Or(err, tx.AddEvent(ctx, event))
	})
	return c, err
}

// saveTree saves a checkout's repository, and then each of those within it.
func (s *Service) saveTree(ctx context.Context, session sandbox.Session, c store.Checkout, message string) (report, error) {
	rp, err := s.db.Repo(ctx, c.Repo)
	if err != nil {
		return report{}, err
	}
	kept := s.keptHead(ctx, c, rp)
	// With a date that a stop doesn't move, a save that is repeated makes the same commits.
	date := fmt.Sprintf("@%d +0000", cmp.Or(session.Sandbox.LastActiveAt, c.CreatedAt).Unix())
	run := func(folder, shelf, branch, message, kept string) (report, error) {
		text, err := s.output(ctx, session, Script{
			Text: saveScript, User: c.User, Timeout: s.opts.SaveTimeout + time.Second,
			Args: []string{folder, repo.URL(rp), repo.SavedPrefix(c.Branch) + shelf, branch, repo.HeadRef(c.Branch), message, kept},
			Env:  map[string]string{"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date},
		})
		if err != nil {
			return report{}, err
		}
		return parseReport(folder, text)
	}
	top, err := run(c.Path, c.Shelf, c.Branch, message, kept)
	for i, nested := 0, top.nested; err == nil && i < len(nested); i++ {
		if len(nested) > api.MaxNestedRepos {
			return top, api.Errorf(api.CodeTooLarge, "it holds more than %d other repositories; remove or ignore some", api.MaxNestedRepos)
		}
		inside := strings.TrimPrefix(nested[i], c.Path+"/")
		var r report
		if r, err = run(nested[i], c.Shelf+"-"+shelfName(inside), "", "", ""); err != nil {
			err = fmt.Errorf("the repository %q in it: %w", inside, err)
		}
		if nested = append(nested, r.nested...); r.work != "" || len(r.aside) > 0 {
			top.busy = append(top.busy, inside)
		}
	}
	return top, err
}

// keptHead returns the mirror's head of a checkout's branch if that is all it has of the checkout,
// which then needs no push unless it has changed.
func (s *Service) keptHead(ctx context.Context, c store.Checkout, rp api.Repo) string {
	branch, err := s.db.Branch(ctx, c.Repo, c.Branch)
	if err != nil || branch.Sandbox != c.Sandbox {
		return ""
	}
	// Git sends the whole history unless the mirror shows a commit that it has, and upstream may have
	// moved on. A fork's base may be one that only its parent's branch has, and is then refused.
	if branch.Head == "" && c.Base != "" && s.repos.SetBranch(ctx, rp, c.Branch, c.Base) == nil {
		branch.Head = c.Base
	}
	for name := range branch.Saved {
		if strings.HasPrefix(name, c.Shelf+"/") {
			return ""
		}
	}
	return branch.Head
}

// shelfName makes a part of a ref's name from a path: readable, and different for each.
func shelfName(folder string) string {
	plain := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, folder)
	sum := sha256.Sum256([]byte(folder))
	return fmt.Sprintf("%.40s-%x", plain, sum[:4])
}

// report is what the script says of the repository that it saved.
type report struct {
	commit, work string
	aside        []string // other branches, and the stash
	nested       []string // relative to the working folder
	busy         []string // those at any depth that have work, relative to the checkout
}

func parseReport(folder, text string) (r report, _ error) {
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if unquoted, err := strconv.Unquote(value); err == nil && value[0] == '"' { // as git writes an unusual path
			value = unquoted
		}
		switch {
		case key == "branch" && commitID.MatchString(value):
			r.commit = value
		case key == "work" && commitID.MatchString(value):
			r.work = value
		case key == "moved" && filepath.IsLocal(value):
			folder = value
		case key == "aside":
			r.aside = append(r.aside, strings.ToValidUTF8(value, "?"))
		case key == "nested" && filepath.IsLocal(value):
			r.nested = append(r.nested, path.Join(folder, value))
		default:
			return r, wire.ErrProtocol
		}
	}
	return r, nil
}
