package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/sandlot/sandlot/driver/module"
)

// daytona is one organisation's account. A machine's id is that of Daytona's sandbox.
type daytona struct {
	options
	api module.REST
}

var _ interface {
	module.Provider
	module.Stopper
	module.Pauser
	module.Checkpointer
} = daytona{}

// sandbox is what Daytona tells of a machine.
type sandbox struct {
	ID              string            `json:"id"`
	State           string            `json:"state"`
	ErrorReason     string            `json:"errorReason"`
	Labels          map[string]string `json:"labels"`
	NetworkBlockAll bool              `json:"networkBlockAll"`
	ToolboxProxyURL string            `json:"toolboxProxyUrl"`
}

func (sb sandbox) state() module.State {
	switch sb.State {
	case "started":
		return module.Running
	case "paused":
		return module.Paused
	case "stopped", "archiving", "archived", "error", "build_failed":
		return module.Stopped
	case "destroyed":
		return module.Gone
	default:
		return module.Changing
	}
}

// failure returns Daytona's reason if it has given up on the machine.
func (sb sandbox) failure() error {
	if sb.State != "error" && sb.State != "build_failed" {
		return nil
	}
	return fmt.Errorf("sandbox %s has failed at Daytona: %.300s; recover it in Daytona's dashboard, or delete it", sb.ID, sb.ErrorReason)
}

func (d daytona) Create(ctx context.Context, order module.Order) (string, error) {
	snapshot := d.Snapshot
	if order.Checkpoint != "" {
		snapshot = order.Checkpoint
		if err := d.activate(ctx, snapshot); err != nil {
			return "", err
		}
	}
	body := struct {
		Name               string            `json:"name"`
		Snapshot           string            `json:"snapshot,omitempty"`
		Target             string            `json:"target,omitempty"`
		Labels             map[string]string `json:"labels"`
		Public             bool              `json:"public"`
		NetworkBlockAll    bool              `json:"networkBlockAll,omitempty"`
		AutoStopInterval   int64             `json:"autoStopInterval"`
		AutoDeleteInterval int               `json:"autoDeleteInterval"`
	}{
		Name: order.Name, Snapshot: snapshot, Target: d.Target, Labels: order.Labels,
		NetworkBlockAll: order.CloseNetwork, AutoStopInterval: minutes(order.Terms), AutoDeleteInterval: never,
	}
	var sb sandbox
	err := d.api.JSON(ctx, module.Call{Method: http.MethodPost, Path: "/sandbox", Body: body}, &sb)
	return sb.ID, explainTier(err)
}

func (d daytona) List(ctx context.Context, labels map[string]string, cursor string) (page []module.Machine, next string, _ error) {
	filter, err := json.Marshal(labels)
	if err != nil {
		return nil, "", err
	}
	query := url.Values{"labels": {string(filter)}, "limit": {"100"}}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	var reply struct {
		Items      []sandbox `json:"items"`
		NextCursor string    `json:"nextCursor"`
	}
	err = d.api.JSON(ctx, module.Call{Method: http.MethodGet, Path: "/sandbox", Query: query}, &reply)
	for _, sb := range reply.Items {
		if sb.state() != module.Gone && sb.Labels[module.LabelInstallation] == labels[module.LabelInstallation] {
			page = append(page, module.Machine{Name: sb.Labels[module.LabelName], Binding: sb.ID})
		}
	}
	return page, reply.NextCursor, err
}

func (d daytona) Status(ctx context.Context, id string) (module.State, error) {
	sb, err := d.get(ctx, id)
	return sb.state(), err
}

func (d daytona) Destroy(ctx context.Context, id string) error {
	sb, err := d.get(ctx, id)
	if err != nil || sb.State == "destroying" || sb.State == "destroyed" {
		return err
	}
	err = d.api.JSON(ctx, module.Call{Method: http.MethodDelete, Path: module.Path("/sandbox/%s", id)}, nil)
	if refused(err, "in progress") {
		return module.Errorf(module.CodeConflict, "%v", err)
	}
	return err
}

func (d daytona) get(ctx context.Context, id string) (sb sandbox, _ error) {
	err := d.api.JSON(ctx, module.Call{Method: http.MethodGet, Path: module.Path("/sandbox/%s", id)}, &sb)
	return sb, err
}

// refused reports whether Daytona called a request bad, in these words. It has no finer codes.
func refused(err error, words string) bool {
	return module.StatusOf(err) == http.StatusBadRequest && strings.Contains(err.Error(), words)
}
