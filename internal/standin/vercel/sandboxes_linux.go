package vercel

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/internal/standin"
)

// Sandbox is what Vercel tells of one. Times are in milliseconds.
type Sandbox struct {
	Name              string            `json:"name"`
	Persistent        bool              `json:"persistent"`
	Image             string            `json:"image,omitempty"`
	Timeout           int64             `json:"timeout"`
	VCPUs             int               `json:"vcpus"`
	Region            string            `json:"region,omitempty"`
	Tags              map[string]string `json:"tags,omitempty"`
	NetworkPolicy     policy            `json:"networkPolicy"`
	Status            string            `json:"status"`
	CurrentSessionID  string            `json:"currentSessionId"`
	CurrentSnapshotID string            `json:"currentSnapshotId,omitempty"`
	CreatedAt         int64             `json:"createdAt"`
	UpdatedAt         int64             `json:"updatedAt"`
}

type policy struct {
	Mode string `json:"mode"`
}

type sandbox struct {
	Sandbox
	ports              []int
	snapshotExpiration int64
	keepSnapshots      int      // how many of the last; all if zero
	session            *Session // the last
}

func (sb *sandbox) described() Sandbox {
	d := sb.Sandbox
	d.Status, d.CurrentSessionID = sb.session.Status, sb.session.ID
	return d
}

func (sb *sandbox) whole() answer {
	return ok(object{"sandbox": sb.described(), "session": sb.session, "routes": sb.session.routes})
}

// Sandboxes returns those that exist.
func (s *Server) Sandboxes() (all []Sandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sb := range s.sandboxes {
		all = append(all, sb.described())
	}
	return all
}

// Session returns a sandbox's latest session.
func (s *Server) Session(name string) Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *s.find(name).session
}

// Lose deletes a sandbox, as somebody might in Vercel's dashboard.
func (s *Server) Lose(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.erase(s.find(name))
}

func (s *Server) erase(sb *sandbox) error {
	s.sandboxes = slices.DeleteFunc(s.sandboxes, func(other *sandbox) bool { return other == sb })
	sb.session.box.Stop()
	if sb.session.Status == "stopped" {
		return nil
	}
	sb.session.Status = "stopped"
	return sb.session.disk.Remove()
}

func (s *Server) find(name string) *sandbox {
	for _, sb := range s.sandboxes {
		if sb.Name == name {
			return sb
		}
	}
	return nil
}

func (s *Server) routeSandboxes() {
	s.route(Create, s.create, "projectId", "name", "ports", "source", "image", "timeout", "resources", "persistent", "networkPolicy", "tags", "snapshotExpiration", "keepLastSnapshots", "region")
	s.route(List, s.list, "project", "tags", "cursor", "limit")
	s.about(Get, s.get, "resume")
	s.about(Update, s.update, "timeout", "networkPolicy")
	s.about(Delete, func(r *http.Request, sb *sandbox) answer {
		err := s.erase(sb)
		if r.FormValue("deleteOrphanSnapshots") == "true" {
			err = errors.Join(err, s.deleteOrphans(sb.Name))
		}
		if err != nil {
			return failed(err)
		}
		return ok(object{"sandbox": sb.described()})
	}, "deleteOrphanSnapshots")
}

func (s *Server) about(route string, handle func(*http.Request, *sandbox) answer, parameters ...string) {
	s.route(route, func(r *http.Request) answer {
		sb := s.find(r.PathValue("name"))
		switch {
		case r.FormValue("projectId") == "":
			return invalid("projectId is required")
		case sb == nil:
			return refuse(http.StatusNotFound, "not_found", fmt.Sprintf("Sandbox '%s' not found for this project.", r.PathValue("name")))
		}
		return handle(r, sb)
	}, append(parameters, "projectId")...)
}

var tooLong = invalid("Invalid request: `timeout` is longer than the plan allows")

var validName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`)

func (s *Server) create(r *http.Request) answer {
	body := struct {
		Sandbox
		ProjectID          string
		Ports              []int
		Source             struct{ SnapshotID string }
		Resources          struct{ VCPUs int }
		SnapshotExpiration int64
		KeepLastSnapshots  struct{ Count int }
	}{
		Sandbox:            Sandbox{Name: rand.Text(), Persistent: true, Timeout: (5 * time.Minute).Milliseconds(), NetworkPolicy: policy{"allow-all"}},
		SnapshotExpiration: (30 * 24 * time.Hour).Milliseconds(),
	}
	switch err := decode(r, &body); {
	case err != nil:
		return invalid(err.Error())
	case body.ProjectID != Project:
		return noProject
	case !validName.MatchString(body.Name), len(body.Tags) > 5, len(body.Ports) > 15:
		return invalid("Invalid request: a bad name, or too many tags or ports")
	case body.Timeout > s.MaxSession.Milliseconds():
		return tooLong
	case body.Image != "" && body.Source.SnapshotID != "":
		return invalid("Invalid request: `image` can't be used with a snapshot")
	case s.find(body.Name) != nil:
		return invalid(fmt.Sprintf("A sandbox with the name '%s' already exists for this project.", body.Name))
	}
	sb := &sandbox{Sandbox: body.Sandbox, ports: body.Ports, snapshotExpiration: body.SnapshotExpiration, keepSnapshots: body.KeepLastSnapshots.Count}
	sb.VCPUs, sb.CurrentSnapshotID, sb.CreatedAt, sb.UpdatedAt = cmp.Or(body.Resources.VCPUs, 2), body.Source.SnapshotID, s.now(), s.now()
	started := s.startSession(sb)
	if started.status == http.StatusOK {
		s.sandboxes = append(s.sandboxes, sb)
	}
	return started
}

// update changes what later sessions get.
func (s *Server) update(r *http.Request, sb *sandbox) answer {
	changed := sb.Sandbox
	if err := decode(r, &changed); err != nil {
		return invalid(err.Error())
	}
	if changed.Timeout > s.MaxSession.Milliseconds() {
		return tooLong
	}
	sb.Sandbox = changed
	return ok(object{"sandbox": sb.described()})
}

func (s *Server) get(r *http.Request, sb *sandbox) answer {
	if r.FormValue("resume") == "true" && sb.session.Status == "stopped" {
		return s.startSession(sb)
	}
	return sb.whole()
}

func (s *Server) list(r *http.Request) answer {
	if r.FormValue("project") == "" {
		return invalid("project is required")
	}
	name, value, _ := strings.Cut(r.FormValue("tags"), ":")
	found := []Sandbox{}
	for _, sb := range s.sandboxes {
		if sb.Tags[name] == value {
			found = append(found, sb.described())
		}
	}
	items, next := standin.Page(found, r.FormValue("cursor"))
	return ok(object{"sandboxes": items, "pagination": object{"count": len(items), "next": next}})
}
