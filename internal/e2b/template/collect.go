package template

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sandlot/sandlot/internal/store"
)

// waitingTime is how long a client has to upload a build's files and start it.
const waitingTime = 2 * time.Hour

var errNeverStarted = errors.New("its client never started the build")

// Sweep fails the builds that nothing is going to finish.
func (s *Service) Sweep(ctx context.Context, now time.Time) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		waiting, waitingErr := tx.BuildsIn(ctx, "", store.BuildWaiting)
		building, err := tx.BuildsIn(ctx, "", store.BuildBuilding)
		err = cmp.Or(waitingErr, err)
		for _, b := range waiting {
			if err == nil && now.Sub(b.CreatedAt) >= waitingTime {
				err = fail(ctx, tx, b, "", errNeverStarted)
			}
		}
		for _, b := range building {
			if err == nil && !s.building.Held(ctx, b.ID) {
				err = fail(ctx, tx, b, "", errInterrupted)
			}
		}
		return err
	})
}

// prune deletes a template's oldest builds without a tag. The image service erases their layers in time.
func prune(ctx context.Context, tx *store.Tx, template string) error {
	spare, err := tx.SpareBuilds(ctx, template)
	for i := maxSpareBuilds; i < len(spare) && err == nil; i++ {
		err = tx.DeleteTemplateBuild(ctx, spare[i].ID)
	}
	return err
}
