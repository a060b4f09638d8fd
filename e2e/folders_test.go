package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
)

var _ = addAccess(map[string]accessRow{
	"listMounts":   {refuses: forOwners},
	"addMount":     {refuses: forOwners | subagents, body: `{"path":"/shared","folder":"notes"}`},
	"removeMount":  {refuses: forOwners | subagents, query: "path=/shared"},
	"createFolder": {refuses: forUsers | subagents, body: `{"name":"new"}`},
	"listFolders":  {refuses: forUsers},
	"getFolder":    {refuses: forOwners},
	"deleteFolder": {refuses: forOwners | subagents},
}, func(owner *server, ids map[string]string) {
	if ids["folders"] = cannotExist; declares(owner.t, canMountHost) {
		ids["folders"] = owner.folder(api.FolderRequest{Name: "notes"}).Name
	}
})

func (s *server) folder(req api.FolderRequest) *api.Folder {
	s.t.Helper()
	return value(s.CreateFolder(s.t.Context(), req))(s.t)
}

func (s *server) mount(sandbox string, m api.Mount) {
	s.t.Helper()
	value(s.Mount(s.t.Context(), sandbox, m))(s.t)
}

func (s *server) expectMountRefused(sandbox string, m api.Mount, code api.Code, cause string) {
	s.t.Helper()
	expectProblem(s.t, s.request("POST", "/v1/sandboxes/"+sandbox+"/mounts", asJSON(s.t, m)), code, cause)
}

func TestAFolderIsSharedBetweenRunningSandboxes(t *testing.T) {
	needs(t, canMountHost)
	forEachVolumeKind(t, "", func(t *testing.T, s *server) {
		request := api.FolderRequest{Name: "team", SizeMB: 8}
		folder, err := s.CreateFolder(t.Context(), request)
		if api.CodeOf(err) == api.CodeUnsupported {
			folder, err = s.CreateFolder(t.Context(), api.FolderRequest{Name: "team"})
		}
		must(t, err)
		settings := mounting(api.Mount{Path: "/shared", Folder: "team"})
		settings.Hooks.Destroy = "echo bye >/shared/f"
		first, second := s.create(settings), s.create()
		s.expect(first, "echo one >/shared/f", "")
		s.act(second, "pause", api.StatePaused)
		s.mount(second, api.Mount{Path: "/workspace/a b/team", Folder: "team"})
		s.mount(second, api.Mount{Path: "/fixed", Folder: "team", ReadOnly: true})
		s.expect(second, "echo two >>'a b/team/f'; stat -c %u 'a b'; cat /fixed/f", "1000\none\ntwo")
		s.expectFails(second, "rm /fixed/f", "Read-only")
		if folder.SizeMB != 0 {
			s.expectFails(first, "head -c 20000000 /dev/urandom >/shared/large; s=$?; rm /shared/large; exit $s", "quota")
		}

		// A mount that the sandbox has moved is still the one that goes.
		s.expect(second, "mv 'a b' 'c d'; mkdir -p 'a b/team'; ls 'c d/team'", "f")
		must(t, s.Unmount(t.Context(), second, "/workspace/a b/team"))
		s.expect(second, "ls 'c d/team'", "")
		s.kill()
		s.start()
		s.act(first, "stop", api.StateOff)
		s.garbage(false)
		s.expect(first, "cat /shared/f", "one\ntwo")
		s.expect(second, "grep -c ' /fixed ' /proc/mounts", "1")

		expectProblem(t, s.request("DELETE", "/v1/folders/team", ""), api.CodeConflict, second)
		s.act(first, "stop", api.StateOff)
		must(t, s.Delete(t.Context(), first))
		s.expect(second, "cat /fixed/f", "bye")
		must(t, s.Unmount(t.Context(), second, "/fixed"))
		must(t, s.DeleteFolder(t.Context(), "team"))
		if s.hasVolume("folder-" + folder.ID) {
			t.Errorf("the deleted folder's files remain")
		}
		s.folder(api.FolderRequest{Name: "team"})
		s.mount(second, api.Mount{Path: "/workspace", Folder: "team"})
		s.expect(second, "ls -A", "")
		must(t, s.Unmount(t.Context(), second, "/workspace"))
		s.expect(second, "ls -d 'c d'", "c d")
	})
}

