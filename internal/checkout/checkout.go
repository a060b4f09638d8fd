// Package checkout keeps clones of repositories inside sandboxes, and saves their work to the
// server's mirrors before an instance ends.
//
// The server never runs git in a sandbox's repository: the guest runs the scripts of this package,
// within a deadline, and with whatever users wrote as their arguments. Each checkout is a clone of
// its own, so that no lock and no mishap in one reaches another.
package checkout

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/mail"
	"path"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/places"
	"github.com/sandlot/sandlot/internal/repo"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// Options is what the service is made of.
type Options struct {
	DB        *store.DB
	Sandboxes *sandbox.Service
	Repos     *repo.Service
	Log       *slog.Logger
	WorkDir   string // the driver's

	CloneTimeout time.Duration // for one checkout
	SaveTimeout  time.Duration // for one attempt at all of a sandbox's
}

// Service manages checkouts. What takes a session or a transaction checks no actor.
type Service struct {
	opts      Options
	db        *store.DB
	sandboxes *sandbox.Service
	repos     *repo.Service
	busy      *store.Locks // by id, while it is made, saved or removed
}

// New returns the service, which has joined in the life of sandboxes.
func New(opts Options) *Service {
	if !path.IsAbs(opts.WorkDir) {
		opts.WorkDir = api.WorkspaceDir
	}
	s := &Service{busy: opts.DB.Locks("checkout"), opts: opts, db: opts.DB, sandboxes: opts.Sandboxes, repos: opts.Repos}
	s.sandboxes.Extend(sandbox.Extension{
		Admit: s.admit, Probe: s.probe, Changed: s.changed, Prepare: s.prepare, UserEnv: s.userEnv, Save: s.saveForStop, Show: s.show,
	})
	s.repos.Guard(requireSaved)
	return s
}

// requireSaved keeps a repository that an unsaved sandbox has yet to be saved to.
func requireSaved(ctx context.Context, tx *store.Tx, rp api.Repo) error {
	unsaved, err := tx.UnsavedWith(ctx, rp.ID)
	if len(unsaved) > 0 {
		return api.Errorf(api.CodeConflict, "sandbox %s has unsaved work on %s; save or discard that first", unsaved[0], rp.Name)
	}
	return err
}

// Plan is a checkout to make.
type Plan struct {
	ID     string
	Repo   string // its name
	Ref    string // where Branch starts, unless it exists
	Branch string
	Path   string // relative to the working folder, and within a folder of it
	User   string // the sandbox's owner by default

	own          bool
	conversation string
}

// Add records the intent to make a checkout, and claims its branch for the sandbox.
func (s *Service) Add(ctx context.Context, tx *store.Tx, sb store.Sandbox, p Plan) (store.Checkout, error) {
	if earlier, err := tx.Checkout(ctx, p.ID); !store.IsNotFound(err) {
		return earlier, err
	}
	rp, err := s.repos.FindFor(ctx, tx.Reader, sb, p.Repo)
	if err := cmp.Or(err, repo.CheckBranch("branch", p.Branch), repo.CheckRef("ref", p.Ref), s.checkUncovered(sb, p.Path)); err != nil {
		return store.Checkout{}, err
	}
	c := store.Checkout{
		ID: cmp.Or(p.ID, ident.New()), Workspace: sb.Workspace, Owner: sb.Owner, User: cmp.Or(p.User, sb.Owner), Sandbox: sb.ID,
		Own: p.own, Conversation: p.conversation, Repo: rp.ID, RepoName: rp.Name, Branch: p.Branch, Ref: p.Ref, Path: p.Path,
		Shelf: ident.New(), CreatedAt: store.Now(),
	}
	if err := cmp.Or(s.checkRoom(ctx, tx, c), checkLastHolder(ctx, tx, c)); err != nil {
		return c, err
	}
	if err := s.repos.Claim(ctx, tx, rp, c.Branch, sb); err != nil {
		return c, err
	}
	return c, tx.AddCheckout(ctx, c)
}

