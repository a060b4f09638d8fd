package command

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sandlot/sandlot/internal/backoff"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// A command is collected by the holder of its sandbox. Any replica may record, stop or follow one:
// it then has a mirror, a live that follows the record, and the holder hears of what it writes.

const newsErrand store.News = "errand" // by id, a command that was recorded for another replica to collect

// mirror returns the live of a command that no collector here has, and keeps it current until it is settled.
func (s *Service) mirror(c store.Command) *live {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := cmp.Or(s.live[c.ID], s.mirrors[c.ID]); l != nil {
		return l
	}
	l := newLive(c)
	s.mirrors[c.ID] = l
	return l
}

// delegateOnCommit is collectOnCommit for a command in another replica's sandbox.
func (s *Service) delegateOnCommit(tx *store.Tx, c store.Command) *live {
	tx.Announce(newsErrand, c.ID)
	tx.Finally(func(committed bool) {
		if !committed {
			s.dropMirror(c.ID)
		}
	})
	return s.mirror(c)
}

func (s *Service) dropMirror(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.mirrors, id)
}

// hearOthers has the service follow what other replicas do, and catch up after the database was away.
func (s *Service) hearOthers() {
	s.db.Hear(store.NewsCommand, func(_ context.Context, id string) {
		for _, l := range s.known(id) {
			s.persist(func() error { return s.refresh(s.ctx, l) })
		}
	})
	s.db.Hear(newsErrand, func(_ context.Context, id string) {
		if id == "" {
			s.persist(func() error { return s.Adopt(s.ctx) })
		} else {
			s.persist(func() error { return s.runErrand(s.ctx, id) })
		}
	})
	s.db.Hear(store.NewsReplicas, func(context.Context, string) {
		for _, l := range s.known("") {
			if l.errand.Load() { // its caller may have been that replica's
				s.persist(func() error { return s.handOff(s.ctx, l) })
			}
		}
	})
}

// known returns a command's live or mirror, if it has one here, or with no id every one.
func (s *Service) known(id string) []*live {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id == "" {
		return slices.AppendSeq(slices.Collect(maps.Values(s.live)), maps.Values(s.mirrors))
	}
	if l := cmp.Or(s.live[id], s.mirrors[id]); l != nil {
		return []*live{l}
	}
	return nil
}

// refresh adds to a live what its record says.
func (s *Service) refresh(ctx context.Context, l *live) error {
	c, err := s.db.Command(ctx, l.command.ID)
	if store.IsNotFound(err) {
		return nil // its transaction is under way
	}
	if err != nil {
		return err
	}
	mirrored := s.find(c.ID) != l
	l.update(func(st *status) {
		st.learn(c)
		if mirrored && c.Settled() && !st.settled {
			if st.settled = true; c.ExitCode != nil {
				st.exit = &wire.Exit{Code: *c.ExitCode, Cause: wire.Cause(c.Cause)}
			}
		}
	})
	if c.Settled() {
		s.dropMirror(c.ID)
	}
	return nil
}

// runErrand collects a command that another replica has recorded, if its sandbox is this one's.
func (s *Service) runErrand(ctx context.Context, id string) error {
	c, err := s.db.Command(ctx, id)
	if err != nil || !s.sandboxes.Holds(ctx, c.Sandbox) {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) error { // so that nothing else adopts it meanwhile
		c, err := tx.Command(ctx, id)
		if err == nil && !c.Settled() && s.find(id) == nil {
			s.collectOnCommit(tx, c, nil).errand.Store(true)
		}
		return err
	})
}

// persist repeats work until it succeeds, or the service closes.
func (s *Service) persist(work func() error) {
	backoff.Persist(s.ctx, work, func(err error) { s.log.Warn("following the other replicas needs another attempt", "error", err) })
}

// publishPID stores the pid of a command that other replicas may show or wait for. Any other's is
// stored with its next change.
func (c *collector) publishPID(ctx context.Context) error {
	if !c.db.Replicated() || c.live.command.PID != 0 || !c.live.errand.Load() && !c.live.status().task {
		return nil
	}
	return c.db.Write(ctx, edit(ctx, c.live, func(*store.Command) {}))
}
