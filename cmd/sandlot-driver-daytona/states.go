package main

import (
	"context"
	"fmt"
	"math"
	"net/http"

	"github.com/sandlot/sandlot/driver/module"
)

// never turns Daytona's deletion of stopped sandboxes off.
const never = -1

// minutes is the idle time after which Daytona is to stop a machine. Running work doesn't count as
// activity there, so it has to be the whole timeout. Zero turns it off.
func minutes(terms module.Terms) int64 { return int64(math.Ceil(terms.Timeout().Minutes())) }

func (d daytona) Wake(ctx context.Context, id string, terms module.Terms) error {
	sb, err := d.start(ctx, id)
	if err != nil {
		return err
	}
	// This is asked even of a closed network, since only its refusal shows a tier that ignores the setting.
	if terms.CloseNetwork || sb.NetworkBlockAll {
		if err := d.post(ctx, id, "network-settings", map[string]bool{"networkBlockAll": terms.CloseNetwork}); err != nil {
			return explainTier(err)
		}
	}
	if err := d.post(ctx, id, fmt.Sprint("autostop/", minutes(terms)), nil); err != nil {
		return err
	}
	return d.post(ctx, id, "last-activity", nil)
}

func explainTier(err error) error {
	if refused(err, "cannot be overridden") {
		return module.Errorf(module.CodeUnsupported, "this Daytona organisation's tier can't close a sandbox's network; "+
			`move to tier 3 or 4, or set network = "open" under [modules.daytona], which rules out network policies`)
	}
	return err
}

func (d daytona) Pause(ctx context.Context, id string) error {
	_, err := d.bring(ctx, id, "pause", "paused")
	return err
}

// Stop leaves a machine in the one state in which every class has snapshots. The way there from
// paused or archived is through started.
func (d daytona) Stop(ctx context.Context, id string) error {
	sb, err := d.settled(ctx, id)
	if err != nil || sb.State == "stopped" {
		return err
	}
	if _, err = d.start(ctx, id); err == nil {
		_, err = d.bring(ctx, id, "stop", "stopped")
	}
	return err
}

func (d daytona) start(ctx context.Context, id string) (sandbox, error) {
	return d.bring(ctx, id, "start", "started")
}

// bring asks for a change of state unless it has been made, so it can be repeated, and waits for it.
func (d daytona) bring(ctx context.Context, id, verb, goal string) (sandbox, error) {
	sb, err := d.settled(ctx, id)
	if err != nil || sb.State == goal {
		return sb, err
	}
	if err := d.post(ctx, id, verb, nil); err != nil {
		return sb, err
	}
	return d.await(ctx, id, goal, func(sb sandbox) bool { return sb.State == goal })
}

// settled waits until no change is under way.
func (d daytona) settled(ctx context.Context, id string) (sandbox, error) {
	return d.await(ctx, id, "at rest", func(sb sandbox) bool { return sb.state() != module.Changing })
}

// await gives up on a machine that has failed or is gone.
func (d daytona) await(ctx context.Context, id, what string, done func(sandbox) bool) (sb sandbox, _ error) {
	err := module.Await(ctx, "Daytona's sandbox "+id+" to be "+what, func() (_ bool, err error) {
		if sb, err = d.get(ctx, id); err != nil {
			return false, err
		}
		if sb.state() == module.Gone {
			return false, module.Errorf(module.CodeNotFound, "Daytona has destroyed sandbox %s", id)
		}
		return sb.failure() == nil && done(sb), sb.failure()
	})
	return sb, err
}

func (d daytona) post(ctx context.Context, id, action string, body any) error {
	return d.api.JSON(ctx, module.Call{Method: http.MethodPost, Path: module.Path("/sandbox/%s/", id) + action, Body: body}, nil)
}