// checkUncovered keeps checkouts in the volume, where a fresh instance finds them.
func (s *Service) checkUncovered(sb store.Sandbox, checkout string) error {
	for _, m := range sb.Settings.Mounts {
		if within(s.Abs(checkout), path.Clean(m.Path)) {
			return api.Errorf(api.CodeInvalid, "mounts: the one at %s would cover the checkout at %s", m.Path, s.Abs(checkout))
		}
	}
	return nil
}

func (s *Service) checkRoom(ctx context.Context, tx *store.Tx, c store.Checkout) error {
	others, err := tx.CheckoutsIn(ctx, c.Sandbox)
	for _, other := range others {
		if other.Path == c.Path || other.Repo == c.Repo && other.Branch == c.Branch {
			return api.Errorf(api.CodeConflict, "sandbox %s already has the branch %s checked out at %s", c.Sandbox, other.Branch, s.Abs(other.Path))
		}
	}
	if len(others) >= api.MaxCheckouts {
		return api.Errorf(api.CodeExhausted, "sandbox %s has %d checkouts, which is its limit; remove one", c.Sandbox, len(others))
	}
	return err
}

// checkLastHolder leaves a branch with a deleted sandbox that has yet to save it.
func checkLastHolder(ctx context.Context, tx *store.Tx, c store.Checkout) error {
	var holder store.Sandbox
	branch, err := tx.Branch(ctx, c.Repo, c.Branch)
	if err == nil {
		holder, err = tx.Sandbox(ctx, branch.Sandbox)
	}
	switch {
	case store.IsNotFound(err):
		return nil
	case holder.Deleted() && holder.Unsaved() && holder.Owner == c.Owner:
		return api.Errorf(api.CodeConflict, "branch: sandbox %s has unsaved work on %s; save or discard that first", holder.ID, c.Branch)
	default:
		return err
	}
}

// Abs returns a path of the API's as it is shown: one in the workspace is where commands find it.
func (s *Service) Abs(name string) string {
	return path.Clean(places.Places{Workspace: s.opts.WorkDir}.Resolve(name))
}

func within(file, folder string) bool { return file == folder || strings.HasPrefix(file, folder+"/") }

func (s *Service) describe(c store.Checkout, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the checkout of %s at %s: %w", c.RepoName, s.Abs(c.Path), err)
}

func (s *Service) userEnv(ctx context.Context, sb store.Sandbox, user string) (map[string]string, error) {
	if !sb.HasCheckouts() {
		return nil, nil
	}
	return s.identity(ctx, sb.Workspace, user)
}

// identity returns the variables that put a user's name on commits. Their address is their
// external id, if that is one.
func (s *Service) identity(ctx context.Context, workspace, id string) (map[string]string, error) {
	user, err := s.db.Member(ctx, workspace, id)
	if store.IsNotFound(err) { // they have left the workspace
		user, err = s.db.User(ctx, id)
	}
	if err != nil && !store.IsNotFound(err) {
		return nil, err
	}
	name, address := user.Name, id+"@users.sandlot.invalid"
	if strings.Trim(name, ` .,:;<>"\'`) == "" { // git refuses a name that has nothing else
		name = id
	}
	if parsed, err := mail.ParseAddress(user.ExternalID); err == nil {
		address = parsed.Address
	}
	return map[string]string{"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": address, "GIT_COMMITTER_NAME": name, "GIT_COMMITTER_EMAIL": address}, nil
}

// edit changes a record in a transaction of its own.
func (s *Service) edit(ctx context.Context, id string, change func(*store.Checkout)) (c store.Checkout, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		c, err = tx.EditCheckout(ctx, id, change)
		return err
	})
	return c, err
}

// lock returns a checkout's record, for one operation at a time.
func (s *Service) lock(ctx context.Context, id string) (c store.Checkout, unlock func(), err error) {
	if unlock, err = s.busy.Lock(ctx, id); err != nil {
		return c, nil, err
	}
	if c, err = s.db.Checkout(ctx, id); err != nil {
		unlock()
	}
	return c, unlock, err
}
