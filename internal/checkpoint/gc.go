package checkpoint

import (
	"cmp"
	"context"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
)

// Collect erases the installation's trash, and the checkpoints and images that nothing uses. One
// that can't be erased stops no other.
func (s *Service) Collect(ctx context.Context, req api.GCRequest) (api.GCReport, error) {
	const what = "collect garbage"
	report := api.GCReport{DryRun: req.DryRun, Items: []api.Garbage{}}
	actor, err := auth.Principal(ctx, what)
	storage, unsupported := s.sandboxes.Checkpointer()
	if err := cmp.Or(err, actor.RequireOperator(what), unsupported); err != nil {
		return report, err
	}
	holdings, err := storage.Holdings(ctx) // before the records, which come before what they own
	if err != nil {
		return report, err
	}
	for _, h := range holdings {
		kind, judge := api.GarbageVolume, s.judgeVolume
		if h.Checkpoint {
			kind, judge = api.GarbageCheckpoint, s.judgeCheckpoint
		}
		reason, erase, err := judge(ctx, storage, h.ID)
		if err != nil {
			return report, err
		}
		if reason == "" {
			continue
		}
		item := api.Garbage{Kind: kind, ID: h.ID, Reason: reason}
		item.Bytes, _ = storage.Size(ctx, h) // what can't be measured can still be erased
		if !req.DryRun {
			if err := erase(); err != nil {
				item.Error = err.Error()
			}
		}
		report.Items = append(report.Items, item)
	}
	images, err := s.opts.Images(ctx, req) // last, since what went before may have been their last use
	if err != nil {
		return report, err
	}
	report.Items = append(report.Items, images...)
	slices.SortStableFunc(report.Items, func(a, b api.Garbage) int { return cmp.Compare(a.Kind, b.Kind) })
	for _, item := range report.Items {
		if item.Error == "" {
			report.Bytes += item.Bytes
		}
	}
	return report, nil
}

const reasonStray = "no record owns it"

// judgeVolume returns why a volume is garbage and how to erase it, or no reason.
func (s *Service) judgeVolume(ctx context.Context, _ driver.Checkpointer, id string) (reason string, erase func() error, err error) {
	if spare, err := s.db.IsSpare(ctx, id); spare || err != nil { // first, since it may become a sandbox
		return "", nil, err
	}
	erase = func() error { return s.sandboxes.EraseVolume(ctx, id) }
	switch sb, err := s.db.Sandbox(ctx, id); {
	case store.IsNotFound(err) && ident.Valid(id) && !s.sandboxes.Claimed(id): // other names aren't sandboxes'
		return reasonStray, erase, nil
	case store.IsNotFound(err):
		return "", nil, nil
	case sb.Deleted() && !sb.Unsaved() && sb.Instance == "":
		return "its sandbox was deleted", erase, nil
	default:
		return "", nil, err
	}
}

// judgeCheckpoint is judgeVolume for a checkpoint.
func (s *Service) judgeCheckpoint(ctx context.Context, storage driver.Checkpointer, id string) (reason string, erase func() error, err error) {
	if s.busy.Held(ctx, id) {
		return "", nil, nil
	}
	c, err := s.db.Checkpoint(ctx, id)
	if store.IsNotFound(err) || err == nil && !c.HasFiles {
		return reasonStray, func() error { return storage.RemoveCheckpoint(ctx, id) }, nil
	}
	if err != nil || c.State == store.CheckpointReady && c.Kind != api.CheckpointFork {
		return "", nil, err
	}
	if awaited, err := s.db.IsSeed(ctx, id); awaited || err != nil {
		return "", nil, err
	}
	if c.State != store.CheckpointReady {
		return cmp.Or(c.Reason, "it was never finished"), func() error { return s.erase(ctx, id) }, nil
	}
	return "the forks that it was taken for have been made", func() error {
		return cmp.Or(s.discardByID(ctx, id, "gc reclaimed it"), s.erase(ctx, id))
	}, nil
}
