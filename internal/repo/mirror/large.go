package mirror

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/repo/git"
	"github.com/sandlot/sandlot/internal/repo/upstream"
	"github.com/sandlot/sandlot/internal/repo/vault"
)

// uploads returns the part where a sandbox's LFS objects wait for the commits that name them.
func (m *Mirror) uploads(sandbox string) vault.Part { return m.part(UploadsFolder, sandbox) }

// downloads returns the folder of upstream's LFS objects. It is only a cache, and not in the vault.
func (m *Mirror) downloads() string { return m.vault.Folder(m.part("lfs")) }

// PullLarge brings the LFS objects of a sandbox, if there is one, and of some branches to this server.
func (m *Mirror) PullLarge(ctx context.Context, sandbox string, branches []string) error {
	if sandbox != "" {
		if _, err := m.vault.Pull(ctx, m.uploads(sandbox)); err != nil {
			return err
		}
	}
	return m.pullBranches(ctx, branches)
}

// largeFolders returns the folders of LFS objects that a sandbox and some branches have.
func (m *Mirror) largeFolders(sandbox string, branches []string) (folders []string) {
	if sandbox != "" {
		folders = append(folders, m.vault.Folder(m.uploads(sandbox)))
	}
	for _, id := range branches {
		folders = append(folders, filepath.Join(m.vault.Folder(m.branch(id)), "lfs"))
	}
	return slices.DeleteFunc(folders, func(dir string) bool {
		_, err := os.Stat(dir)
		return err != nil
	})
}

func findLarge(folders []string, object git.Large) string {
	for _, dir := range folders {
		path := filepath.Join(dir, object.OID)
		if info, err := os.Stat(path); err == nil && info.Size() == object.Size {
			return path
		}
	}
	return ""
}

// FindLarge returns the path of an LFS object that came from upstream, from a sandbox or with one
// of some branches, or else "". PullLarge comes first.
func (m *Mirror) FindLarge(object git.Large, sandbox string, branches []string) string {
	return findLarge(append(m.largeFolders(sandbox, branches), m.downloads()), object)
}

// ReceiveLarge stores a sandbox's upload, if all of its uploads then come to at most limit bytes.
func (m *Mirror) ReceiveLarge(ctx context.Context, object git.Large, sandbox string, content io.Reader, limit int64) error {
	if err := m.PullLarge(ctx, sandbox, nil); err != nil {
		return err
	}
	if object.Size > limit-sizeOf(m.vault.Folder(m.uploads(sandbox))) {
		return api.Errorf(api.CodeTooLarge, "a sandbox may upload %d MiB of LFS objects in a day, which is max_branch_mb under [repos]", limit>>20)
	}
	draft, err := m.draftLarge(object, func(w io.Writer) error {
		if _, err := io.CopyN(w, content, object.Size); !errors.Is(err, io.EOF) {
			return err
		}
		return nil // the check of its hash says what is wrong
	})
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	return m.vault.Commit(ctx, m.uploads(sandbox), vault.Change{Add: map[string]string{object.OID: draft}})
}

// FetchLarge copies an LFS object from upstream, into the mirror and to a writer.
func (m *Mirror) FetchLarge(ctx context.Context, remote upstream.Remote, object git.Large, to io.Writer) error {
	draft, err := m.draftLarge(object, func(w io.Writer) error { return remote.Download(ctx, object, io.MultiWriter(w, to)) })
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	return cmp.Or(os.MkdirAll(m.downloads(), 0o700), os.Rename(draft, filepath.Join(m.downloads(), object.OID)))
}

func (m *Mirror) draftLarge(object git.Large, fill func(io.Writer) error) (string, error) {
	return m.draft(func(w io.Writer) error {
		hash := sha256.New()
		err := fill(io.MultiWriter(w, hash))
		if err == nil && hex.EncodeToString(hash.Sum(nil)) != object.OID {
			return api.Errorf(api.CodeInvalid, "the content isn't that of the LFS object %s", object.OID)
		}
		return err
	})
}

// SendLarge uploads the LFS objects of a branch that one of its commits adds to upstream's refs.
func (v *View) SendLarge(ctx context.Context, remote upstream.Remote, branch, commit string) error {
	folders := v.mirror.largeFolders("", []string{branch})
	if len(folders) == 0 {
		return nil
	}
	objects, err := v.pointers(ctx, git.Range([]string{commit}, v.Refs.Tips()))
	if err != nil {
		return err
	}
	return remote.Upload(ctx, slices.DeleteFunc(objects, func(l git.Large) bool { return findLarge(folders, l) == "" }), folders[0])
}

// pointers returns each LFS object that the blobs in a range stand for.
func (v *View) pointers(ctx context.Context, revisions string) (objects []git.Large, err error) {
	ids := v.git.Pipe(ctx, strings.NewReader(revisions), "rev-list", "--objects", "--no-object-names", "--stdin", fmt.Sprint("--filter=blob:limit=", git.MaxPointerSize))
	defer ids.Close()
	contents := v.git.Pipe(ctx, ids, "cat-file", "--buffer", "--batch=%(objecttype) %(objectsize)")
	defer contents.Close()
	seen := map[string]bool{}
	for in := bufio.NewReader(contents); ; {
		line, err := in.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		var kind string
		var size int
		if _, err := fmt.Sscan(line, &kind, &size); err != nil {
			return nil, fmt.Errorf("git cat-file printed %q", line)
		}
		if kind == "blob" {
			blob, _ := in.Peek(size)
			if object, ok := git.ParsePointer(blob); ok && !seen[object.OID] {
				objects, seen[object.OID] = append(objects, object), true
			}
		}
		if _, err := in.Discard(size + 1); err != nil {
			return nil, err
		}
	}
}
