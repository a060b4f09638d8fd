package daytona

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/sandlot/sandlot/internal/standin"
)

// Sandbox is what Daytona tells of one.
type Sandbox struct {
	ID                 string            `json:"id"`
	Name               string            `json:"name"`
	State              string            `json:"state"`
	ErrorReason        string            `json:"errorReason,omitempty"`
	Snapshot           string            `json:"snapshot"`
	Target             string            `json:"target"`
	Labels             map[string]string `json:"labels"`
	Env                map[string]string `json:"env"`
	Public             bool              `json:"public"`
	NetworkBlockAll    bool              `json:"networkBlockAll"`
	AutoStopInterval   int               `json:"autoStopInterval"`
	AutoDeleteInterval int               `json:"autoDeleteInterval"`
	LastActivityAt     time.Time         `json:"lastActivityAt"`
	ToolboxProxyURL    string            `json:"toolboxProxyUrl"`
}

type sandbox struct {
	Sandbox
	disk     standin.Disk
	box      *standin.Box // nil unless it runs
	token    string       // for its previews, until it stops
	previews map[int]string
	vm       bool
	awake    context.Context // ends with its connections, when it stops or pauses
	cut      context.CancelFunc
	thaw     func() error // nil unless it is paused
	finish   func() error // the change of state that is under way
}

// Sandboxes returns those that exist.
func (s *Server) Sandboxes() (all []Sandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sb := range s.sandboxes {
		all = append(all, sb.Sandbox)
	}
	return all
}

// Lose deletes a sandbox, as somebody might in Daytona's dashboard.
func (s *Server) Lose(idOrName string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.erase(s.find(idOrName))
}

func (s *Server) erase(sb *sandbox) error {
	sb.halt()
	s.sandboxes = slices.DeleteFunc(s.sandboxes, func(other *sandbox) bool { return other == sb })
	return sb.disk.Remove()
}

func (s *Server) find(idOrName string) *sandbox {
	for _, sb := range s.sandboxes {
		if sb.ID == idOrName || sb.Name == idOrName {
			return sb
		}
	}
	return nil
}

// about declares a call about one sandbox. All but a GET are refused while its state is changing.
func (s *Server) about(route string, handle func(*http.Request, *sandbox) answer, parameters ...string) {
	s.route(route, func(r *http.Request) answer {
		if r.Method == http.MethodGet {
			s.settle()
		}
		sb := s.find(r.PathValue("sandbox"))
		switch {
		case sb == nil:
			return refuse(http.StatusNotFound, fmt.Sprintf("Sandbox with ID or name %s not found", r.PathValue("sandbox")))
		case sb.finish != nil:
			return refuse(http.StatusConflict, "Sandbox state change in progress")
		}
		return handle(r, sb)
	}, parameters...)
}

func (s *Server) routeSandboxes() {
	s.route(Create, s.create, "name", "snapshot", "target", "labels", "env", "public", "networkBlockAll", "autoStopInterval", "autoDeleteInterval")
	s.route(List, s.list, "labels", "cursor", "limit")
	s.about(Get, func(_ *http.Request, sb *sandbox) answer { return ok(sb.Sandbox) })
	s.about(Delete, func(_ *http.Request, sb *sandbox) answer {
		return sb.begin("destroying", func() error { return s.erase(sb) })
	})
}

func (s *Server) create(r *http.Request) answer {
	sb := &sandbox{Sandbox: Sandbox{Target: "us", AutoStopInterval: 15, AutoDeleteInterval: -1}, previews: map[int]string{}}
	if err := decode(r, &sb.Sandbox); err != nil {
		return refuse(http.StatusBadRequest, err.Error())
	}
	sb.ID, sb.ToolboxProxyURL = uuid.NewString(), s.URL+"/toolbox"
	sb.Name, sb.Snapshot = cmp.Or(sb.Name, sb.ID), cmp.Or(sb.Snapshot, defaultSnapshot)
	from := s.snapshot(sb.Snapshot)
	switch {
	case from == nil:
		return refuse(http.StatusBadRequest, fmt.Sprintf("Snapshot %s not found. Did you add it through the Daytona Dashboard?", sb.Snapshot))
	case from.State != "active":
		return refuse(http.StatusBadRequest, fmt.Sprintf("Snapshot %s is %s", sb.Snapshot, from.State))
	case s.find(sb.Name) != nil:
		return refuse(http.StatusConflict, fmt.Sprintf("Sandbox with name %s already exists", sb.Name))
	}
	var err error
	if sb.disk, err = s.store.New(from.disk); err != nil {
		return refuse(http.StatusInternalServerError, err.Error())
	}
	sb.vm = from.vm
	s.sandboxes = append(s.sandboxes, sb)
	return sb.begin("creating", func() error { return s.start(sb) })
}

func (s *Server) list(r *http.Request) answer {
	s.settle()
	var labels map[string]string
	if json.Unmarshal([]byte(cmp.Or(r.FormValue("labels"), "{}")), &labels) != nil {
		return refuse(http.StatusBadRequest, "Invalid labels JSON format")
	}
	found := []Sandbox{}
	for _, sb := range s.sandboxes {
		if standin.HasLabels(sb.Labels, labels) {
			found = append(found, sb.Sandbox)
		}
	}
	items, next := standin.Page(found, r.FormValue("cursor"))
	return ok(map[string]any{"items": items, "nextCursor": next})
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
