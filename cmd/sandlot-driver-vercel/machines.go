package main

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/sandlot/sandlot/driver/module"
)

// vercel is one project. A machine is a persistent sandbox, and its id is that sandbox's name.
type vercel struct {
	options
	project string
	api     module.REST
}

var _ interface {
	module.Provider
	module.Stopper
	module.Checkpointer
} = vercel{}

type object = map[string]any

// machine is what Vercel tells of one.
type machine struct {
	Sandbox sandbox `json:"sandbox"`
	Session session `json:"session"` // the latest
	Routes  []struct {
		Port int    `json:"port"`
		URL  string `json:"url"`
	} `json:"routes"`

	asOf time.Time // by Vercel's clock
}

type sandbox struct {
	Name              string            `json:"name"`
	Tags              map[string]string `json:"tags"`
	Timeout           int64             `json:"timeout"` // of the next session, in milliseconds
	NetworkPolicy     policy            `json:"networkPolicy"`
	CurrentSnapshotID string            `json:"currentSnapshotId"` // its files, while it is stopped
}

func (v vercel) Create(ctx context.Context, order module.Order) (string, error) {
	var snapshot string
	if order.Checkpoint != "" {
		var err error
		if snapshot, err = v.snapshotOf(ctx, order.Checkpoint); err != nil {
			return "", err
		}
	}
	return order.Name, v.create(ctx, order.Name, order.Labels, order.Terms, snapshot)
}

// create makes a sandbox that keeps the files of its last session, and no others, until it is deleted.
func (v vercel) create(ctx context.Context, name string, tags map[string]string, terms module.Terms, snapshot string) error {
	body := object{
		"projectId": v.project, "name": name, "tags": tags, "timeout": terms.TimeoutMS, "networkPolicy": policyOf(terms),
		"persistent": true, "snapshotExpiration": 0, "keepLastSnapshots": object{"count": 1},
	}
	if terms.Port != 0 {
		body["ports"] = []int{terms.Port}
	}
	if snapshot != "" {
		body["source"] = object{"type": "snapshot", "snapshotId": snapshot}
	} else if v.Image != "" {
		body["image"] = v.Image
	}
	if v.VCPUs != 0 {
		body["resources"] = object{"vcpus": v.VCPUs}
	}
	if v.Region != "" {
		body["region"] = v.Region
	}
	err := v.api.JSON(ctx, module.Call{Method: http.MethodPost, Path: "/v3/sandboxes", Body: body}, nil)
	switch status := module.StatusOf(err); {
	case refused(err, "already exists"):
		return module.Errorf(module.CodeConflict, "%v", err)
	case snapshot != "" && (status == http.StatusGone || status == http.StatusNotFound):
		return module.Errorf(module.CodeCheckpointUnavailable, "%v", err)
	}
	return explainPlan(err, terms)
}

// List has Vercel filter by one label, which is all that it can.
func (v vercel) List(ctx context.Context, labels map[string]string, cursor string) (page []module.Machine, next string, _ error) {
	rarest := module.LabelInstallation
	if labels[module.LabelName] != "" {
		rarest = module.LabelName
	}
	query := url.Values{"project": {v.project}, "tags": {rarest + ":" + labels[rarest]}, "limit": {"50"}}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	var reply struct {
		Sandboxes  []sandbox `json:"sandboxes"`
		Pagination struct {
			Next string `json:"next"`
		} `json:"pagination"`
	}
	err := v.api.JSON(ctx, module.Call{Method: http.MethodGet, Path: "/v2/sandboxes", Query: query}, &reply)
	if module.CodeOf(err) == module.CodeNotFound {
		return nil, "", module.Errorf(module.CodeDenied, "Vercel doesn't know the project; check %s and %s", projectVariable, teamVariable)
	}
	for _, sb := range reply.Sandboxes {
		if sb.Tags[module.LabelInstallation] == labels[module.LabelInstallation] {
			page = append(page, module.Machine{Name: sb.Tags[module.LabelName], Binding: sb.Name})
		}
	}
	return page, reply.Pagination.Next, err
}

func (v vercel) Status(ctx context.Context, id string) (module.State, error) {
	m, err := v.get(ctx, id)
	return m.Session.state(), err
}

func (v vercel) Destroy(ctx context.Context, id string) error {
	_, err := v.call(ctx, http.MethodDelete, id, url.Values{"deleteOrphanSnapshots": {"true"}}, nil)
	return err
}

func (v vercel) get(ctx context.Context, id string) (machine, error) {
	return v.call(ctx, http.MethodGet, id, url.Values{"resume": {"false"}}, nil)
}

// call makes a request about one machine. Vercel answers 404 for a wrong project too, which mustn't
// be taken for the end of all its machines.
func (v vercel) call(ctx context.Context, method, id string, more url.Values, body any) (m machine, _ error) {
	query := url.Values{"projectId": {v.project}}
	maps.Copy(query, more)
	reply, header, err := v.api.Do(ctx, module.Call{Method: method, Path: module.Path("/v2/sandboxes/%s", id), Query: query, Body: body})
	if module.CodeOf(err) == module.CodeNotFound {
		if _, _, err := v.List(ctx, map[string]string{module.LabelName: id}, ""); err != nil {
			return m, err
		}
	}
	if err != nil {
		return m, busy(err)
	}
	if m.asOf, err = http.ParseTime(header.Get("Date")); err != nil {
		m.asOf = time.Now()
	}
	err = v.api.Decode(reply, &m)
	return m, err
}

// busy classes the refusal of a session that is stopping or taking its snapshot.
func busy(err error) error {
	if module.StatusOf(err) == http.StatusUnprocessableEntity {
		return module.Errorf(module.CodeConflict, "%v", err)
	}
	return err
}

// refused reports whether Vercel called a request bad, in these words.
func refused(err error, words string) bool {
	e, ok := errors.AsType[*module.HTTPError](err)
	return ok && e.Status == http.StatusBadRequest && bytes.Contains(e.Body, []byte(words))
}
