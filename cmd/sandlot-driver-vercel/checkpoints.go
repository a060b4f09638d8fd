package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/sandlot/sandlot/driver/module"
)

// A machine's own snapshots go at its next stop, or with it. So a checkpoint is a keeper: a sandbox
// that is made from the machine's snapshot and stopped at once, and so has a snapshot of its own.
// The reference is the keeper's name, which also finds it after a lost reply.

// labelKeeper holds the name of the machine that was copied. A keeper lacks the labels of a machine.
const labelKeeper = "sandlot-checkpoint-of"

var keeperTerms = module.Terms{TimeoutMS: (5 * time.Minute).Milliseconds(), CloseNetwork: true}

func (v vercel) Checkpoint(ctx context.Context, id, name string) (string, error) {
	m, err := v.settled(ctx, id)
	if err != nil {
		return "", err
	}
	files := m.Sandbox.CurrentSnapshotID
	if m.Session.state() != module.Stopped || files == "" {
		return "", module.Errorf(module.CodeConflict, "Vercel's sandbox %s has no snapshot of its files until it has stopped", id)
	}
	if err := v.keep(ctx, name, id, files); err != nil {
		_ = v.Destroy(ctx, name) // if it got that far
		return "", err
	}
	return name, nil
}

func (v vercel) keep(ctx context.Context, name, id, files string) error {
	err := module.Await(ctx, "Vercel to copy sandbox "+id, func() (bool, error) {
		err := v.create(ctx, name, map[string]string{labelKeeper: id}, keeperTerms, files)
		if err != nil && module.CodeOf(err) != module.CodeConflict { // which an attempt whose reply was lost causes
			return false, err
		}
		return true, v.Stop(ctx, name)
	})
	if err != nil {
		return err
	}
	keeper, err := v.settled(ctx, name)
	if own := keeper.Sandbox.CurrentSnapshotID; err == nil && (own == "" || own == files) {
		return fmt.Errorf("the copy of sandbox %s is %s at Vercel, and has no snapshot", id, keeper.Session.Status)
	}
	return err
}

// RemoveCheckpoint names the snapshot, since Vercel spares one that a machine was lately made from.
func (v vercel) RemoveCheckpoint(ctx context.Context, name string) error {
	keeper, err := v.keeper(ctx, name)
	if err != nil {
		return err
	}
	if snapshot := keeper.CurrentSnapshotID; snapshot != "" {
		err := v.api.JSON(ctx, module.Call{Method: http.MethodDelete, Path: module.Path("/v2/sandboxes/snapshots/%s", snapshot)}, nil)
		if status := module.StatusOf(err); err != nil && status != http.StatusNotFound && status != http.StatusGone && !refused(err, "deleted") {
			return err
		}
	}
	return v.Destroy(ctx, name)
}

func (v vercel) snapshotOf(ctx context.Context, checkpoint string) (string, error) {
	keeper, err := v.keeper(ctx, checkpoint)
	if err == nil && keeper.CurrentSnapshotID == "" {
		err = module.Errorf(module.CodeCheckpointUnavailable, "Vercel no longer has the snapshot of sandbox %s", checkpoint)
	}
	return keeper.CurrentSnapshotID, err
}

func (v vercel) keeper(ctx context.Context, name string) (sandbox, error) {
	m, err := v.get(ctx, name)
	if module.CodeOf(err) == module.CodeNotFound || err == nil && m.Sandbox.Tags[labelKeeper] == "" {
		err = module.Errorf(module.CodeCheckpointUnavailable, "Vercel has no sandbox %s that keeps a checkpoint", name)
	}
	return m.Sandbox, err
}
