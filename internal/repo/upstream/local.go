package upstream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/platform"
	"github.com/sandlot/sandlot/internal/repo/git"
)

// Local returns the repository whose working tree, or bare folder, is at a path. Git runs there as
// the repository's owner: what it adds is theirs, and nothing that they plant can gain the server's rights.
func Local(path string) Remote { return Remote{local(path)} }

// FindLocal returns the top of the repository that holds a folder.
func FindLocal(folder string) (string, error) {
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return "", api.Errorf(api.CodeInvalid, "the server can't open %s: %v", folder, cmp.Or(errors.Unwrap(err), err))
	}
	for dir := resolved; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if IsLocal(dir) {
			if filepath.Base(dir) == ".git" {
				dir = filepath.Dir(dir)
			}
			_, err := local(dir).runner()
			return dir, err
		}
	}
	return "", api.Errorf(api.CodeInvalid, "%s isn't in a git repository", folder)
}

// IsLocal reports whether a folder is the top of a repository.
func IsLocal(dir string) bool {
	_, err := local(dir).stat()
	return err == nil
}

type local string

// stat describes a part of the repository that belongs to its owner.
func (l local) stat() (fs.FileInfo, error) {
	if info, err := os.Stat(filepath.Join(string(l), ".git")); err == nil {
		return info, nil
	}
	if _, err := os.Stat(filepath.Join(string(l), "HEAD")); err != nil {
		return nil, err
	}
	return os.Stat(filepath.Join(string(l), "objects"))
}

func (l local) runner() (git.Runner, error) {
	info, err := l.stat()
	if err != nil {
		return git.Runner{}, api.Errorf(api.CodeUnavailable, "the repository is no longer at its path, or the server can't read it")
	}
	switch owner := platform.Owner(info); {
	case owner == nil || owner.UID == os.Geteuid():
		return git.Runner{}, nil
	case os.Geteuid() == 0:
		return git.Runner{User: owner}, nil
	default:
		return git.Runner{}, api.Errorf(api.CodeForbidden, "the repository belongs to uid %d, and the server runs neither as that user nor as root", owner.UID)
	}
}

func (l local) serve(ctx context.Context, service string, request io.Reader, flags ...string) (io.ReadCloser, error) {
	runner, err := l.runner()
	if err != nil {
		return nil, err
	}
	args := append([]string{strings.TrimPrefix(service, "git-"), "--stateless-rpc"}, flags...)
	return runner.Pipe(ctx, request, append(args, string(l))...), nil
}

func (l local) advertise(ctx context.Context, service string) (io.ReadCloser, error) {
	return l.serve(ctx, service, nil, "--advertise-refs")
}

func (l local) call(ctx context.Context, service string, request *io.SectionReader) (io.ReadCloser, error) {
	return l.serve(ctx, service, request)
}

// isPartial reports whether the repository was cloned with a filter.
func (l local) isPartial(ctx context.Context) bool {
	runner, err := l.runner()
	if err == nil {
		_, err = runner.Output(ctx, "", "-C", string(l), "config", "--get-regexp", `^remote\..*\.promisor$`)
	}
	return err == nil
}

// conceal keeps the layout of the machine from members.
func (l local) conceal(text string) string { return strings.ReplaceAll(text, string(l), "[path]") }

// openGitDir opens the folder that holds the repository's LFS objects, and returns whose new files must be.
func (l local) openGitDir(ctx context.Context) (*os.Root, *platform.User, error) {
	runner, err := l.runner()
	if err != nil {
		return nil, nil, err
	}
	dir, err := runner.Output(ctx, "", "-C", string(l), "rev-parse", "--git-common-dir")
	if err != nil {
		return nil, nil, err
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(string(l), dir)
	}
	root, err := os.OpenRoot(dir)
	return root, runner.User, err
}

func largePath(object git.Large) string {
	return filepath.Join("lfs", "objects", object.OID[:2], object.OID[2:4], object.OID)
}

func (l local) download(ctx context.Context, object git.Large, to io.Writer) error {
	root, _, err := l.openGitDir(ctx)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(largePath(object), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return api.Errorf(api.CodeNotFound, "the local repository lacks the LFS object %s; run git lfs fetch there", object.OID)
	}
	defer file.Close()
	_, err = io.CopyN(to, file, object.Size)
	return err
}

func (l local) upload(ctx context.Context, objects []git.Large, folder string) error {
	root, owner, err := l.openGitDir(ctx)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, object := range objects {
		if _, err := root.Lstat(largePath(object)); err == nil {
			continue
		}
		if err := (ownedRoot{root, owner}).copyIn(filepath.Join(folder, object.OID), largePath(object)); err != nil {
			return err
		}
	}
	return nil
}

// ownedRoot gives what it makes to an owner, unless that is nil.
type ownedRoot struct {
	*os.Root
	owner *platform.User
}

func (r ownedRoot) give(name string) error {
	if r.owner == nil {
		return nil
	}
	return r.Lchown(name, r.owner.UID, r.owner.GID)
}

func (r ownedRoot) makeFolder(name string) error {
	if _, err := r.Stat(name); err == nil || name == "." {
		return err
	}
	if err := r.makeFolder(filepath.Dir(name)); err != nil {
		return err
	}
	if err := r.Mkdir(name, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return r.give(name)
}

func (r ownedRoot) copyIn(source, name string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := r.makeFolder(filepath.Dir(name)); err != nil {
		return err
	}
	draft := name + "." + ident.New()
	to, err := r.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = r.Remove(draft) }()
	_, err = io.Copy(to, from)
	if err := cmp.Or(err, r.give(draft), to.Sync(), to.Close()); err != nil {
		return err
	}
	return r.Rename(draft, name)
}