func TestAFolderOfTheHostIsNamedByAnOperatorAndFollowsNoLink(t *testing.T) {
	needs(t, canMountHost)
	forEachVolumeKind(t, "", func(t *testing.T, s *server) {
		member, host, private := s.member("member"), s.identity.tempDir(t), s.identity.tempDir(t)
		must(t, os.MkdirAll(filepath.Join(host, "inner"), 0o755))
		must(t, os.MkdirAll(filepath.Join(host, ".git"), 0o755))
		s.identity.own(t, host)
		expectProblem(t, member.request("POST", "/v1/folders", asJSON(t, api.FolderRequest{Name: "x", HostPath: host})), api.CodeForbidden, "operator")
		expectProblem(t, s.request("POST", "/v1/folders", asJSON(t, api.FolderRequest{Name: "x", HostPath: s.Data})), api.CodeInvalid, "data folder")
		s.folder(api.FolderRequest{Name: "outer", HostPath: host, Access: api.FolderWrite})
		s.folder(api.FolderRequest{Name: "inner", HostPath: host + "/inner", Access: api.FolderWrite})
		if shown := value(member.Folder(t.Context(), "outer"))(t); shown.HostPath != "" {
			t.Errorf("a member was shown %s", shown.HostPath)
		}

		sb := member.create()
		member.expectMountRefused(sb, api.Mount{Path: "/x", HostPath: host}, api.CodeForbidden, "operator")
		member.mount(sb, api.Mount{Path: "/outer", Folder: "outer"})
		member.expectFails(sb, "touch /outer/.git/hooks/pre-commit", "Read-only")
		member.expect(sb, "echo out >/outer/f; rmdir /outer/inner; ln -s "+private+" /outer/inner; ln -s /tmp link; touch file", "")
		member.expectMountRefused(sb, api.Mount{Path: "/inner", Folder: "inner"}, api.CodeConflict, "symbolic link")
		member.expectMountRefused(sb, api.Mount{Path: "/workspace/link", Folder: "outer"}, api.CodeConflict, "symbolic link")
		member.expectMountRefused(sb, api.Mount{Path: "/workspace/file", Folder: "outer"}, api.CodeConflict, "isn't a folder")
		must(t, member.Delete(t.Context(), sb))
		must(t, s.DeleteFolder(t.Context(), "outer"))

		// What the guest mounted as it started can be unmounted too.
		own := s.create(mounting(api.Mount{Path: "/project", HostPath: host}, api.Mount{Path: "/workspace/a/b", HostPath: host}))
		s.expect(own, "mv a moved", "")
		must(t, s.Unmount(t.Context(), own, "/workspace/a/b"))
		s.expect(own, "ls -A moved/b", "")
		s.mount(own, api.Mount{Path: "/project/sub", HostPath: private})
		expectProblem(t, s.request("DELETE", "/v1/sandboxes/"+own+"/mounts?path=/project", ""), api.CodeConflict, "/project/sub")
		must(t, s.Unmount(t.Context(), own, "/project/sub"))
		s.expect(own, "cat /project/f", "out")
		must(t, s.Unmount(t.Context(), own, "/project"))
		s.expect(own, "ls -A /project", "")
	})
}

