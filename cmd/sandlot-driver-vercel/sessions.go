package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/sandlot/sandlot/driver/module"
)

// slack is by how much a session may fall short of its terms. It can't be extended by the moments
// since it began if it has the longest timeout of its plan.
const slack = time.Minute

// session is one run of a machine. Times are in milliseconds.
type session struct {
	ID            string `json:"id"`
	Status        string `json:"status"`
	CreatedAt     int64  `json:"createdAt"`
	StartedAt     int64  `json:"startedAt"`
	Timeout       int64  `json:"timeout"`
	NetworkPolicy policy `json:"networkPolicy"`
}

func (s session) state() module.State {
	switch s.Status {
	case "running":
		return module.Running
	case "stopped", "failed", "aborted":
		return module.Stopped
	default:
		return module.Changing
	}
}

func (s session) end() time.Time { return time.UnixMilli(cmp.Or(s.StartedAt, s.CreatedAt) + s.Timeout) }

type policy struct {
	Mode string `json:"mode"`
}

func policyOf(terms module.Terms) policy {
	if terms.CloseNetwork {
		return policy{Mode: "deny-all"}
	}
	return policy{Mode: "allow-all"}
}

// Wake replaces a session that is too old to be extended, since it would end amid the work to come.
func (v vercel) Wake(ctx context.Context, id string, terms module.Terms) error {
	m, err := v.settled(ctx, id)
	if err != nil {
		return err
	}
	if m.Sandbox.Timeout != terms.TimeoutMS || m.Sandbox.NetworkPolicy != policyOf(terms) {
		if _, err := v.call(ctx, http.MethodPatch, id, nil, object{"timeout": terms.TimeoutMS, "networkPolicy": policyOf(terms)}); err != nil {
			return explainPlan(err, terms)
		}
	}
	if m.Session.state() == module.Running {
		if err := v.amend(ctx, m, terms); !refused(err, "timeout") && !ended(err) {
			return err
		}
		if err := v.Stop(ctx, id); err != nil {
			return err
		}
	}
	return v.resume(ctx, id)
}

// amend gives a running session the terms.
func (v vercel) amend(ctx context.Context, m machine, terms module.Terms) error {
	if m.Session.NetworkPolicy != policyOf(terms) {
		if err := v.tell(ctx, m.Session, "network-policy", policyOf(terms)); err != nil {
			return err
		}
	}
	if short := m.asOf.Add(terms.Timeout()).Sub(m.Session.end()); short > slack {
		return v.tell(ctx, m.Session, "extend-timeout", object{"duration": short.Milliseconds()})
	}
	return nil
}

func (v vercel) resume(ctx context.Context, id string) error {
	m, err := v.call(ctx, http.MethodGet, id, url.Values{"resume": {"true"}}, nil)
	if module.StatusOf(err) == http.StatusGone {
		return fmt.Errorf("the snapshot with the files of Vercel's sandbox %s is gone; restore a checkpoint, or delete the sandbox", id)
	}
	if err == nil && m.Session.state() != module.Running {
		m, err = v.settled(ctx, id)
	}
	if err == nil && m.Session.state() != module.Running {
		return fmt.Errorf("the new session of Vercel's sandbox %s is %s", id, m.Session.Status)
	}
	return err
}

// Stop returns once the machine's files are in its snapshot.
func (v vercel) Stop(ctx context.Context, id string) error {
	m, err := v.settled(ctx, id)
	if err != nil || m.Session.state() == module.Stopped {
		return err
	}
	if err := v.tell(ctx, m.Session, "stop", nil); err != nil && !ended(err) {
		return err
	}
	return module.Await(ctx, "Vercel's sandbox "+id+" to stop", func() (bool, error) {
		state, err := v.Status(ctx, id)
		return state == module.Stopped, err
	})
}

// settled waits until no change is under way.
func (v vercel) settled(ctx context.Context, id string) (m machine, _ error) {
	err := module.Await(ctx, "Vercel's sandbox "+id+" to start or stop", func() (_ bool, err error) {
		m, err = v.get(ctx, id)
		return m.Session.state() != module.Changing, err
	})
	return m, err
}

func (s session) path(action string) string {
	return module.Path("/v2/sandboxes/sessions/%s/", s.ID) + action
}

func (v vercel) tell(ctx context.Context, s session, action string, body any) error {
	return v.api.JSON(ctx, module.Call{Method: http.MethodPost, Path: s.path(action), Body: body}, nil)
}

// ended reports whether a call came too late for its session.
func ended(err error) bool {
	status := module.StatusOf(err)
	return status == http.StatusGone || status == http.StatusUnprocessableEntity
}

func explainPlan(err error, terms module.Terms) error {
	if refused(err, "timeout") {
		return module.Errorf(module.CodeUnsupported, "%v; if the plan doesn't allow sessions of %v, lower lifetime_ms under [modules.vercel]", err, terms.Timeout())
	}
	return err
}
