package checkout

import (
	"context"

	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// Remove saves a checkout, gives up its branch and removes its files. It can be repeated.
func (s *Service) Remove(ctx context.Context, session sandbox.Session, id string) error {
	c, err := s.Save(ctx, session, id)
	if err == nil {
		err = s.db.Write(ctx, func(tx *store.Tx) error { return s.Forget(ctx, tx, id) })
	}
	if err != nil {
		return err
	}
	_, unlock, err := s.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	_, err = s.output(ctx, session, Script{Text: removeScript, Args: []string{c.Path}, Timeout: s.opts.CloneTimeout})
	return s.describe(c, err)
}

// Forget is Remove for a checkout whose files are out of reach. The mirror keeps what it has.
func (s *Service) Forget(ctx context.Context, tx *store.Tx, id string) error {
	c, err := tx.Checkout(ctx, id)
	if err != nil || c.Removed {
		return err
	}
	if _, err := tx.EditCheckout(ctx, id, func(c *store.Checkout) { c.Removed = true }); err != nil {
		return err
	}
	return s.repos.Release(ctx, tx, c.Repo, c.Branch, c.Sandbox)
}
