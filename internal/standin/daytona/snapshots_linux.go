package daytona

import (
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/sandlot/sandlot/internal/standin"
)

const defaultSnapshot = "daytona-small"

type snapshot struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	State string `json:"state"`
	disk  standin.Disk
	vm    bool
}

func (s *Server) snapshot(idOrName string) *snapshot {
	for _, snap := range s.snapshots {
		if snap.ID == idOrName || snap.Name == idOrName {
			return snap
		}
	}
	return nil
}

// Snapshots returns the names of those that were made of sandboxes.
func (s *Server) Snapshots() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, snap := range s.snapshots {
		if snap.disk != "" {
			names = append(names, snap.Name)
		}
	}
	return names
}

// Deactivate does what Daytona does to a snapshot that goes unused for two weeks.
func (s *Server) Deactivate(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshot(name).State = "inactive"
}

func (s *Server) routeSnapshots() {
	for _, name := range []string{defaultSnapshot, "daytona-medium", VMSnapshot} {
		s.snapshots = append(s.snapshots, &snapshot{ID: uuid.NewString(), Name: name, State: "active", vm: name == VMSnapshot})
	}
	s.about(Snapshot, s.takeSnapshot, "name")
	s.aboutSnapshot("GET /api/snapshots/{snapshot}", func(snap *snapshot) answer {
		if snap.State == "pending" {
			snap.State = "active"
		}
		return ok(snap)
	})
	s.aboutSnapshot("POST /api/snapshots/{snapshot}/activate", func(snap *snapshot) answer {
		if snap.State != "inactive" {
			return refuse(http.StatusBadRequest, "Snapshot cannot be activated - it is in "+snap.State+" state")
		}
		snap.State = "pending"
		return ok(snap)
	})
	s.aboutSnapshot("DELETE /api/snapshots/{snapshot}", func(snap *snapshot) answer {
		if snap.disk == "" {
			return refuse(http.StatusForbidden, "You cannot delete a general snapshot")
		}
		s.snapshots = slices.DeleteFunc(s.snapshots, func(other *snapshot) bool { return other == snap })
		if err := snap.disk.Remove(); err != nil {
			return refuse(http.StatusInternalServerError, err.Error())
		}
		return ok(struct{}{})
	})
}

// aboutSnapshot declares a call about one snapshot. Only a GET finds it by its name.
func (s *Server) aboutSnapshot(route string, handle func(*snapshot) answer) {
	s.route(route, func(r *http.Request) answer {
		asked := r.PathValue("snapshot")
		snap := s.snapshot(asked)
		if snap == nil || r.Method != http.MethodGet && snap.ID != asked {
			return refuse(http.StatusNotFound, "Snapshot "+asked+" not found")
		}
		return handle(snap)
	})
}

// takeSnapshot answers with the sandbox. The snapshot exists only once it is whole.
func (s *Server) takeSnapshot(r *http.Request, sb *sandbox) answer {
	var body struct{ Name string }
	switch err := decode(r, &body); {
	case err != nil || body.Name == "":
		return refuse(http.StatusBadRequest, "name should not be empty")
	case sb.State != "stopped" && (sb.State != "started" || sb.vm):
		return refuse(http.StatusBadRequest, "Sandbox is not in a valid state to create a snapshot")
	case s.snapshot(body.Name) != nil:
		return refuse(http.StatusConflict, "Snapshot with name "+body.Name+" already exists")
	}
	before := sb.State
	return sb.begin("snapshotting", func() error {
		sb.State = before
		if disk, err := s.store.New(sb.disk); err == nil { // a failure shows only in the lack of a snapshot
			s.snapshots = append(s.snapshots, &snapshot{ID: uuid.NewString(), Name: body.Name, State: "active", disk: disk, vm: sb.vm})
		}
		return nil
	})
}