func TestWhoMayMountAFolderAndWhere(t *testing.T) {
	needs(t, canMountHost)
	t.Parallel()
	s := newServer(t)
	owner, other := s.member("owner"), s.member("other")
	owner.folder(api.FolderRequest{Name: "mine"})
	owner.folder(api.FolderRequest{Name: "docs", Access: api.FolderRead})
	sb := other.create()
	other.expectMountRefused(sb, api.Mount{Path: "/m", Folder: "mine", ReadOnly: true}, api.CodeNotFound, "mine")
	other.expectMountRefused(sb, api.Mount{Path: "/m", Folder: "docs"}, api.CodeForbidden, "read_only")
	expectProblem(t, other.request("POST", "/v1/sandboxes", asJSON(t, mounting(api.Mount{Path: "/m", Folder: "docs"}))), api.CodeForbidden, "read_only")
	expectProblem(t, other.request("DELETE", "/v1/folders/docs", ""), api.CodeForbidden, "admin")
	expectProblem(t, other.request("POST", "/v1/folders", `{"name":"docs"}`), api.CodeExists, "docs")
	s.workspace("elsewhere").folder(api.FolderRequest{Name: "docs"})
	if theirs, all := value(client.Collect(other.Folders(t.Context())))(t), value(client.Collect(s.Folders(t.Context())))(t); len(theirs) != 1 || len(all) != 2 {
		t.Errorf("a member sees %+v, and an admin %+v", theirs, all)
	}

	other.mount(sb, api.Mount{Path: "/a/b", Folder: "docs", ReadOnly: true})
	for body, want := range map[string]struct {
		code  api.Code
		cause string
	}{
		`{"path":"/a/b/","folder":"docs","read_only":true}`:            {api.CodeExists, "already"},
		`{"path":"/a","folder":"docs","read_only":true}`:               {api.CodeConflict, "cover"},
		`{"path":"/a/b/c","folder":"docs","read_only":true}`:           {api.CodeConflict, "read-only"},
		`{"path":"/workspace/../proc/1","folder":"docs"}`:              {api.CodeInvalid, "/proc"},
		`{"path":"/","folder":"docs"}`:                                 {api.CodeInvalid, "overlaps"},
		`{"path":"x","folder":"docs"}`:                                 {api.CodeInvalid, "absolute"},
		`{"path":"/x"}`:                                                {api.CodeInvalid, "exactly one"},
		`{"path":"/x","folder":"docs","bucket":{HERE,"name":"b"}}`:     {api.CodeInvalid, "exactly one"},
		`{"path":"/x","bucket":{HERE,"name":"--config=x"}}`:            {api.CodeInvalid, "bucket.name"},
		`{"path":"/x","bucket":{HERE,"name":"b","prefix":"a/../.."}}`:  {api.CodeInvalid, "bucket.prefix"},
		`{"path":"/x","bucket":{HERE,"name":"b","region":"x/"}}`:       {api.CodeInvalid, "bucket.region"},
		`{"path":"/x","bucket":{"name":"b","endpoint":"ftp://"}}`:      {api.CodeInvalid, "bucket.endpoint"},
		`{"path":"/x","bucket":{HERE,"name":"b","access_key_id":"a"}}`: {api.CodeInvalid, "go together"},
		`{"path":"/x","bucket":{HERE,"name":"b","sealed":"x"}}`:        {api.CodeInvalid, "sealed"},
	} {
		body = strings.Replace(body, "HERE", `"endpoint":"`+s.URL+`"`, 1)
		expectProblem(t, other.request("POST", "/v1/sandboxes/"+sb+"/mounts", body), want.code, want.cause)
	}
	expectProblem(t, other.request("DELETE", "/v1/sandboxes/"+sb+"/mounts?path=/workspace", ""), api.CodeNotFound, "no mount")
	for _, name := range []string{"", "..", "a/b", "-x"} {
		expectProblem(t, other.request("POST", "/v1/folders", asJSON(t, api.FolderRequest{Name: name})), api.CodeInvalid, "name")
	}

	other.act(sb, "stop", api.StateOff)
	if m := decode[api.MountStatus](t, other.request("POST", "/v1/sandboxes/"+sb+"/mounts", `{"path":"/z","folder":"docs","read_only":true}`), http.StatusCreated); m.State != api.MountWaiting {
		t.Errorf("in a sandbox that is off, a new mount is %s", m.State)
	}
	other.expect(sb, `grep -cE ' (/z|/a/b) ' /proc/mounts`, "2")
	if mounts := other.mounts(sb); len(mounts) != 2 || mounts[1].State != api.MountActive {
		t.Errorf("the mounts are %+v", mounts)
	}
}

func TestAFolderIsMountedWhereAnImageKeepsItsApplication(t *testing.T) {
	needs(t, canMountHost)
	t.Parallel()
	s := newServer(t)
	s.load(noteImage(t, ""), "base")
	value(s.CreateFolder(t.Context(), api.FolderRequest{Name: "app"}))(t)
	sb := s.create(api.SandboxSettings{Image: "base", Mounts: []api.Mount{{Path: "/usr/src/app", Folder: "app"}}})
	value(s.Mount(t.Context(), sb, api.Mount{Path: "/usr/local/app", Folder: "app"}))(t)
	s.expect(sb, "echo shared >/usr/src/app/f; cat /usr/local/app/f", "shared")
	s.expectMountRefused(sb, api.Mount{Path: "/usr/src/../bin", Folder: "app"}, api.CodeInvalid, "overlaps")
}

func TestTheCommandLineMountsAndUnmounts(t *testing.T) {
	needs(t, canMountHost)
	d := newDesk(t)
	d.prints("team\n", "folder", "create", "team", "--access", "write")
	d.ok("run", "--mount", "team:/shared", "--", "sh", "-c", "echo hello >/shared/f")
	d.ok("create", "--name", "box")
	d.prints("/team mounted\n", "mount", "add", "box", "team", "/team", "--read-only")
	d.prints("hello\n", "exec", "box", "--", "cat", "/team/f")
	if list := strings.Fields(d.ok("mount", "ls", "box")); strings.Join(list[6:10], " ") != "/team team ro mounted" {
		t.Errorf("the list is %q", list)
	}
	d.refuses("among the mounts", "folder", "rm", "team")
	d.ok("mount", "rm", "box", "/team")
	d.ok("folder", "rm", "team")
	d.refuses("SOURCE:/PATH", "run", "--mount", "team", "--", "true")
}
