package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

// fileCalls is one good call to each route, in an order in which each succeeds.
var fileCalls = []struct {
	method, route, body string
	step                bool
}{
	{"PUT", "files?path=a", "x", true},
	{"GET", "files?path=a", "", false},
	{"GET", "stat?path=a", "", false},
	{"GET", "dir", "", false},
	{"GET", "search", "", false},
	{"GET", "watch", "", false},
	{"GET", "archive?path=a", "", false},
	{"PUT", "archive?path=d", string(make([]byte, 1024)), true},
	{"POST", "mkdir", `{"path": "d"}`, true},
	{"POST", "move", `{"from": "a", "to": "b"}`, true},
	{"DELETE", "files?path=b", "", true},
}

func TestEachFileCallWakesItsSandboxAndOnlyChangesAreSteps(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	id, steps := s.create(), int64(0)
	for i, call := range fileCalls {
		if i%2 == 0 {
			value(s.Stop(t.Context(), id, api.StopRequest{}))(t)
		} else {
			value(s.Pause(t.Context(), id))(t)
		}
		resp := s.open(call.method, fileRoute(id, call.route), call.body)
		resp.Body.Close()
		if call.step {
			steps++
		}
		if sb := value(s.Sandbox(t.Context(), id))(t); resp.StatusCode/100 != 2 || sb.State != api.StateRunning || sb.Step != steps {
			t.Errorf("%s %s: got %s, and the sandbox is %s at step %d, not %d", call.method, call.route, resp.Status, sb.State, sb.Step, steps)
		}
	}
}

func TestAPeekAtAFolderWakesNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{})
	id := s.create()
	s.sh(id, "touch seen")
	path := "/v1/sandboxes/" + id
	if got := s.request("GET", path+"/dir?peek=true", ""); !strings.Contains(string(got.Body), `"/workspace/seen"`) {
		t.Errorf("while it ran: %d %s", got.Status, got.Body)
	}
	s.request("POST", path+"/stop", "")
	if got := s.request("GET", path+"/dir?peek=true", ""); got.Status != http.StatusConflict || !strings.Contains(string(got.Body), "is off") {
		t.Errorf("while it was off: %d %s", got.Status, got.Body)
	}
}

func TestNoFileCallReachesSomebodyElsesSandbox(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	id := s.create()
	user := value(s.CreateUser(t.Context(), api.UserRequest{Name: "other"}))(t)
	token := value(s.CreateToken(t.Context(), api.TokenRequest{User: user.ID}))(t)
	for _, call := range fileCalls {
		r := s.request(call.method, fileRoute(id, call.route), call.body, "Authorization", "Bearer "+token.Token)
		expectProblem(t, r, api.CodeNotFound, "no sandbox")
	}
}

func TestABadFileCallNamesItsFieldAndWakesNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	id := s.create()
	value(s.Stop(t.Context(), id, api.StopRequest{}))(t)
	long := strings.Repeat("a", api.MaxPathSize+1)
	for _, bad := range []struct {
		method, route, body string
		code                api.Code
		field               string
	}{
		{"GET", "files", "", api.CodeInvalid, "path"},
		{"PUT", "files?path=", "x", api.CodeInvalid, "path"},
		{"DELETE", "files?recursive=true", "", api.CodeInvalid, "path"},
		{"GET", "stat?path=a%00b", "", api.CodeInvalid, "NUL"},
		{"GET", "watch?path=%00", "", api.CodeInvalid, "NUL"},
		{"PUT", "archive?path=%00", "", api.CodeInvalid, "NUL"},
		{"GET", "archive?path=%ff", "", api.CodeInvalid, "UTF-8"},
		{"GET", "dir?path=" + long, "", api.CodeTooLarge, "path"},
		{"PUT", "files?path=a&mode=0999", "x", api.CodeInvalid, "mode"},
		{"PUT", "files?path=a&mode=4755", "x", api.CodeInvalid, "mode"},
		{"PUT", "files?path=a&overwrite=maybe", "x", api.CodeInvalid, "overwrite"},
		{"PUT", "files?path=a&force=true", "x", api.CodeInvalid, "force"},
		{"GET", "dir?limit=-1", "", api.CodeInvalid, "limit"},
		{"GET", "dir?cursor=***", "", api.CodeInvalid, "cursor"},
		{"GET", "search?limit=1001", "", api.CodeInvalid, "limit"},
		{"GET", "search?pattern=(", "", api.CodeInvalid, "pattern"},
		{"GET", "search?pattern=" + long, "", api.CodeTooLarge, "pattern"},
		{"GET", "search?glob=[a", "", api.CodeInvalid, "glob"},
		{"POST", "mkdir", `{"path": `, api.CodeInvalid, "JSON"},
		{"POST", "mkdir", `{"path": 1}`, api.CodeInvalid, "path"},
		{"POST", "mkdir", `{"path": "a", "parents": true}`, api.CodeInvalid, "parents"},
		{"POST", "move", `{"from": "a", "to": ""}`, api.CodeInvalid, "to"},
		{"POST", "move", `{"from": "\u0000", "to": "b"}`, api.CodeInvalid, "from"},
	} {
		expectProblem(t, s.request(bad.method, fileRoute(id, bad.route), bad.body), bad.code, bad.field)
	}
	if sb := value(s.Sandbox(t.Context(), id))(t); sb.State != api.StateOff || sb.Step != 0 {
		t.Errorf("the sandbox is %s at step %d", sb.State, sb.Step)
	}
}

