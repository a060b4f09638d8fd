package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/repo/git"
)

// View is a repository that lasts for one operation. It has upstream's objects and those of some
// branches. What it receives is its own, and ends with it unless it is kept.
type View struct {
	Refs git.Refs // upstream's

	mirror   *Mirror
	dir      string
	branches []string
	versions map[string]string // of their parts, at the last Refresh
	git      git.Runner
}

// View returns a view, which must be closed, with the branches that have the given ids.
// Their records are read first, so that it has all that those name.
func (m *Mirror) View(ctx context.Context, branches ...string) (*View, error) {
	if err := m.pullBranches(ctx, branches); err != nil {
		return nil, err
	}
	return m.view(m.Refs(), branches)
}

func (m *Mirror) view(refs git.Refs, branches []string) (*View, error) {
	if err := os.MkdirAll(m.scratch, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(m.scratch, "view")
	if err != nil {
		return nil, err
	}
	v := &View{Refs: refs, mirror: m, dir: dir, branches: branches, git: git.Runner{Env: []string{"GIT_DIR=" + dir}}}
	head := "ref: " + git.Heads + cmp.Or(refs.Default, "main")
	if refs.Default == "" {
		head = cmp.Or(refs.IDs["HEAD"], head)
	}
	config := "[core]\nbare = true\n"
	if refs.SHA256 {
		config += "repositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
	}
	err = cmp.Or(os.MkdirAll(filepath.Join(dir, "objects", "info"), 0o700), os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		v.put("HEAD", head), v.put("config", config), v.borrow())
	if len(refs.Shallow) > 0 {
		err = cmp.Or(err, v.put("shallow", refs.Shallow...))
	}
	if err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// borrow gives the view those of its folders of objects that exist by now.
func (v *View) borrow() error {
	folders := []string{v.mirror.vault.Folder(v.mirror.upstream())}
	for _, id := range v.branches {
		folders = append(folders, v.mirror.vault.Folder(v.mirror.branch(id)))
	}
	var lines []string
	for _, folder := range folders {
		if _, err := os.Stat(folder); err == nil {
			relative, _ := filepath.Rel(filepath.Join(v.dir, "objects"), folder) // which has no odd character
			lines = append(lines, relative)
		}
	}
	return v.put("objects/info/alternates", lines...)
}

func (v *View) put(name string, lines ...string) error {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line + "\n")
	}
	return os.WriteFile(filepath.Join(v.dir, name), []byte(text.String()), 0o600)
}

// Close removes the view.
func (v *View) Close() { _ = os.RemoveAll(v.dir) }

// Show gives the view refs: upstream's, and some more.
func (v *View) Show(more map[string]string) error {
	var lines []string
	for name, id := range v.With(more) {
		lines = append(lines, id+" "+name)
	}
	return v.put("packed-refs", lines...)
}

// With returns upstream's branches and tags, and some more refs.
func (v *View) With(more map[string]string) map[string]string {
	refs := map[string]string{}
	maps.Copy(refs, v.Refs.IDs)
	maps.Copy(refs, more)
	delete(refs, "HEAD")
	return refs
}

// Upload answers a request of a fetch, or with none advertises what Show gave the view.
func (v *View) Upload(ctx context.Context, version2 bool, request io.Reader, reply io.Writer) error {
	runner := v.git
	if version2 {
		runner.Env = append([]string{"GIT_PROTOCOL=version=2"}, runner.Env...)
	}
	args := []string{"-c", "uploadpack.allowFilter=true", "-c", "uploadpack.allowAnySHA1InWant=true", "upload-pack", "--stateless-rpc"}
	if request == nil {
		args = append(args, "--advertise-refs")
	}
	return runner.Run(ctx, request, reply, append(args, v.dir)...)
}

// Receive takes a pack of at most limit bytes from a sandbox. Each of its objects must be well
// formed and name only what the view has, and each of the given ids must then be a commit's.
func (v *View) Receive(ctx context.Context, pack io.Reader, limit int64, commits []string) error {
	if err := v.index(ctx, pack, limit, "max_pack_mb", "--strict"); err != nil {
		return err
	}
	return v.RequireCommits(ctx, commits...)
}

func (v *View) index(ctx context.Context, pack io.Reader, limit int64, setting string, flags ...string) error {
	args := append([]string{"index-pack", "--stdin", "--fix-thin", fmt.Sprint("--max-input-size=", limit)}, flags...)
	err := v.git.Run(ctx, pack, nil, args...)
	if err != nil && strings.Contains(err.Error(), "exceeds maximum allowed size") {
		return api.Errorf(api.CodeTooLarge, "the pack is over %d MiB, which is %s under [repos]", limit>>20, setting)
	}
	return v.blame(err, api.CodeInvalid, "the pack is refused")
}

// RequireCommits refuses an id that isn't that of a commit in the view.
func (v *View) RequireCommits(ctx context.Context, ids ...string) error {
	types, err := v.git.Output(ctx, git.Range(ids, nil), "cat-file", "--batch-check=%(objectname) %(objecttype)")
	for line := range strings.Lines(types) {
		if id, kind, _ := strings.Cut(strings.TrimSpace(line), " "); kind != "commit" {
			return api.Errorf(api.CodeInvalid, "%s isn't a commit that the server has", id)
		}
	}
	return err
}

// blame gives git's complaint a code and a cause, and takes the server's paths out of it.
func (v *View) blame(err error, code api.Code, cause string) error {
	if failure, ok := errors.AsType[*git.Error](err); ok {
		return api.Errorf(code, "%s: %s", cause, strings.ReplaceAll(failure.Message, filepath.Dir(v.mirror.scratch), ""))
	}
	return err
}

// Commit returns the commit that a tag's id or the start of a commit's stands for, or "" if none.
func (v *View) Commit(ctx context.Context, id string) (string, error) {
	commit, err := v.git.Output(ctx, "", "rev-parse", "--verify", "--quiet", id+"^{commit}")
	if _, failed := errors.AsType[*git.Error](err); failed {
		return "", nil
	}
	return commit, err
}

// Contains reports whether a commit is in the history of one of the tips.
func (v *View) Contains(ctx context.Context, commit string, tips ...string) (bool, error) {
	beyond, err := v.git.Output(ctx, git.Range([]string{commit}, tips), "rev-list", "--max-count=1", "--stdin")
	return err == nil && beyond == "", err
}

// Pack writes what a commit adds to upstream's refs.
func (v *View) Pack(ctx context.Context, commit string, to io.Writer) error {
	return v.git.Run(ctx, strings.NewReader(git.Range([]string{commit}, v.Refs.Tips())), to, "pack-objects", "--revs", "--stdout", "-q")
}

// Spool returns an empty file, which must be closed, and ends with the view.
func (v *View) Spool() (*os.File, error) { return os.CreateTemp(v.dir, "spool") }
