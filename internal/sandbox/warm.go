package sandbox

import (
	"context"
	"errors"
	"reflect"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/idempotency"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/pool"
	"github.com/sandlot/sandlot/internal/store"
)

// Warmth says which new sandboxes can start from a spare.
type Warmth struct {
	Pool  *pool.Pool
	Image string // the name of the pool's
	// Content returns the digest that a sandbox's image has or will have, if it is made of layers.
	Content func(context.Context, store.Reader, store.Sandbox) (string, error)
}

// KeepWarm has the service use a pool. It comes before Adopt. Unless the driver supplies the image,
// the pool has no model until a sandbox has started from it, since its name may mean nothing yet.
func (s *Service) KeepWarm(w Warmth) {
	s.warmth = w
	if driver.Supplies(s.opts.Driver, w.Image) || w.Image == s.caps.DefaultImage {
		w.Pool.Imitate(pool.Model{Spec: s.usualSpec()})
	}
}

func (s *Service) usualSpec() driver.Spec {
	var sb store.Sandbox
	sb.Settings.Image = s.warmth.Image
	return s.spec(sb)
}

// BootSpare starts an instance for the pool, and does in it what every new sandbox needs.
func (s *Service) BootSpare(ctx context.Context, spec driver.Spec) (*link.Link, error) {
	ctx, cancel := context.WithTimeout(ctx, max(bootTimeout, s.caps.StartTimeout))
	defer cancel()
	if err := s.opts.Driver.Start(ctx, spec); err != nil {
		return nil, err
	}
	l, err := s.dial(ctx, spec.Instance, s.opts.Epoch)
	if err != nil {
		return nil, err
	}
	if err := furnish(ctx, l, store.Sandbox{}); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// usual reports whether a new sandbox asks for nothing that is fixed when an instance starts.
func (s *Service) usual(sb store.Sandbox) bool {
	sb.ID, sb.Instance = "", ""
	if len(sb.Settings.Mounts) == 0 {
		sb.Settings.Mounts = nil
	}
	return !sb.Provisioned && sb.Seed == "" && !sb.Settings.Bare && reflect.DeepEqual(s.spec(sb), s.usualSpec())
}

// admitWarm admits a new sandbox under a spare's ids. If none suits it, it returns false and has changed nothing.
func (s *Service) admitWarm(ctx context.Context, tx *store.Tx, draft store.Sandbox) (sb store.Sandbox, warm bool, err error) {
	spare := s.warmth.Pool.Borrow()
	if spare == nil {
		return draft, false, nil
	}
	sb = draft
	sb.ID = spare.Sandbox // first, since what is admitted may be named after it
	var content string
	if err = s.admitNew(ctx, tx, &sb); err == nil {
		content, err = s.warmth.Content(ctx, tx.Reader, sb)
	}
	if err != nil || !s.usual(sb) || content != spare.Image {
		s.warmth.Pool.Return(spare)
		return draft, false, err
	}
	if warm, err = s.warmth.Pool.Take(ctx, tx, spare); !warm {
		return draft, false, err
	}
	sb.Instance = spare.Instance
	return sb, true, idempotency.Substitute(ctx, tx, draft.ID, sb.ID)
}

// teachPool makes a model of a sandbox that is starting cold from the pool's image.
func (s *Service) teachPool(ctx context.Context, sb store.Sandbox, spec driver.Spec) {
	if s.warmth.Pool == nil || !s.usual(sb) {
		return
	}
	if content, err := s.warmth.Content(ctx, s.db.Reader, sb); err == nil {
		s.warmth.Pool.Imitate(pool.Model{Spec: spec, Image: content})
	}
}

// warmLink returns the link that an instance brought from the pool, or nil.
func (s *Service) warmLink(instance string) *link.Link {
	if s.warmth.Pool == nil {
		return nil
	}
	return s.warmth.Pool.Link(instance)
}
