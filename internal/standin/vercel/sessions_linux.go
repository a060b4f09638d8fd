package vercel

import (
	"cmp"
	"crypto/rand"
	"net/http"

	"github.com/sandlot/sandlot/internal/standin"
)

// Session is one run of a sandbox.
type Session struct {
	ID            string `json:"id"`
	Status        string `json:"status"`
	Timeout       int64  `json:"timeout"` // from StartedAt
	VCPUs         int    `json:"vcpus"`
	Memory        int    `json:"memory"`
	Region        string `json:"region"`
	Cwd           string `json:"cwd"`
	NetworkPolicy policy `json:"networkPolicy"`
	RequestedAt   int64  `json:"requestedAt"`
	StartedAt     int64  `json:"startedAt"`
	CreatedAt     int64  `json:"createdAt"`
	UpdatedAt     int64  `json:"updatedAt"`

	disk   standin.Disk
	box    *standin.Box
	routes []object
}

// startSession boots a sandbox from its snapshot, if it has one. Only its declared ports get an
// address, which anybody may use.
func (s *Server) startSession(sb *sandbox) answer {
	var from standin.Disk
	if sb.CurrentSnapshotID != "" {
		snap := s.snapshot(sb.CurrentSnapshotID)
		if snap == nil || snap.Status != "created" {
			return refuse(http.StatusGone, "snapshot_not_found", "Snapshot expired or deleted.")
		}
		from = snap.disk
	}
	disk, err := s.store.New(from)
	if err != nil {
		return failed(err)
	}
	box, err := standin.Boot(disk, user)
	if err != nil {
		return failed(err)
	}
	now := s.now()
	sb.session = &Session{
		ID: "sbx_" + rand.Text(), Status: "running", Timeout: sb.Timeout, VCPUs: sb.VCPUs, Memory: 2048 * sb.VCPUs, Cwd: user.Home,
		Region: cmp.Or(sb.Region, "iad1"), NetworkPolicy: sb.NetworkPolicy,
		RequestedAt: now, StartedAt: now, CreatedAt: now, UpdatedAt: now, disk: disk, box: box, routes: []object{},
	}
	for _, port := range sb.ports {
		url := s.Listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { box.Forward(w, r, port) }))
		sb.session.routes = append(sb.session.routes, object{"port": port, "subdomain": "sb-" + rand.Text(), "url": url})
	}
	return sb.whole()
}

// expire stops the sessions and deletes the snapshots whose time is up.
func (s *Server) expire() {
	for _, sb := range s.sandboxes {
		if sb.session.Status == "running" && s.now() >= sb.session.StartedAt+sb.session.Timeout {
			s.end(sb)
		}
	}
	for _, snap := range s.snapshots {
		if snap.ExpiresAt != 0 && s.now() >= snap.ExpiresAt {
			_ = snap.delete() // the store reports files that can't be removed
		}
	}
}

func (s *Server) settle() {
	for _, sb := range s.sandboxes {
		if sb.session.Status == "stopping" {
			s.end(sb)
		}
	}
}

func (s *Server) end(sb *sandbox) {
	sb.session.box.Stop()
	sb.session.Status = "stopped"
	if sb.Persistent {
		s.keep(sb)
	}
}

// running returns the sandbox whose running session a request names, or else the refusal.
func (s *Server) running(r *http.Request) (*sandbox, answer) {
	for _, sb := range s.sandboxes {
		switch {
		case sb.session.ID != r.PathValue("session"):
		case sb.session.Status == "running":
			return sb, answer{}
		case sb.session.Status == "stopping":
			return nil, refuse(http.StatusUnprocessableEntity, "sandbox_stopping", "Sandbox is stopping")
		}
	}
	return nil, refuse(http.StatusGone, "sandbox_stopped", "Sandbox has stopped execution and is no longer available")
}

func (s *Server) aboutSession(route string, handle func(*http.Request, *sandbox) answer, parameters ...string) {
	s.route(route, func(r *http.Request) answer {
		sb, refusal := s.running(r)
		if sb == nil {
			return refusal
		}
		return handle(r, sb)
	}, parameters...)
}

func (s *Server) routeSessions() {
	s.aboutSession(Stop, func(_ *http.Request, sb *sandbox) answer {
		sb.session.Status = "stopping"
		return ok(object{"session": sb.session})
	})
	s.aboutSession(Extend, func(r *http.Request, sb *sandbox) answer {
		var body struct{ Duration int64 }
		if decode(r, &body) != nil || body.Duration < 1000 {
			return invalid("Invalid request: `duration` should be >= 1000")
		}
		if sb.session.Timeout+body.Duration > s.MaxSession.Milliseconds() {
			return refuse(http.StatusBadRequest, "sandbox_timeout_invalid", "Failed to extend timeout: extension would exceed maximum execution timeout")
		}
		sb.session.Timeout += body.Duration
		return ok(object{"session": sb.session})
	}, "duration")
	s.aboutSession("POST /api/v2/sandboxes/sessions/{session}/network-policy", func(r *http.Request, sb *sandbox) answer {
		if err := decode(r, &sb.session.NetworkPolicy); err != nil {
			return invalid(err.Error())
		}
		return ok(object{"session": sb.session})
	}, "mode")
	s.inside(Write, write)
	s.inside(Run, s.run, "command", "args", "env", "sudo", "wait", "logs")
}
