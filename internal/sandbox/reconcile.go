package sandbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sandlot/sandlot/internal/store"
)

// failedJobLinger leaves a job that failed to start long enough for its reason to be read.
const failedJobLinger = 10 * time.Minute

// Adopt takes over what is stored, without waiting for it. It comes before any call.
func (s *Service) Adopt(ctx context.Context, work Work) error {
	s.work = work
	if s.db.Replicated() {
		s.answerPeers()
	}
	s.hearOthers()
	return s.tendAll(ctx)
}

// tendAll sets a machine to every record that needs one.
func (s *Service) tendAll(ctx context.Context) error {
	tended, err := s.db.HeldSandboxes(ctx)
	for _, sb := range tended {
		s.tend(sb, true)
	}
	if err == nil && s.db.Replicated() {
		err = s.takeOverVacant(ctx, true)
	}
	return err
}

func (s *Service) tend(sb store.Sandbox, adopted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.machines[sb.ID]; m != nil && m.fence == 0 && s.db.Replicated() {
		m.interrupt() // it may have just found the sandbox to be another's
	}
	s.spawnLocked(sb.ID)
	s.beginLeaseLocked(sb, adopted)
}

// Reconcile adopts what a failed write left unattended, destroys instances that no record owns,
// deletes failed jobs, retries saves, and erases the volumes whose time in the trash has ended by now.
func (s *Service) Reconcile(ctx context.Context, now time.Time) error {
	return errors.Join(s.tendAll(ctx), s.destroyStrays(ctx), s.deleteFailedJobs(ctx, now), s.retrySaves(ctx, now), s.emptyTrash(ctx, now), s.dropLeases(ctx, now))
}

func (s *Service) destroyStrays(ctx context.Context) error {
	// A record comes before its instance, so in this order a new one is never taken for a stray.
	existing, err := s.opts.Driver.Instances(ctx)
	if err != nil {
		return err
	}
	owned, err := s.db.Instances(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, instance := range existing {
		if !slices.Contains(owned, instance) && !s.extensions.own(instance) {
			s.opts.Log.Info("destroying an instance that no sandbox owns", "instance", instance)
			destroying, cancel := context.WithTimeout(ctx, s.patience(destroyTimeout))
			errs = append(errs, s.opts.Driver.Destroy(destroying, instance))
			cancel()
		}
	}
	return errors.Join(errs...)
}

func (s *Service) deleteFailedJobs(ctx context.Context, now time.Time) error {
	ids, err := s.db.FailedJobs(ctx, now.Add(-failedJobLinger))
	for i := 0; i < len(ids) && err == nil; i++ {
		_, err = s.submit(ctx, ids[i], s.remove(store.IntentDelete, ""))
	}
	return err
}
