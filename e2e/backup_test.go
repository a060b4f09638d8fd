package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/blob/s3/s3test"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/kube"
	"github.com/sandlot/sandlot/internal/store/storetest"
)

// adminDesk is a desk at which no sandbox is made, for commands that name their own data folder.
func adminDesk(t *testing.T) desk {
	data := value(datadir.Open(filepath.Join(t.TempDir(), "data")))(t)
	d := desk{t: t, program: binary, work: t.TempDir(), data: data}
	d.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SANDLOT_") })
	return d.with("SANDLOT_DATA=" + data.Path())
}

// admin returns a command line that works on a server's data folder, with its settings.
func (s *server) admin(args ...string) []string { return append(args, s.args[1:5]...) }

// unborn returns a server that has never run, which s's token will work on.
func (s *server) unborn(settings string) *server {
	dir := s.identity.tempDir(s.t)
	next := &server{t: s.t, URL: s.URL[:strings.LastIndex(s.URL, ":")] + ":0", Token: s.Token,
		Data: filepath.Join(dir, "data"), log: filepath.Join(dir, "log")}
	next.args = []string{"serve", "--data", next.Data, "--config", filepath.Join(dir, "settings.toml")}
	must(s.t, os.WriteFile(next.args[4], []byte(withDriver(s.t, settings)), 0o644))
	return next
}

func (s *server) startRestored() {
	s.t.Cleanup(s.cleanUp)
	s.start()
	s.Client = value(client.New(client.Config{URL: s.URL, Token: s.Token}))(s.t)
}

// belongings is one of each thing that an installation keeps.
type belongings struct {
	sandbox, cd, head    string
	checkpoint, imaged   string
	finished, unfinished *api.Command
}

func (s *server) acquire(h *gitHost) (b belongings) {
	t := s.t
	h.create("app", map[string]string{"README": "first"})
	s.register(h, "app")
	var settings api.SandboxSettings
	if declares(t, canMountHost) {
		value(s.CreateFolder(t.Context(), api.FolderRequest{Name: "team"}))(t)
		settings.Mounts = []api.Mount{{Path: "/mnt/team", Folder: "team"}}
	}
	b.sandbox, b.cd = s.onBranch("work", settings)
	b.head = strings.TrimSpace(s.sh(b.sandbox, b.cd+"git commit -q --allow-empty -m unpushed; git push -q origin HEAD:refs/sandlot/heads/work; git rev-parse HEAD").Stdout)
	s.expect(b.sandbox, "echo before >/workspace/note; ! test -d /mnt/team || echo shared >/mnt/team/note", "")
	b.checkpoint = s.checkpoint(b.sandbox, "kept").ID
	s.expect(b.sandbox, "echo after >/workspace/note; echo home >~/note", "")
	b.finished = s.wait(s.task(b.sandbox, "seq 100000").ID)
	b.unfinished = s.background(b.sandbox, api.CommandRequest{Command: "echo begun; until test -e go; do sleep .1; done; echo ended"}, "begun")
	value(s.PublishArtifact(t.Context(), api.ArtifactRequest{Name: "report"}, strings.NewReader("findings")))(t)
	if declares(t, canTakeImages) {
		b.imaged = s.load(noteImage(t, "loaded"), "notes:1").Name
	}
	return b
}

func (s *server) expectBelongings(b belongings) {
	t := s.t
	t.Helper()
	if s.output(b.finished.ID, api.Stdout) != numberedLines(1, 100000) || s.resultOf(b.finished).Status != api.StatusSucceeded || s.artifactText("report") != "findings" {
		t.Error("a log, a result or an artifact isn't as it was")
	}
	s.expect(b.sandbox, "cat /workspace/note ~/note", "after\nhome")
	if declares(t, canMountHost) {
		s.expect(b.sandbox, "cat /mnt/team/note", "shared")
	}
	s.expect(b.sandbox, b.cd+"git clone -q --mirror $(git remote get-url origin) /tmp/copy; git -C /tmp/copy log --format=%H -1 refs/sandlot/heads/work", b.head)
	value(s.RefreshRepo(t.Context(), "app"))(t) // which takes the secret
	s.expect(s.create(api.SandboxSettings{FromCheckpoint: b.checkpoint}), "cat /workspace/note", "before")
	if b.imaged != "" {
		s.expect(s.create(api.SandboxSettings{Image: b.imaged}), "cat /note", "loaded")
	}
}

