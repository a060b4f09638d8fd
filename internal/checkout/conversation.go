package checkout

import (
	"context"
	"path"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// OfConversation returns the checkout in which a conversation works in a sandbox, and adds it on
// the first turn. It has no id unless the conversation's repo names a registered repository.
func (s *Service) OfConversation(ctx context.Context, tx *store.Tx, sb store.Sandbox, conversation store.Conversation, user string) (store.Checkout, error) {
	if conversation.Repo == "" {
		return store.Checkout{}, nil
	}
	if sb.Binding == conversation.Binding() { // a sandbox that no other conversation shares
		if own, err := s.At(ctx, tx.Reader, sb.ID, ownPath(conversation.Repo)); own.ID != "" || err != nil {
			return own, err
		}
	}
	earlier, err := tx.ConversationCheckout(ctx, conversation.Key, conversation.Repo, sb.ID)
	if earlier.Sandbox == sb.ID && !earlier.Removed || err != nil && !store.IsNotFound(err) {
		return earlier, err
	}
	id := ident.New()
	plan := Plan{ID: id, Repo: conversation.Repo, Branch: s.repos.BranchName(id), User: user, conversation: conversation.Key}
	plan.Path = path.Join(api.CheckoutsFolder, plan.Repo+"-"+id)
	rp, err := s.repos.FindFor(ctx, tx.Reader, sb, plan.Repo)
	switch {
	case api.CodeOf(err) == api.CodeNotFound, s.checkUncovered(sb, plan.Path) != nil:
		return store.Checkout{}, nil // it is only a label, or the workspace is a folder of the user's own
	case err != nil:
		return store.Checkout{}, err
	case earlier.Made && earlier.Repo == rp.ID && earlier.Owner == sb.Owner:
		if err := follow(ctx, tx, earlier, &plan); err != nil {
			return store.Checkout{}, err
		}
	}
	return s.Add(ctx, tx, sb, plan)
}

// follow has a conversation go on from an earlier checkout: on the same branch if its
// sandbox has done with it, and otherwise on a new one from what the mirror has.
func follow(ctx context.Context, tx *store.Tx, earlier store.Checkout, plan *Plan) error {
	branch, err := tx.Branch(ctx, earlier.Repo, earlier.Branch)
	if store.IsNotFound(err) || err == nil && branch.Head == "" {
		return nil
	}
	if err != nil {
		return err
	}
	holder, err := tx.Sandbox(ctx, branch.Sandbox)
	if store.IsNotFound(err) || holder.Deleted() && !holder.Unsaved() && holder.Instance == "" {
		plan.Branch = earlier.Branch
		return nil
	}
	plan.Ref = earlier.Branch
	return err
}

// Open wakes a checkout's sandbox, and makes the checkout if its folder isn't there. It returns the
// sandbox as it is then.
func (s *Service) Open(ctx context.Context, c store.Checkout) (store.Sandbox, error) {
	sb, err := s.db.Sandbox(ctx, c.Sandbox)
	if err != nil {
		return sb, err
	}
	session, err := s.sandboxes.Enter(ctx, sb, func(session sandbox.Session) error {
		if c.Made && session.Link.Call(ctx, wire.OpCheck, wire.Spec{Cwd: c.Path}, nil) == nil {
			return nil
		}
		_, err := s.Make(ctx, session, c.ID)
		return err
	})
	return session.Sandbox, err
}

// Drop saves a conversation's checkout and removes it, for the sandbox's owner or an admin. The
// conversation's next turn clones the branch again.
func (s *Service) Drop(ctx context.Context, ref, id string) error {
	sb, err := s.sandboxes.FindOwn(ctx, ref)
	if err != nil {
		return err
	}
	switch c, err := s.db.Checkout(ctx, id); {
	case store.IsNotFound(err) || err == nil && c.Sandbox != sb.ID:
		return api.Errorf(api.CodeNotFound, "sandbox %s has no checkout %.80q", sb.ID, id)
	case err != nil:
		return err
	case c.Conversation == "":
		return api.Errorf(api.CodeConflict, "the checkout at %s isn't a conversation's, so it goes with its sandbox or its worktree", s.Abs(c.Path))
	}
	session, end, err := s.sandboxes.UseForStep(ctx, sb.ID)
	if err != nil {
		return err
	}
	defer end()
	return s.Remove(ctx, session, id)
}

// At returns the checkout that a path lies in. It has no id if there is none.
func (s *Service) At(ctx context.Context, r store.Reader, sandbox, folder string) (store.Checkout, error) {
	checkouts, err := r.CheckoutsIn(ctx, sandbox)
	for _, c := range checkouts {
		if within(s.Abs(folder), s.Abs(c.Path)) {
			return c, nil
		}
	}
	return store.Checkout{}, err
}
