package daytona

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"

	"github.com/sandlot/sandlot/internal/standin"
)

func (sb *sandbox) halt() {
	if sb.box != nil {
		sb.cut()
		sb.box.Stop()
		sb.box, sb.thaw = nil, nil
	}
}

func (sb *sandbox) begin(state string, finish func() error) answer {
	sb.State, sb.finish = state, finish
	return ok(sb.Sandbox)
}

func (s *Server) settle() {
	for _, sb := range slices.Clone(s.sandboxes) {
		if finish := sb.finish; finish != nil {
			sb.finish = nil
			if err := finish(); err != nil {
				sb.State, sb.ErrorReason = "error", err.Error()
			}
		}
	}
}

// Break has a sandbox fail, as when its runner does.
func (s *Server) Break(id, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sb := s.find(id)
	sb.halt()
	sb.State, sb.ErrorReason, sb.finish = "error", reason, nil
}

func (s *Server) routeStates() {
	s.transition(Start, "starting", s.start, "stopped", "archived", "paused")
	s.transition(Stop, "stopping", stop, "started")
	s.transition(Pause, "pausing", pause, "started")
	s.about("POST /api/sandbox/{sandbox}/autostop/{minutes}", func(r *http.Request, sb *sandbox) answer {
		sb.AutoStopInterval = number(r.PathValue("minutes"))
		return ok(sb.Sandbox)
	})
	s.about("POST /api/sandbox/{sandbox}/last-activity", func(_ *http.Request, sb *sandbox) answer {
		sb.LastActivityAt = s.Now()
		return answer{http.StatusCreated, nil}
	})
	s.about("POST /api/sandbox/{sandbox}/network-settings", func(r *http.Request, sb *sandbox) answer {
		if s.LowTier {
			return refuse(http.StatusBadRequest, "Network access is restricted and cannot be overridden at the sandbox level.")
		}
		if err := decode(r, &sb.Sandbox); err != nil {
			return refuse(http.StatusBadRequest, err.Error())
		}
		return ok(sb.Sandbox)
	}, "networkBlockAll")
}

func (s *Server) transition(route, during string, finish func(*sandbox) error, from ...string) {
	var parameters []string
	if route == Stop {
		parameters = []string{"force"}
	}
	s.about(route, func(_ *http.Request, sb *sandbox) answer {
		if !slices.Contains(from, sb.State) || route == Pause && !sb.vm {
			return refuse(http.StatusBadRequest, "Sandbox is not in valid state")
		}
		return sb.begin(during, func() error { return finish(sb) })
	}, parameters...)
}

func (s *Server) start(sb *sandbox) (err error) {
	if sb.thaw != nil {
		err = sb.thaw()
	} else {
		sb.box, err = standin.Boot(sb.disk, user)
	}
	sb.awake, sb.cut = context.WithCancel(context.Background())
	sb.State, sb.token, sb.LastActivityAt, sb.thaw = "started", rand.Text(), s.Now(), nil
	return err
}

func stop(sb *sandbox) error {
	sb.halt()
	sb.State = "stopped"
	return nil
}

func pause(sb *sandbox) (err error) {
	sb.cut()
	sb.State = "paused"
	sb.thaw, err = sb.box.Freeze()
	return err
}