func TestABackupOfARunningServerRestoresIntoEitherKindOfStore(t *testing.T) {
	if tested.name == kube.Name {
		t.Skip("beside the original, a restored installation needs a namespace of its own, and the suite has one")
	}
	t.Parallel()
	h, d, bucket, database := newGitHost(t), adminDesk(t), s3test.Start(t), storetest.PostgresURL(t)
	original := newServer(t, options{settings: h.settings()})
	b := original.acquire(h)

	// What is deleted while the backup waits for its reader is in it all the same.
	value(original.PublishArtifact(t.Context(), api.ArtifactRequest{Name: "bulk"}, io.LimitReader(rand.Reader, 6<<20)))(t)
	stream, sink := io.Pipe()
	backup := d.command(original.admin("backup", "create", "-")...)
	backup.Stdout = sink
	backup.start()
	file := value(os.Create(filepath.Join(d.work, "first")))(t)
	value(io.CopyN(file, stream, 1))(t)
	must(t, errors.Join(original.DeleteCheckpoint(t.Context(), b.checkpoint), original.DeleteArtifact(t.Context(), "report")))
	copied := make(chan error)
	go func() { _, err := io.Copy(file, stream); copied <- errors.Join(err, file.Close()) }()
	backup.exits(0)
	must(t, errors.Join(sink.Close(), <-copied))

	shared := original.unborn(fmt.Sprintf("database = %q\n", database) + h.settings() + blobsIn(bucket, "restored") + "[volumes]\nkind = 'folders'")
	whole := value(os.ReadFile(file.Name()))(t)
	d.write("cut", string(whole[:len(whole)-100]))
	d.refuses("damaged", "backup", "verify", "cut")
	d.refuses("damaged", shared.admin("backup", "restore", "cut")...) // which leaves nothing in the way
	d.ok(shared.admin("backup", "restore", "first")...)
	d.refuses("overwrites nothing", shared.admin("backup", "restore", "first")...)
	d.refuses("already holds an installation", original.unborn("").admin("backup", "restore", "first", "--database", database)...)
	shared.startRestored()
	if r := shared.resultOf(b.unfinished); r.Status != api.StatusLost {
		t.Errorf("the task that was running gave %+v", r)
	}
	shared.expectBelongings(b)
	original.expect(b.sandbox, "touch go", "") // the original has come to no harm
	if r := original.resultOf(b.unfinished); r.Status != api.StatusSucceeded {
		t.Errorf("on the original it gave %+v", r)
	}

	// And back, with no server running, and the key kept apart.
	shared.stop()
	d.ok(shared.admin("backup", "create", "--no-key", "second")...)
	d.refuses("overwrites nothing", shared.admin("backup", "create", "second")...)
	single := original.unborn(h.settings())
	d.refuses("without its key", single.admin("backup", "restore", "second")...)
	must(t, os.WriteFile(filepath.Join(single.Data, "secrets.key"), []byte(strings.Repeat("wrong", 8)), 0o600))
	d.refuses("isn't the one", single.admin("backup", "restore", "second")...)
	must(t, os.WriteFile(filepath.Join(single.Data, "secrets.key"), value(os.ReadFile(filepath.Join(original.Data, "secrets.key")))(t), 0o600))
	d.ok(single.admin("backup", "restore", "second")...)
	single.startRestored()
	single.expectBelongings(b)
}

func TestOnlyAnOperatorAtTheDataFolderTakesABackup(t *testing.T) {
	t.Parallel()
	s, d := newServer(t), adminDesk(t)
	if r := s.request("POST", "/backup", ""); r.Status < 400 {
		t.Errorf("over the network it gave %d", r.Status)
	}
	d.with("SANDLOT_TOKEN="+s.member("ada").Token).refuses("only an operator", s.admin("backup", "create", "file")...)
	d.refuses("no installation", "backup", "create", "file")
	if left := namesIn(d.work); len(left) > 0 {
		t.Errorf("refusals left %v", left)
	}
}

func TestABackupNamesTheVolumesOfAnotherDriver(t *testing.T) {
	t.Parallel()
	if onNative() {
		t.Skip("the process driver sees the native one's volumes; set SANDLOT_TEST_DRIVER")
	}
	s, d := newServer(t), adminDesk(t)
	sb := s.create()
	value(s.StopWorkspace(t.Context()))(t)
	s.stop()
	if said := d.command(s.admin("backup", "create", "--driver", "process", "lacking")...).start().exits(125).stderr.String(); !strings.Contains(said, "volumes/"+sb) {
		t.Errorf("it said %q", said)
	}
	d.ok(s.admin("backup", "create", "whole")...)
	s.start()
}

func TestMigratingToPostgresAndS3EndsNoTask(t *testing.T) {
	t.Parallel()
	h, d, bucket, database := newGitHost(t), adminDesk(t), s3test.Start(t), storetest.PostgresURL(t)
	s := newServer(t, options{settings: h.settings()})
	b := s.acquire(h)
	settings := fmt.Sprintf("database = %q\n", database) + h.settings() + blobsIn(bucket, "") + "[volumes]\nkind = 'folders'"
	d.write("new.toml", withDriver(t, settings))
	migrate := s.admin("migrate", "--to", "new.toml")
	d.refuses("stop it first", migrate...)
	s.stop()
	d.refuses("sandlot migrate", "serve", "--data", s.Data, "--config", s.unborn(blobsIn(bucket, "other")).args[4], "--listen", "127.0.0.1:0")

	bucket.Fault.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		refused := strings.Contains(r.URL.Path, "/logs/")
		if refused {
			w.WriteHeader(http.StatusForbidden)
		}
		return refused
	}))
	d.refuses("copying blobs", migrate...)
	bucket.Fault.Store(nil)
	d.ok(migrate...)
	d.refuses("migrated away from SQLite", s.admin("serve", "--listen", "127.0.0.1:0")...)

	for _, gone := range []string{"sandlot.db", "blobs", "repos"} {
		must(t, os.RemoveAll(filepath.Join(s.Data, gone)))
	}
	s.args[4] = filepath.Join(d.work, "new.toml")
	s.start()
	s.expect(b.sandbox, "touch go", "")
	if r := s.resultOf(b.unfinished); r.Status != api.StatusSucceeded || s.output(b.unfinished.ID, api.Stdout) != "begun\nended\n" {
		t.Errorf("the task that ran throughout gave %+v", r)
	}
	s.expectBelongings(b)
}