func TestFoldersAreMadeListedAndRemoved(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	id, ctx := s.create(), t.Context()
	s.expect(id, "rm -r *", "")
	if r := s.request("GET", fileRoute(id, "dir"), ""); !strings.Contains(string(r.Body), `"items":[]`) {
		t.Errorf("an empty workspace is listed as %s", r.Body)
	}
	if made := value(s.Mkdir(ctx, id, "a b/ü"))(t); made.Path != "/workspace/a b/ü" || made.Type != api.TypeDir {
		t.Errorf("made %+v", made)
	}
	s.expect(id, `ln -s "a b/ü" link; cd link; seq 2500 | xargs touch`, "")
	link, target := value(s.Lstat(ctx, id, "link"))(t), value(s.Stat(ctx, id, "link"))(t)
	if link.Target != "a b/ü" || target.Type != api.TypeDir {
		t.Errorf("the link is %+v, and its target %+v", link, target)
	}
	entries := value(client.Collect(s.ReadDir(ctx, id, "link")))(t)
	if len(entries) != 2500 || !slices.IsSortedFunc(entries, func(a, b api.FileInfo) int { return strings.Compare(a.Name, b.Name) }) {
		t.Errorf("got %d entries, want 2500 in order", len(entries))
	}

	expectProblem(t, s.request("DELETE", fileRoute(id, "files?path=a+b"), ""), api.CodeConflict, "recursive")
	for _, path := range []string{"/", "/workspace", ".", "/home", "/home/user/", "/tmp", "/usr"} {
		expectProblem(t, s.request("DELETE", fileRoute(id, "files?recursive=true&path="+path), ""), api.CodeForbidden, "")
	}
	if r := s.request("DELETE", fileRoute(id, "files?recursive=true&path=a+b"), ""); r.Status != http.StatusNoContent {
		t.Errorf("got %d %s", r.Status, r.Body)
	}
	s.expect(id, "ls -A", "link")
}

func TestAFolderMovesBetweenTheSandboxsMounts(t *testing.T) {
	t.Parallel()
	forEachIdentity(t, func(t *testing.T, who identity) {
		s := newServer(t, options{identity: who})
		id, from := s.create(), "/workspace/dir"
		s.expect(id, "rm -r *; mkdir -p dir/sub; echo x >dir/sub/file; chmod 500 dir/sub", "")
		for _, to := range []string{"/home/user/dir", "/tmp/a/dir", "/workspace/back"} {
			value(s.Move(t.Context(), id, api.MoveRequest{From: from, To: to}))(t)
			s.expect(id, "test ! -e "+from+" && cd "+to+" && stat -c %u:%a sub && cat sub/file", "1000:500\nx")
			from = to
		}
		expectProblem(t, s.request("POST", fileRoute(id, "move"), `{"from": "/usr/bin/env", "to": "env"}`), api.CodeForbidden, "/usr/bin/env")
		s.expect(id, "ls -A", "back")
	})
}

