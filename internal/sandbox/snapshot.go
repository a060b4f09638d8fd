package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

var (
	// ErrStopping is how Snapshot refuses to wait for a stop.
	ErrStopping = errors.New("the sandbox is stopping")

	errUnlinked = errors.New("there is no link to the instance")
)

// Checkpointer returns the driver's, or the refusal of one that has none.
func (s *Service) Checkpointer() (driver.Checkpointer, error) {
	if c, ok := s.opts.Driver.(driver.Checkpointer); ok && s.caps.Checkpoints.OK {
		return c, nil
	}
	return nil, api.Errorf(api.CodeUnsupported, "%s", because("the driver "+s.opts.Driver.Name()+" can't keep checkpoints", s.caps.Checkpoints.Why))
}

// Snapshot is a copy to make of a volume.
type Snapshot struct {
	Sandbox, Checkpoint string
	// Patient waits for a stop to finish. Work that a stop waits for must not.
	Patient bool
	// Trashed accepts the volume of a deleted sandbox.
	Trashed bool
	// Begin records the intent, just before the copy.
	Begin func() error
}

// Snapshot copies a volume as it is at one moment, and returns the latest step that had begun by
// then. It wakes nothing, and checks no actor.
func (s *Service) Snapshot(ctx context.Context, snap Snapshot) (lastStep int64, err error) {
	for {
		var sb store.Sandbox
		switch sb, err = s.trySnapshot(ctx, snap); {
		case errors.Is(err, ErrStopping) && snap.Patient,
			errors.Is(err, errUnlinked) && sb.State == api.StatePausing && s.caps.Suspend.OK: // no link may be coming
			var confirmed bool
			if _, confirmed, err = s.await(ctx, sb, time.Now().Add(useTimeout)); err == nil && !confirmed {
				err = api.Errorf(api.CodeUnavailable, "sandbox %s is still %s after %v", sb.ID, sb.State, useTimeout)
			}
		case errors.Is(err, errUnlinked):
			reaching, cancel := context.WithTimeout(ctx, useTimeout)
			_, err = s.Reach(reaching, sb.ID, sb.Instance)
			cancel()
		default:
			return sb.Step, err
		}
		if err != nil && !errors.Is(err, ErrInstanceGone) {
			return 0, err
		}
	}
}

func (s *Service) trySnapshot(ctx context.Context, snap Snapshot) (sb store.Sandbox, err error) {
	storage, err := s.Checkpointer()
	if err != nil {
		return sb, err
	}
	unlock, err := s.copying.Lock(ctx, snap.Sandbox)
	if err != nil {
		return sb, err
	}
	defer unlock()
	if sb, err = s.db.Sandbox(ctx, snap.Sandbox); err != nil {
		return sb, err
	}
	l := s.currentLink(sb.ID, sb.Instance)
	switch {
	case sb.Deleted() && (!snap.Trashed || !sb.InTrash):
		return sb, notFound(sb.ID)
	case sb.State == api.StateStopping:
		return sb, ErrStopping
	case sb.Instance != "" && l == nil && !s.suspended(sb):
		return sb, errUnlinked
	case sb.Seed != "", sb.Instance == "" && sb.Settings.Lifecycle.Ephemeral && !sb.Provisioned:
		return sb, api.Errorf(api.CodeConflict, "sandbox %s is %s, and has no volume; start it first", sb.ID, sb.State)
	}
	if err := snap.Begin(); err != nil {
		return sb, err
	}
	var held bool
	var lapse error
	err = storage.Checkpoint(ctx, sb.ID, snap.Checkpoint, func() (func(), error) {
		letGo, err := holdStill(ctx, l)
		if err != nil {
			return nil, err
		}
		held = true
		sb, lapse = s.db.Sandbox(ctx, snap.Sandbox) // no later step can do anything until the release
		return func() { lapse = cmp.Or(letGo(), lapse) }, nil
	})
	if err != nil || held {
		return sb, cmp.Or(err, lapse)
	}
	return s.db.Sandbox(ctx, snap.Sandbox)
}

// awaitSnapshot waits for the copy under way, if any. A machine calls it before it starts or stops
// an instance: a later copy sees the record's new state, and waits in its turn.
func (m *machine) awaitSnapshot(ctx context.Context) error {
	unlock, err := m.copying.Lock(ctx, m.id)
	if err == nil {
		unlock()
	}
	return err
}

// holdStill has a guest, if there is one, keep its volume still. letGo fails unless it did so throughout.
func holdStill(ctx context.Context, l *link.Link) (letGo func() error, err error) {
	if l == nil {
		return func() error { return nil }, nil
	}
	ctx, cancel := context.WithCancel(ctx) // which ends the holds
	var holds []*wire.Stream
	exchange := func(step func() error) error {
		timer := time.AfterFunc(link.Timeout, cancel)
		if err := step(); timer.Stop() {
			return link.Explain(ctx, err)
		}
		return api.Errorf(api.CodeUnavailable, "the sandbox didn't answer in time")
	}
	// Files come first, so that the workload runs on while a long move or removal finishes.
	for _, op := range []wire.Op{wire.OpHoldFiles, wire.OpHoldWorkload} {
		err := exchange(func() error {
			s, err := l.Open(ctx, op, wire.None{})
			if err != nil {
				return err
			}
			holds = append(holds, s)
			return s.Recv(&wire.None{})
		})
		if err != nil {
			cancel()
			return nil, fmt.Errorf("holding the sandbox still: %w", err)
		}
	}
	return func() error {
		defer cancel()
		for _, s := range holds {
			if err := exchange(func() error { return cmp.Or(s.Send(wire.None{}), s.Recv(&wire.None{})) }); err != nil {
				return fmt.Errorf("the sandbox wasn't held still to the end: %w", err)
			}
		}
		return nil
	}, nil
}
