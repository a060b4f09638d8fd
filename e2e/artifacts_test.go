package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

func TestArtifacts(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "[artifacts]\nmax_size_mb = 2\nmax_total_mb = 3\nmax_per_user = 4"})
	for _, c := range []struct {
		name string
		test func(*server)
	}{
		{"a browser only saves them", (*server).servesArtifactsInert},
		{"limits", (*server).limitsArtifacts},
		{"the command line", (*server).hasArtifactCommands},
	} {
		t.Run(c.name, func(t *testing.T) {
			user := s.member(c.name)
			user.t = t
			c.test(user)
		})
	}

	// An upload that is cut, by its caller or by a kill, is never shown, and leaves nothing.
	blobs := func() int {
		return len(namesIn(filepath.Join(s.Data, "blobs", "artifacts"))) + len(namesIn(filepath.Join(s.Data, "blobs", ".drafts", "artifacts")))
	}
	before := blobs()
	for _, cut := range []func(){func() {}, func() { s.kill(); s.start() }} {
		body, feed := io.Pipe()
		done := make(chan error)
		go func() {
			_, err := s.PublishArtifact(t.Context(), api.ArtifactRequest{Name: "half"}, body)
			done <- err
		}()
		value(feed.Write(make([]byte, 64<<10)))(t)
		testenv.Eventually(t, "the upload has begun", func() bool { return blobs() == before+1 })
		expectProblem(t, s.request("GET", "/v1/artifacts/half", ""), api.CodeNotFound, "half")
		cut()
		if feed.CloseWithError(io.ErrClosedPipe); <-done == nil {
			t.Error("half an upload succeeded")
		}
		testenv.Eventually(t, "the half is erased", func() bool { return blobs() == before })
	}
}

func (s *server) publish(name, content string) api.Artifact {
	s.t.Helper()
	return decode[api.Artifact](s.t, s.request("POST", "/v1/artifacts?name="+name, content), http.StatusCreated)
}

func (s *server) servesArtifactsInert() {
	const page = "<script>alert(1)</script>"
	t, old, a := s.t, s.publish("%22%C3%A9.html", "old"), s.publish("%22%C3%A9.html", page)
	r := s.request("GET", "/v1/artifacts/%22%C3%A9.html/content", "")
	for header, want := range map[string]string{
		"Content-Type": "application/octet-stream", "Content-Disposition": "attachment; filename*=utf-8''%22%C3%A9.html",
		"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "default-src 'none'; sandbox",
		"ETag": fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(page))),
	} {
		if got := r.Header.Get(header); got != want {
			t.Errorf("%s is %q, want %q", header, got, want)
		}
	}
	if part := s.request("GET", "/v1/artifacts/"+a.ID+"/content", "", "Range", "bytes=8-12"); string(r.Body) != page || string(part.Body) != "alert" {
		t.Errorf("it holds %q, and the range %q", r.Body, part.Body)
	}
	expectProblem(t, s.request("DELETE", "/v1/artifacts/%22%C3%A9.html", ""), api.CodeConflict, a.ID)
	must(t, s.DeleteArtifact(t.Context(), a.ID))
	if newest := value(s.Artifact(t.Context(), a.Name))(t); newest.ID != old.ID {
		t.Errorf("the name now stands for %+v", newest)
	}
}

func (s *server) limitsArtifacts() {
	t, mebibyte := s.t, strings.Repeat("x", 1<<20)
	for query, cause := range map[string]string{
		"name=..": "folder", "name=a/b": "folder", "name=a%0Ab": "control", "name=%FF": "UTF-8", "name=a&sha256=0": "hexadecimal",
		"name=a&sha256=" + strings.Repeat("0", 64): "digest",
	} {
		expectProblem(t, s.request("POST", "/v1/artifacts?"+query, "x"), api.CodeInvalid, cause)
	}
	expectProblem(t, s.request("POST", "/v1/artifacts?name=a", mebibyte+mebibyte+"x"), api.CodeTooLarge, "max_size_mb")
	sb := s.create()
	s.refusesInside(sb, "yes | sandlot artifact publish --name endless -", "max_size_mb")
	s.publish("largest", mebibyte+mebibyte)
	s.refusesInside(sb, "yes | sandlot artifact publish --name endless -", "max_total_mb")
	s.publish("fits", mebibyte)
	expectProblem(t, s.request("POST", "/v1/artifacts?name=a", "x"), api.CodeExhausted, "max_total_mb")
	s.publish("empty", "")
	s.publish("empty", "")
	expectProblem(t, s.request("POST", "/v1/artifacts?name=a", ""), api.CodeExhausted, "max_per_user")
	must(t, s.DeleteArtifact(t.Context(), "fits"))
	s.publish("room", "again")
	if all := value(client.Collect(s.Artifacts(t.Context(), api.ArtifactFilter{})))(t); len(all) != 4 {
		t.Errorf("the artifacts are %+v", all)
	}
}

func (s *server) hasArtifactCommands() {
	sb := s.create(api.SandboxSettings{Name: "box"})
	d := desk{t: s.t, program: binary, work: s.t.TempDir()}.with("SANDLOT_URL="+s.URL, "SANDLOT_TOKEN="+s.Token)
	d.write("in", "one")
	d.ok("artifact", "publish", "in")
	d.prints("/workspace/in\n", "artifact", "fetch", "--sandbox", "box", "in")
	s.expect(sb, "echo ' two' >>in", "")
	id := strings.TrimSpace(d.ok("artifact", "publish", "--sandbox", "box", "--name", "out", "in"))
	if d.prints("out\n", "artifact", "fetch", id); d.read("out") != "one two\n" || len(s.eventsOf(sb, api.EventArtifactPublished)) != 1 {
		s.t.Errorf("the file holds %q", d.read("out"))
	}
	must(s.t, os.WriteFile(filepath.Join(s.Data, "blobs", "artifacts", id), []byte("one 2wo\n"), 0o600))
	if d.refuses("damaged", "artifact", "fetch", "--overwrite", "out"); d.read("out") != "one two\n" || len(value(os.ReadDir(d.work))(s.t)) != 2 {
		s.t.Error("a damaged artifact left its mark")
	}
}

func TestALargeArtifactTakesLittleMemory(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	s := newServer(t)
	sb := s.create()
	roundTrip := func(size int) {
		s.expect(sb, fmt.Sprintf("head -c %d /dev/zero | sandlot artifact publish --name z - >/dev/null; sandlot artifact fetch z - | wc -c", size), fmt.Sprint(size))
	}
	roundTrip(8 << 20)
	server, guest := peakMB(t, s.process.Process.Pid), peakMB(t, s.guestPID(sb))
	roundTrip(128 << 20)
	server, guest = peakMB(t, s.process.Process.Pid)-server, peakMB(t, s.guestPID(sb))-guest
	if !raceEnabled && max(server, guest) > 32 {
		t.Errorf("the server grew by %d MiB, and the guest by %d", server, guest)
	}
}