func TestRemovingAFolderSparesWhatIsMountedInIt(t *testing.T) {
	needs(t, canMountHost)
	t.Parallel()
	s := newServer(t)
	project := s.identity.tempDir(t)
	must(t, os.WriteFile(filepath.Join(project, "file"), nil, 0o644))
	id := s.create(api.SandboxSettings{Mounts: []api.Mount{{Path: "/workspace/a/project", HostPath: project}}})
	expectProblem(t, s.request("DELETE", fileRoute(id, "files?path=a&recursive=true"), ""), api.CodeForbidden, "mount point")
	expectProblem(t, s.request("POST", fileRoute(id, "move"), `{"from": "a", "to": "/tmp/a"}`), api.CodeForbidden, "mount point")
	s.expect(id, "ls -A /tmp a/project", "/tmp:\n\na/project:\nfile")
}

func TestSearchTakesPatternsAndGlobs(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	id := s.create()
	s.expect(id, `mkdir -p src/x; printf 'a.c\nabc\nA.C\n' | tee src/x/one.go two.txt >/dev/null`, "")
	one, two := "/workspace/src/x/one.go", "/workspace/two.txt"
	for opts, want := range map[client.SearchOptions][]api.Match{
		{Pattern: "a.c", Glob: "*.txt"}:                                        {{Path: two, Line: 1, Text: "a.c"}, {Path: two, Line: 2, Text: "abc"}},
		{Pattern: "a.c", Literal: true, IgnoreCase: true, Glob: "src/**/*.go"}: {{Path: one, Line: 1, Text: "a.c"}, {Path: one, Line: 3, Text: "A.C"}},
		{Glob: "*.{go,txt}"}:                                                   {{Path: one}, {Path: two}},
	} {
		if got := value(s.Search(t.Context(), id, "", opts))(t); !slices.Equal(got.Items, want) || got.Truncated {
			t.Errorf("%+v: got %+v, want %+v", opts, got, want)
		}
	}
	if got := value(s.Search(t.Context(), id, "", client.SearchOptions{Pattern: ".", Limit: 2}))(t); len(got.Items) != 2 || !got.Truncated {
		t.Errorf("with a limit of 2: got %+v", got)
	}
}

func TestAWatchReportsChangesUntilItsInstanceEnds(t *testing.T) {
	t.Parallel()
	forEachIdentity(t, func(t *testing.T, who identity) {
		s := newServer(t, options{identity: who})
		id := s.create()
		w := value(s.Watch(t.Context(), id, "", client.WatchOptions{Recursive: true}))(t)
		defer w.Close()
		next := func(kind api.ChangeType, path string) {
			t.Helper()
			if got, want := value(w.Next())(t), (api.FileChange{Type: kind, Path: path}); got != want {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
		s.expect(id, "mkdir new", "")
		next(api.ChangeCreate, "/workspace/new")
		s.expect(id, ": >marker", "") // the new folder is watched by the time this is reported
		next(api.ChangeCreate, "/workspace/marker")
		must(t, s.WriteFile(t.Context(), id, "new/file", []byte("x")))
		next(api.ChangeCreate, "/workspace/new/file")

		value(s.Stop(t.Context(), id, api.StopRequest{}))(t)
		if change, err := w.Next(); api.CodeOf(err) != api.CodeUnavailable {
			t.Errorf("after a stop: got %+v and %v", change, err)
		}
	})
}

func TestAWatchThatItsCallerLeftFreesItsPlace(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	id := s.create()
	var last *client.Watcher
	for range api.MaxWatches {
		w := value(s.Watch(t.Context(), id, "", client.WatchOptions{}))(t)
		defer w.Close()
		last = w
	}
	expectProblem(t, s.request("GET", fileRoute(id, "watch"), ""), api.CodeExhausted, "watches")
	last.Close()
	testenv.Eventually(t, "another watch is accepted", func() bool {
		resp := s.open("GET", fileRoute(id, "watch"), "")
		resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	})
}
