package checkout

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/conversation"
	"github.com/sandlot/sandlot/internal/store"
)

// Filter narrows a list of checkouts.
type Filter struct {
	Sandbox      string // a deleted one goes by its id
	Conversation string
}

// List lists the actor's checkouts, or those of a sandbox or conversation that they may work in.
func (s *Service) List(ctx context.Context, f Filter, p api.Paging) (views api.Page[api.Checkout], _ error) {
	actor, err := auth.From(ctx)
	if err != nil {
		return views, err
	}
	scope, filter := actor.Own(), store.CheckoutFilter{Sandbox: f.Sandbox}
	if f.Sandbox != "" {
		switch sb, err := s.sandboxes.Find(ctx, f.Sandbox); {
		case err == nil:
			scope.Owner, filter.Sandbox = sb.Owner, sb.ID
		case api.CodeOf(err) == api.CodeNotFound:
			scope = actor.Reach()
		default:
			return views, err
		}
	}
	if f.Conversation != "" {
		c, err := conversation.Find(ctx, s.db.Reader, f.Conversation)
		if err != nil {
			return views, err
		}
		scope.Owner, filter.Conversation = "", c.Key
	}
	page, err := s.db.Checkouts(ctx, scope, filter, p)
	views = api.Page[api.Checkout]{Items: make([]api.Checkout, len(page.Items)), NextCursor: page.NextCursor}
	for i := 0; i < len(page.Items) && err == nil; i++ {
		views.Items[i], err = s.view(ctx, page.Items[i])
	}
	return views, err
}

func (s *Service) view(ctx context.Context, c store.Checkout) (api.Checkout, error) {
	view := api.Checkout{
		ID: c.ID, SandboxID: c.Sandbox, Repo: c.RepoName, Branch: c.Branch, Path: s.Abs(c.Path), Base: c.Base, Head: c.Commit,
		Uncommitted: c.Work, Aside: c.Aside, Nested: c.Nested, SavedAt: c.SavedAt, PushState: api.PushNone, Warning: c.Warning, CreatedAt: c.CreatedAt,
	}
	sb, err := s.db.Sandbox(ctx, c.Sandbox)
	if view.SaveError = sb.Saving.Error; err == nil && c.Conversation != "" {
		var its store.Conversation
		its, err = s.db.ConversationByKey(ctx, c.Conversation)
		view.Conversation = its.ID
	}
	if err != nil {
		return view, err
	}
	branch, err := s.db.Branch(ctx, c.Repo, c.Branch)
	if err == nil && branch.Sandbox == c.Sandbox {
		view.Head, view.PushState, view.PushError = branch.Head, branch.PushState, branch.PushError
	}
	if store.IsNotFound(err) {
		return view, nil
	}
	return view, err
}

// SaveSandbox saves a sandbox's checkouts now: from its instance if it has one, and from a fresh
// one if it is off or deleted, and unsaved. It returns them.
func (s *Service) SaveSandbox(ctx context.Context, ref string, wait time.Duration) (_ api.Page[api.Checkout], confirmed bool, err error) {
	sb, err := s.sandboxes.Find(ctx, ref)
	if api.CodeOf(err) == api.CodeNotFound {
		sb, err = s.sandboxes.FindWithVolume(ctx, ref)
	}
	switch confirmed = true; {
	case err != nil, !sb.HasCheckouts():
	case sb.Instance == "" || sb.State == api.StateStopping:
		confirmed, err = s.sandboxes.AwaitSave(ctx, sb.ID, wait)
	default:
		err = s.saveRunning(ctx, sb.ID)
	}
	if err != nil {
		return api.Page[api.Checkout]{}, false, err
	}
	page, err := s.List(ctx, Filter{Sandbox: sb.ID}, api.Paging{Limit: api.MaxCheckouts})
	return page, confirmed, err
}

func (s *Service) saveRunning(ctx context.Context, id string) error {
	session, err := s.sandboxes.Use(ctx, id)
	if err == nil {
		_, err = s.saveAll(ctx, session, "")
	}
	if err != nil || !session.Sandbox.Unsaved() {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) error { return tx.ClearUnsaved(ctx, session.Sandbox) })
}
