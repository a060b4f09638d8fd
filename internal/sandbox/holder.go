package sandbox

import (
	"cmp"
	"context"
	"hash/fnv"
	"reflect"
	"time"

	"github.com/sandlot/sandlot/internal/backoff"
	"github.com/sandlot/sandlot/internal/store"
)

// Among replicas, only the holder of a sandbox's store.Lease has a machine for it. Any of them may
// change the record, and the holder hears of that. A single server holds everything, without leases.

const newsSandbox store.News = "sandbox" // by id, after a change of its record

// holder returns a sandbox's lease, which it takes if nobody has it.
func (s *Service) holder(ctx context.Context, id string) (lease store.Lease, elsewhere bool, err error) {
	if !s.db.Replicated() {
		return store.Lease{Fence: s.opts.Epoch}, false, nil
	}
	if lease, err = s.db.Lease(ctx, id); store.IsNotFound(err) {
		err = s.db.Write(ctx, func(tx *store.Tx) error {
			if lease, err = tx.Lease(ctx, id); !store.IsNotFound(err) {
				return err
			}
			sb, err := tx.Sandbox(ctx, id)
			if err == nil {
				lease, err = s.takeOver(ctx, tx, sb)
			}
			if err != nil {
				return err
			}
			return s.work.Inherit(ctx, tx)
		})
	}
	return lease, err == nil && lease.Holder.ID != s.db.Self(), err
}

// Holds reports whether a sandbox is this server's to look after, as it is from now on if it was nobody's.
func (s *Service) Holds(ctx context.Context, id string) bool {
	_, elsewhere, err := s.holder(ctx, id)
	return err == nil && !elsewhere
}

func (s *Service) takeOver(ctx context.Context, tx *store.Tx, sb store.Sandbox) (store.Lease, error) {
	tx.Finally(func(committed bool) {
		if committed {
			s.tend(sb, true)
		}
	})
	tx.Announce(newsSandbox, sb.ID)
	return tx.TakeLease(ctx, sb.ID)
}

// takeOverVacant takes the sandboxes that need a holder and have none: all, or this replica's share.
func (s *Service) takeOverVacant(ctx context.Context, all bool) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		roster, err := tx.Replicas(ctx)
		if err != nil {
			return err
		}
		vacant, err := tx.VacantSandboxes(ctx)
		taken := 0
		for _, sb := range vacant {
			if err == nil && (all || heir(roster, sb.ID) == s.db.Self()) {
				_, err = s.takeOver(ctx, tx, sb)
				taken++
			}
		}
		if err != nil || taken == 0 {
			return err
		}
		s.opts.Log.Info("taking sandboxes over", "count", taken)
		return s.work.Inherit(ctx, tx)
	})
}

// dropLeases forgets what is long gone by now, so that the leases of a replica that ends are few.
func (s *Service) dropLeases(ctx context.Context, now time.Time) error {
	if !s.db.Replicated() {
		return nil
	}
	return s.db.Write(ctx, func(tx *store.Tx) error { return tx.DropLeases(ctx, now.Add(-time.Hour)) })
}

// heir spreads sandboxes over the replicas that remain.
func heir(roster []store.Replica, sandbox string) int64 {
	sum := fnv.New32a()
	sum.Write([]byte(sandbox))
	return roster[sum.Sum32()%uint32(len(roster))].ID
}

// hearOthers has the service follow what other replicas do, and catch up after the database was away.
func (s *Service) hearOthers() {
	s.db.Hear(store.NewsReplicas, func(context.Context, string) {
		if s.db.Replicated() {
			s.persist("taking sandboxes over", func() error { return s.takeOverVacant(s.ctx, false) })
		}
	})
	s.db.Hear(newsSandbox, func(_ context.Context, id string) {
		s.changed.Broadcast(id)
		if id != "" {
			s.persist("following a sandbox", func() error { return s.follow(id) })
			return
		}
		s.persist("following sandboxes", func() error {
			held, err := s.db.HeldSandboxes(s.ctx)
			for _, sb := range held {
				s.tend(sb, true)
				s.kickIfMoved(sb)
			}
			return err
		})
	})
}

// follow sets a sandbox's machine to what another replica has written, if it is this one's.
func (s *Service) follow(id string) error {
	lease, err := s.db.Lease(s.ctx, id)
	if store.IsNotFound(err) || err == nil && lease.Holder.ID != s.db.Self() {
		return nil // without a holder, it gets one from whoever changed it
	}
	sb, readErr := s.db.Sandbox(s.ctx, id)
	if err == nil && readErr == nil {
		s.kickIfMoved(sb)
	}
	return cmp.Or(err, readErr)
}

// kickIfMoved is kick, unless the machine is already doing what the record calls for.
func (s *Service) kickIfMoved(sb store.Sandbox) {
	s.mu.Lock()
	var seen *store.Sandbox
	if m := s.machines[sb.ID]; m != nil {
		seen = m.seen
	}
	s.mu.Unlock()
	if seen == nil || seen.State != sb.State || seen.Instance != sb.Instance ||
		sb.State.Settled() && !reflect.DeepEqual(seen.Settings.Lifecycle, sb.Settings.Lifecycle) {
		s.kick(sb.ID)
	}
}

// persist repeats work until it succeeds, or the service closes.
func (s *Service) persist(what string, work func() error) {
	backoff.Persist(s.ctx, work, func(err error) { s.opts.Log.Warn(what+" needs another attempt", "error", err) })
}

// claim makes sure that the sandbox is this server's, before the machine's first step.
func (m *machine) claim(ctx context.Context) (ours bool, err error) {
	if m.fence != 0 {
		return true, nil
	}
	lease, elsewhere, err := m.holder(ctx, m.id)
	if err != nil || elsewhere {
		return false, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fence = lease.Fence
	return true, nil
}

// tends reports whether a machine of this server looks after a sandbox.
func (s *Service) tends(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.machines[id] != nil && s.machines[id].fence != 0
}

// attentive returns the time since which a heartbeat could have been recorded and seen.
func (m *machine) attentive() time.Time { return latest(m.since, m.db.Recovered()) }
