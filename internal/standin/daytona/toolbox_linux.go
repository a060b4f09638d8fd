package daytona

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/sandlot/sandlot/internal/standin"
)

func (s *Server) routeToolbox() {
	s.about("GET /api/sandbox/{sandbox}/ports/{port}/preview-url", s.preview)
	s.inside(Upload, upload)
	s.inside(Execute, execute, "command", "timeout")
}

// inside declares a call of the daemon in a sandbox, which is known only by its id there.
func (s *Server) inside(route string, handle func(*http.Request, sandbox) answer, parameters ...string) {
	s.Handle(route, func(w http.ResponseWriter, r *http.Request) {
		if !authorized(w, r) {
			return
		}
		if sb, running := s.touch(r.PathValue("sandbox")); running {
			handle(r, sb).write(w)
		} else {
			notStarted.write(w)
		}
	}, parameters...)
}

var notStarted = refuse(http.StatusBadRequest, "bad request: failed to resolve container IP. Is the Sandbox started?")

// touch counts a request as activity of a running sandbox, and returns a copy of it.
func (s *Server) touch(id string) (_ sandbox, running bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopIdle()
	sb := s.find(id)
	if sb == nil || sb.ID != id || sb.box == nil || sb.thaw != nil {
		return sandbox{}, false
	}
	sb.LastActivityAt = s.Now()
	return *sb, true
}

// upload takes pairs of parts, files[N].path and then files[N].file. A file has no mode of its own.
func upload(r *http.Request, sb sandbox) answer {
	parts, err := r.MultipartReader()
	paths := map[string]string{}
	for err == nil {
		part, next := parts.NextPart()
		if errors.Is(next, io.EOF) {
			return ok(struct{}{})
		}
		if err = next; err != nil {
			break
		}
		if n, isPath := strings.CutSuffix(part.FormName(), ".path"); isPath {
			var path []byte
			path, err = io.ReadAll(part)
			paths[n+".file"] = string(path)
		} else if path := paths[part.FormName()]; path != "" {
			err = sb.disk.Write(path, 0o644, part)
		} else {
			err = errors.New(part.FormName() + ": missing .path metadata")
		}
	}
	return refuse(http.StatusBadRequest, err.Error())
}

// execute gives the command to a shell as its input, and waits until nothing holds the output open.
func execute(r *http.Request, sb sandbox) answer {
	var body struct{ Command string }
	if err := decode(r, &body); err != nil || body.Command == "" {
		return refuse(http.StatusBadRequest, "command is required")
	}
	var output strings.Builder
	status, err := sb.box.Run(r.Context(), standin.Command{Args: []string{"sh"}, Stdin: strings.NewReader(body.Command), Stdout: &output, Stderr: &output})
	if err != nil {
		return refuse(http.StatusBadGateway, err.Error())
	}
	return ok(map[string]any{"exitCode": status, "result": output.String()})
}

func (s *Server) preview(r *http.Request, sb *sandbox) answer {
	id, port := sb.ID, number(r.PathValue("port"))
	if sb.previews[port] == "" {
		sb.previews[port] = s.Listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch sb, running := s.touch(id); {
			case !running:
				notStarted.write(w)
			case !sb.Public && r.Header.Get("X-Daytona-Preview-Token") != sb.token:
				refuse(http.StatusUnauthorized, "Invalid preview token").write(w)
			default:
				sb.box.Forward(w, r.WithContext(sb.awake), port)
			}
		}))
	}
	return ok(map[string]string{"sandboxId": id, "url": sb.previews[port], "token": sb.token})
}
