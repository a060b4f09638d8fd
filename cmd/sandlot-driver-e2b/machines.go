package main

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/sandlot/sandlot/driver/module"
)

// provider calls E2B's control API.
type provider struct {
	api        module.REST
	template   string
	domain     string
	sandboxURL string // one address for every sandbox, if set
}

var _ interface {
	module.Provider
	module.Stopper
	module.Pauser
	module.Checkpointer
} = (*provider)(nil)

// sandbox is what we read of the replies that describe one.
type sandbox struct {
	ID           string            `json:"sandboxID"`
	State        string            `json:"state"`
	Metadata     map[string]string `json:"metadata"`
	Domain       string            `json:"domain"`
	AccessToken  string            `json:"envdAccessToken"`
	TrafficToken string            `json:"trafficAccessToken"`
}

type fields = map[string]any

func (p *provider) post(ctx context.Context, path string, body fields, result any) error {
	return p.api.JSON(ctx, module.Call{Method: http.MethodPost, Path: path, Body: body}, result)
}

func (p *provider) Create(ctx context.Context, order module.Order) (string, error) {
	var made sandbox
	err := p.api.JSON(ctx, module.Call{
		Method: http.MethodPost, Path: "/v2/sandboxes", Header: http.Header{"Idempotency-Key": {order.Name}},
		Body: fields{
			"templateID":            cmp.Or(order.Checkpoint, p.template),
			"metadata":              order.Labels,
			"timeout":               order.TimeoutMS / 1000,
			"autoPause":             true, // so that a timeout which passes while the server is down loses nothing
			"allow_internet_access": !order.CloseNetwork,
			"network":               fields{"allowPublicTraffic": false}, // or else every port of the workload's is public
		},
	}, &made)
	if order.Checkpoint != "" && module.CodeOf(err) == module.CodeNotFound {
		return "", module.Errorf(module.CodeCheckpointUnavailable, "%v", err)
	}
	return made.ID, err
}

func (p *provider) List(ctx context.Context, labels map[string]string, cursor string) (page []module.Machine, next string, _ error) {
	filter := url.Values{}
	for name, value := range labels {
		filter.Set(url.QueryEscape(name), url.QueryEscape(value))
	}
	query := url.Values{"metadata": {filter.Encode()}, "state": {"running,paused"}, "limit": {"100"}}
	if cursor != "" {
		query.Set("nextToken", cursor)
	}
	body, header, err := p.api.Do(ctx, module.Call{Method: http.MethodGet, Path: "/v2/sandboxes", Query: query})
	var found []sandbox
	if err == nil {
		err = p.api.Decode(body, &found)
	}
	for _, s := range found {
		if s.Metadata[module.LabelInstallation] == labels[module.LabelInstallation] {
			page = append(page, module.Machine{Name: s.Metadata[module.LabelName], Binding: s.ID})
		}
	}
	return page, header.Get("X-Next-Token"), err
}

// Status can't tell a pause with memory from one without, since E2B doesn't.
func (p *provider) Status(ctx context.Context, id string) (module.State, error) {
	var s sandbox
	if err := p.api.JSON(ctx, module.Call{Method: http.MethodGet, Path: module.Path("/sandboxes/%s", id)}, &s); err != nil {
		return "", err
	}
	switch s.State {
	case "running":
		return module.Running, nil
	case "paused":
		return module.Paused, nil
	}
	return module.Changing, nil
}

// connect resumes a sandbox, and never shortens its timeout.
func (p *provider) connect(ctx context.Context, id string, seconds int64) (s sandbox, err error) {
	err = p.post(ctx, module.Path("/v2/sandboxes/%s/connect", id), fields{"timeout": seconds}, &s)
	return s, err
}

func (p *provider) Wake(ctx context.Context, id string, terms module.Terms) error {
	if _, err := p.connect(ctx, id, terms.TimeoutMS/1000); err != nil {
		return err
	}
	rule := fields{"allow_internet_access": !terms.CloseNetwork} // which replaces all others
	return p.api.JSON(ctx, module.Call{Method: http.MethodPut, Path: module.Path("/sandboxes/%s/network", id), Body: rule}, nil)
}

func (p *provider) Stop(ctx context.Context, id string) error {
	return p.post(ctx, module.Path("/sandboxes/%s/pause", id), fields{"memory": false}, nil)
}

func (p *provider) Pause(ctx context.Context, id string) error {
	return p.post(ctx, module.Path("/sandboxes/%s/pause", id), fields{"memory": true}, nil)
}

func (p *provider) Destroy(ctx context.Context, id string) error {
	return p.api.JSON(ctx, module.Call{Method: http.MethodDelete, Path: module.Path("/sandboxes/%s", id)}, nil)
}

// Checkpoint leaves out the memory, so that a fork has none of its parent's processes or keys.
func (p *provider) Checkpoint(ctx context.Context, id, name string) (string, error) {
	var snapshot struct {
		ID string `json:"snapshotID"`
	}
	err := p.post(ctx, module.Path("/sandboxes/%s/snapshots", id), fields{"name": name, "memory": false}, &snapshot)
	return snapshot.ID, err
}

func (p *provider) RemoveCheckpoint(ctx context.Context, reference string) error {
	return p.api.JSON(ctx, module.Call{Method: http.MethodDelete, Path: module.Path("/templates/%s", reference)}, nil)
}
