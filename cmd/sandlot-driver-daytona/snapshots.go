package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/sandlot/sandlot/driver/module"
)

// snapshot is a checkpoint, whose reference is the snapshot's name.
type snapshot struct {
	ID          string `json:"id"`
	State       string `json:"state"`
	ErrorReason string `json:"errorReason"`
}

func (d daytona) Checkpoint(ctx context.Context, id, name string) (string, error) {
	sb, err := d.settled(ctx, id)
	if err == nil && sb.State != "started" {
		err = d.Stop(ctx, id) // it may have been archived
	}
	if err != nil {
		return "", err
	}
	// Whether a request that got no reply took effect shows in the same way as any other's success.
	refusal := d.post(ctx, id, "snapshot", map[string]string{"name": name})
	if refusal != nil && module.CodeOf(refusal) != module.CodeUnavailable {
		return "", refusal
	}
	if _, err := d.settled(ctx, id); err != nil {
		return "", err
	}
	if err = d.activate(ctx, name); module.CodeOf(err) != module.CodeCheckpointUnavailable {
		return name, err
	}
	_ = d.RemoveCheckpoint(ctx, name) // if there is a broken one
	if refusal != nil {
		return "", refusal
	}
	return "", fmt.Errorf("the snapshot of sandbox %s failed: %s", id, err.Error())
}

// activate returns once machines can be made from a snapshot. Daytona deactivates those that go unused.
func (d daytona) activate(ctx context.Context, name string) error {
	return module.Await(ctx, "Daytona's snapshot "+name+" to be active", func() (bool, error) {
		snap, err := d.snapshot(ctx, name)
		switch {
		case err != nil:
			return false, err
		case snap.State == "inactive":
			return false, d.api.JSON(ctx, module.Call{Method: http.MethodPost, Path: module.Path("/snapshots/%s/activate", snap.ID)}, nil)
		case snap.State == "error", snap.State == "build_failed":
			return false, module.Errorf(module.CodeCheckpointUnavailable, "Daytona's snapshot %s is broken: %.300s", name, snap.ErrorReason)
		}
		return snap.State == "active", nil
	})
}

func (d daytona) RemoveCheckpoint(ctx context.Context, name string) error {
	snap, err := d.snapshot(ctx, name)
	if err != nil {
		return err
	}
	return d.api.JSON(ctx, module.Call{Method: http.MethodDelete, Path: module.Path("/snapshots/%s", snap.ID)}, nil)
}

func (d daytona) snapshot(ctx context.Context, name string) (snap snapshot, _ error) {
	err := d.api.JSON(ctx, module.Call{Method: http.MethodGet, Path: module.Path("/snapshots/%s", name)}, &snap)
	if module.CodeOf(err) == module.CodeNotFound || snap.State == "removing" {
		err = module.Errorf(module.CodeCheckpointUnavailable, "Daytona has no snapshot %s", name)
	}
	return snap, err
}
