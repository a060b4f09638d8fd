package repo_test

import (
	"context"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/repo"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

var must = testenv.Must

func value[T any](v T, err error) func(testing.TB) T { return testenv.Value(v, err) }

func refused(t *testing.T, err error, code api.Code, cause string) {
	t.Helper()
	if api.CodeOf(err) != code || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got %v, want %s about %q", err, code, cause)
	}
}

// folder is where a test runs the real git.
type folder struct {
	t    *testing.T
	path string
}

func (f folder) run(script string) (string, error) {
	cmd := exec.Command("sh", "-ec", `save() { echo "$1" >"$1"; git add .; git commit -qm "$1"; }`+"\n"+script)
	cmd.Dir = f.path
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Dir(f.path), "GIT_CONFIG_NOSYSTEM=1", "GIT_TEMPLATE_DIR=",
		"GIT_CONFIG_PARAMETERS='user.name=A' 'user.email=a@example.com' 'maintenance.auto=false' 'safe.directory=*'"}
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (f folder) sh(script string) string {
	f.t.Helper()
	out, err := f.run(script)
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (f folder) prints(want, script string) {
	f.t.Helper()
	if got := f.sh(script); got != want {
		f.t.Fatalf("%s printed %q, want %q", script, got, want)
	}
}

func (f folder) fails(cause, script string) {
	f.t.Helper()
	if out, err := f.run(script); err == nil || !strings.Contains(out, cause) {
		f.t.Fatalf("%s gave %v and %q, want a failure about %q", script, err, out, cause)
	}
}

// world is the service, with one local repository whose main has a commit.
type world struct {
	*repo.Service
	t        *testing.T
	db       *store.DB
	blobs    blob.Folder
	dir      string
	operator auth.Actor
	upstream folder
	repo     api.Repo
}

const oneCommit = "git init -qb main; save first"

func newWorld(t *testing.T, setUp string) *world {
	t.Helper()
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git isn't installed")
	}
	w := &world{t: t, db: storetest.SQLite(t), blobs: blob.Folder(t.TempDir()), upstream: folder{t, t.TempDir()}}
	w.operator = auth.Actor{User: storetest.AddUser(t, w.db), Operator: true}
	w.start(w.blobs)
	w.upstream.sh(setUp)
	var err error
	w.repo, _, err = w.Register(w.asOperator(), ident.New(), api.RepoRequest{Name: "app", URL: w.upstream.path})
	must(t, err)
	return w
}

func (w *world) start(blobs blob.Store) {
	w.dir = filepath.Join(w.t.TempDir(), `odd: "name"`)
	w.Service = repo.New(repo.Options{DB: w.db, Log: slog.New(slog.NewTextHandler(w.t.Output(), nil)), Blobs: blobs, Dir: w.dir,
		BranchPrefix: "sandlot/", Timeout: time.Minute, MaxPack: 1 << 20, MaxBranch: 1 << 20, MaxFetch: 1 << 20})
	w.t.Cleanup(w.Close)
}

// replica returns the same world as another server sees it, whose data folder is empty.
func (w *world) replica(blobs blob.Store) *world {
	other := *w
	other.start(blobs)
	return &other
}

func (w *world) asOperator() context.Context { return auth.With(w.t.Context(), w.operator) }

// box is a sandbox's record, a port that stands for its tunnel, and a folder for its checkout.
type box struct {
	folder
	record store.Sandbox
	url    string
}

func (w *world) newBox() *box {
	return w.boxFor(storetest.AddSandbox(w.t, w.db, w.operator.User, api.SandboxSettings{}))
}

func (w *world) boxFor(record store.Sandbox) *box {
	b := &box{folder: folder{w.t, w.t.TempDir()}, record: record}
	listener := value(net.Listen("tcp", "127.0.0.1:0"))(w.t)
	w.t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				w.Serve(w.t.Context(), b.record.ID, conn)
			}()
		}
	}()
	b.url = "http://" + listener.Addr().String() + "/app.git"
	return b
}

func (w *world) claim(b *box, branch string) error {
	return w.db.Write(w.t.Context(), func(tx *store.Tx) error { return w.Claim(w.t.Context(), tx, w.repo, branch, b.record) })
}

func (w *world) release(b *box, branch string) {
	must(w.t, w.db.Write(w.t.Context(), func(tx *store.Tx) error { return w.Release(w.t.Context(), tx, w.repo.ID, branch, b.record.ID) }))
}

// checkOut returns a new sandbox with a clone on a branch of its own.
func (w *world) checkOut(branch string) *box {
	w.t.Helper()
	b := w.newBox()
	must(w.t, w.claim(b, branch))
	b.sh("git clone -q " + b.url + " .; git checkout -qB " + branch)
	return b
}

func (w *world) branch(name string) store.Branch {
	w.t.Helper()
	return value(w.db.Branch(w.t.Context(), w.repo.ID, name))(w.t)
}

func (w *world) glob(pattern ...string) []string {
	root := os.DirFS(w.dir)
	return value(fs.Glob(root, filepath.Join(pattern...)))(w.t)
}
