package vercel

import (
	"crypto/rand"
	"errors"
	"net/http"
	"slices"

	"github.com/sandlot/sandlot/internal/standin"
)

type snapshot struct {
	ID              string `json:"id"`
	Status          string `json:"status"`
	SourceSessionID string `json:"sourceSessionId"`
	Region          string `json:"region"`
	SizeBytes       int64  `json:"sizeBytes"`
	ExpiresAt       int64  `json:"expiresAt,omitempty"`
	CreatedAt       int64  `json:"createdAt"`
	UpdatedAt       int64  `json:"updatedAt"`

	sandbox string
	disk    standin.Disk
}

func (snap *snapshot) delete() error {
	snap.Status = "deleted"
	return snap.disk.Remove()
}

// Snapshots returns the ids of those that haven't been deleted.
func (s *Server) Snapshots() (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, snap := range s.snapshots {
		if snap.Status == "created" {
			ids = append(ids, snap.ID)
		}
	}
	return ids
}

// LoseSnapshot deletes a sandbox's current snapshot, as somebody might in Vercel's dashboard.
func (s *Server) LoseSnapshot(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.snapshot(s.find(name).CurrentSnapshotID).delete()
}

func (s *Server) snapshot(id string) *snapshot {
	for _, snap := range s.snapshots {
		if snap.ID == id {
			return snap
		}
	}
	return nil
}

// keep makes the files of a session that has just ended into its sandbox's current snapshot, and
// deletes those that it no longer keeps.
func (s *Server) keep(sb *sandbox) {
	snap := &snapshot{
		ID: "snap_" + rand.Text(), Status: "created", SourceSessionID: sb.session.ID, Region: sb.session.Region,
		CreatedAt: s.now(), UpdatedAt: s.now(), sandbox: sb.Name, disk: sb.session.disk,
	}
	if sb.snapshotExpiration > 0 {
		snap.ExpiresAt = s.now() + sb.snapshotExpiration
	}
	s.snapshots, sb.CurrentSnapshotID = append(s.snapshots, snap), snap.ID
	age := 0
	for _, snap := range slices.Backward(s.snapshots) {
		if snap.sandbox != sb.Name {
			continue
		}
		if age++; sb.keepSnapshots > 0 && age > sb.keepSnapshots {
			_ = snap.delete() // the store reports files that can't be removed
		}
	}
}

// deleteOrphans deletes each snapshot of a deleted sandbox that isn't another's current one.
func (s *Server) deleteOrphans(name string) (err error) {
	for _, snap := range s.snapshots {
		if snap.sandbox == name && !slices.ContainsFunc(s.sandboxes, func(sb *sandbox) bool { return sb.CurrentSnapshotID == snap.ID }) {
			err = errors.Join(err, snap.delete())
		}
	}
	return err
}

func (s *Server) routeSnapshots() {
	s.aboutSnapshot("GET /api/v2/sandboxes/snapshots/{snapshot}", func(*snapshot) error { return nil })
	s.aboutSnapshot(DeleteSnapshot, (*snapshot).delete)
}

func (s *Server) aboutSnapshot(route string, act func(*snapshot) error) {
	s.route(route, func(r *http.Request) answer {
		snap := s.snapshot(r.PathValue("snapshot"))
		switch {
		case snap == nil:
			return refuse(http.StatusNotFound, "not_found", "Snapshot not found")
		case snap.Status != "created":
			return invalid("Snapshot expired or deleted.")
		}
		if err := act(snap); err != nil {
			return failed(err)
		}
		return ok(object{"snapshot": snap})
	})
}
