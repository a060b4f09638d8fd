package command

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// The commands that a sandbox's life brings with it.
var _ sandbox.Work = (*Service)(nil)

// Relaunch runs a sandbox's services again, as new tasks, in the transaction that makes it running.
func (s *Service) Relaunch(ctx context.Context, tx *store.Tx, session sandbox.Session) error {
	services, err := tx.CommandsToRelaunch(ctx, session.Sandbox.ID)
	for _, old := range services {
		retired, c := old, newCommand(ident.New(), old.Workspace, old.Owner, old.Request)
		retired.Relaunch = false
		c.Task, c.Conversation, c.ConversationName, c.Generation = true, old.Conversation, old.ConversationName, old.Generation
		if err := tx.UpdateCommand(ctx, old, retired); err != nil {
			return err
		}
		if _, err := s.record(ctx, tx, session, c); err != nil {
			return err
		}
	}
	return err
}

// RunHook runs a hook as a command of the sandbox's owner, and waits for it.
func (s *Service) RunHook(ctx context.Context, session sandbox.Session, hook api.Hook, attempt int, req api.CommandRequest) (api.Command, error) {
	sb := session.Sandbox
	sum := sha256.Sum256(fmt.Append(nil, sb.Instance, hook, attempt)) // so that a new server finds it again
	c := newCommand(hex.EncodeToString(sum[:])[:ident.Size], sb.Workspace, sb.Owner, req)
	c.Hook, c.Foreground = hook, true
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		_, err := tx.Command(ctx, c.ID)
		if store.IsNotFound(err) {
			_, err = s.record(ctx, tx, session, c)
		}
		return err
	})
	if err != nil {
		return api.Command{}, err
	}
	h := s.handle(c)
	if err := h.Await(ctx); err != nil {
		return api.Command{}, err
	}
	return h.View(ctx)
}
