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
	CreationMethod  string `json:"creationMethod"`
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

func (s *Server) snapshot(id string) *snapshot {
	for _, snap := range s.snapshots {
		if snap.ID == id {
			return snap
		}
	}
	return nil
}

// keep makes the files of a session that has just ended into its sandbox's current snapshot.
func (s *Server) keep(sb *sandbox, method string, expiration int64) *snapshot {
	snap := &snapshot{
		ID: "snap_" + rand.Text(), Status: "created", SourceSessionID: sb.session.ID, CreationMethod: method, Region: sb.session.Region,
		CreatedAt: s.now(), UpdatedAt: s.now(), sandbox: sb.Name, disk: sb.session.disk,
	}
	if expiration > 0 {
		snap.ExpiresAt = s.now() + expiration
	}
	s.snapshots, sb.CurrentSnapshotID = append(s.snapshots, snap), snap.ID
	return snap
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
	s.aboutSession(Snapshot, func(r *http.Request, sb *sandbox) answer {
		body := struct{ Expiration int64 }{sb.snapshotExpiration}
		_ = decode(r, &body) // it may be empty
		sb.session.box.Stop()
		sb.session.Status = "stopped"
		return ok(object{"snapshot": s.keep(sb, "manual", body.Expiration), "session": sb.session})
	}, "expiration")
	s.route("GET /api/v2/sandboxes/snapshots", func(r *http.Request) answer {
		found := []*snapshot{}
		for _, snap := range s.snapshots {
			if snap.sandbox == r.FormValue("name") && s.find(snap.sandbox) != nil {
				found = append(found, snap)
			}
		}
		return paged(r, "snapshots", found)
	}, "project", "name", "cursor", "limit")
	s.route("DELETE /api/v2/sandboxes/snapshots/{snapshot}", func(r *http.Request) answer {
		snap := s.snapshot(r.PathValue("snapshot"))
		switch {
		case snap == nil:
			return refuse(http.StatusNotFound, "not_found", "Snapshot not found")
		case snap.Status != "created":
			return invalid("Snapshot expired or deleted.")
		}
		if err := snap.delete(); err != nil {
			return failed(err)
		}
		return ok(object{"snapshot": snap})
	})
}
