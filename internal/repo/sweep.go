package repo

import (
	"context"
	"errors"
	"maps"
	"path"
	"time"

	"github.com/sandlot/sandlot/internal/repo/mirror"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	sweepInterval     = 10 * time.Minute
	blobSweepInterval = 6 * time.Hour
	uploadLifetime    = 24 * time.Hour
)

// Sweep finishes the pushes that a server which is gone began, and erases what no record names.
func (s *Service) Sweep(ctx context.Context, now time.Time) error {
	pending, err := s.db.PendingBranches(ctx)
	for _, b := range pending {
		if rp, err := s.db.Repo(ctx, b.Repo); err == nil && !s.pushing.Held(ctx, b.ID) {
			s.publish(rp, b.ID)
		}
	}
	if !now.Before(s.nextSweep) {
		s.nextSweep = now.Add(sweepInterval)
		err = errors.Join(err, s.db.Write(ctx, func(tx *store.Tx) error { return tx.DeleteEmptyBranches(ctx) }),
			s.sweepBranches(ctx), s.sweepUploads(ctx, now), s.vault.SweepCache(ctx, mirror.BranchesFolder, mirror.UploadsFolder))
	}
	if !now.Before(s.nextBlobSweep) {
		s.nextBlobSweep = now.Add(blobSweepInterval)
		err = errors.Join(err, s.vault.SweepBlobs(ctx, now))
	}
	return err
}

// sweepBranches erases the objects of branches that have no record.
func (s *Service) sweepBranches(ctx context.Context) error {
	parts, err := s.db.MirrorPartsIn(ctx, mirror.BranchesFolder+"/")
	for _, p := range parts {
		if _, findErr := s.db.BranchByID(ctx, path.Base(p.Path)); store.IsNotFound(findErr) {
			err = errors.Join(err, s.vault.Erase(ctx, p, time.Time{}))
		}
	}
	return err
}

// sweepUploads erases old LFS uploads. A branch has its own copy of each that it needs.
func (s *Service) sweepUploads(ctx context.Context, now time.Time) error {
	parts, err := s.db.MirrorPartsIn(ctx, mirror.UploadsFolder+"/")
	for _, p := range parts {
		err = errors.Join(err, s.vault.Erase(ctx, p, now.Add(-uploadLifetime)))
	}
	return err
}

// erase removes the mirrors of a repository that has no record. A sweep removes whatever it leaves.
func (s *Service) erase(ctx context.Context, repo string) {
	s.mu.Lock()
	maps.DeleteFunc(s.mirrors, func(id mirrorID, _ *follower) bool { return id.repo == repo })
	s.mu.Unlock()
	_ = s.vault.EraseRepo(context.WithoutCancel(ctx), repo)
}
