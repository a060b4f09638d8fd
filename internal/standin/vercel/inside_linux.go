package vercel

import (
	"archive/tar"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/sandlot/sandlot/internal/standin"
)

// inside declares a call that works in a running session, and may take long.
func (s *Server) inside(route string, handle func(http.ResponseWriter, *http.Request, *Session), parameters ...string) {
	s.handle(route, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.expire()
		sb, refusal := s.running(r)
		if sb == nil {
			s.mu.Unlock()
			refusal.write(w)
			return
		}
		session := sb.session
		s.mu.Unlock()
		handle(w, r, session)
	}, parameters...)
}

// write unpacks a gzipped tar file in the folder that X-Cwd names.
func write(w http.ResponseWriter, r *http.Request, session *Session) {
	if r.Header.Get("Content-Type") != "application/gzip" || !path.IsAbs(r.Header.Get("X-Cwd")) {
		invalid("expected application/gzip, and x-cwd").write(w)
		return
	}
	unzipped, err := gzip.NewReader(r.Body)
	for archive := tar.NewReader(unzipped); err == nil; {
		var file *tar.Header
		if file, err = archive.Next(); err == nil {
			err = session.disk.Write(path.Join(r.Header.Get("X-Cwd"), file.Name), file.FileInfo().Mode(), archive)
		}
	}
	if !errors.Is(err, io.EOF) {
		invalid(err.Error()).write(w)
		return
	}
	ok(object{}).write(w)
}

// run answers with lines of JSON: the command, its output if that is asked for, and the command again
// with its exit code.
func (s *Server) run(w http.ResponseWriter, r *http.Request, session *Session) {
	var body struct {
		Command          string
		Args             []string
		Sudo, Wait, Logs bool
	}
	if decode(r, &body) != nil || body.Command == "" || !body.Wait || body.Sudo {
		invalid("the stand-in takes only a command that is waited for, without sudo").write(w)
		return
	}
	var stdout, stderr strings.Builder
	command := object{
		"id": "cmd_" + rand.Text(), "name": body.Command, "args": append([]string{}, body.Args...),
		"cwd": session.Cwd, "sessionId": session.ID, "startedAt": s.now(), "exitCode": nil,
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	line := func(value object) { _ = json.NewEncoder(w).Encode(value) } // the client may have gone
	line(object{"command": command})
	status, err := session.box.Run(r.Context(), standin.Command{Args: append([]string{body.Command}, body.Args...), Stdout: &stdout, Stderr: &stderr})
	if err != nil {
		line(object{"stream": "error", "data": object{"code": "sandbox_stream_closed", "message": err.Error()}})
		return
	}
	for stream, data := range map[string]string{"stdout": stdout.String(), "stderr": stderr.String()} {
		if body.Logs && data != "" {
			line(object{"stream": stream, "data": data})
		}
	}
	command["exitCode"] = status
	line(object{"command": command})
}
