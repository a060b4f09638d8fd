package checkpoint

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

// keepForks is how many of the checkpoints that were taken for its forks a sandbox keeps.
const keepForks = 4

func isThinned(kind api.CheckpointKind) bool {
	return kind == api.CheckpointAutomatic || kind == api.CheckpointFork
}

func (s *Service) thin(ctx context.Context, tx *store.Tx, sandbox string) error {
	live, err := tx.LiveCheckpoints(ctx, sandbox)
	if err != nil {
		return err
	}
	ofKind := func(kind api.CheckpointKind) []store.Checkpoint {
		return slices.DeleteFunc(slices.Clone(live), func(c store.Checkpoint) bool { return c.Kind != kind || c.State != store.CheckpointReady })
	}
	forks := ofKind(api.CheckpointFork)
	for _, c := range slices.Concat(forks[min(keepForks, len(forks)):], surplus(ofKind(api.CheckpointAutomatic), s.opts.KeepAutomatic)) {
		if s.busy.Held(ctx, c.ID) {
			continue
		}
		if err := s.discard(ctx, tx, c, "it was thinned"); err != nil {
			return err
		}
	}
	return nil
}

// surplus returns the automatic checkpoints to thin. The newest stay, as many as keep. The rest
// fall into bands, 1, 2–3, 4–7 and so on steps before the oldest of those, and each band's oldest stays.
func surplus(automatic []store.Checkpoint, keep int) (thinned []store.Checkpoint) {
	slices.SortFunc(automatic, func(a, b store.Checkpoint) int { return cmp.Compare(b.Step, a.Step) })
	band := func(i int) int { return bits.Len64(uint64(automatic[keep-1].Step - automatic[i].Step)) }
	for i := keep; i+1 < len(automatic); i++ {
		if band(i) == band(i+1) {
			thinned = append(thinned, automatic[i])
		}
	}
	return thinned
}
