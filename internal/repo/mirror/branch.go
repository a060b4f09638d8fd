package mirror

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/repo/git"
	"github.com/sandlot/sandlot/internal/repo/vault"
	"github.com/sandlot/sandlot/internal/store"
)

// The folders that hold a part for each branch, and for each sandbox's LFS uploads.
const (
	BranchesFolder = "branches"
	UploadsFolder  = "uploads"
)

// branch returns the part with what a branch adds to upstream: pack/ for git's objects, and lfs/.
func (m *Mirror) branch(id string) vault.Part { return m.part(BranchesFolder, id) }

func (m *Mirror) pullBranches(ctx context.Context, ids []string) error {
	for _, id := range ids {
		if _, err := m.vault.Pull(ctx, m.branch(id)); err != nil {
			return err
		}
	}
	return nil
}

// Keeping is what a branch is to hold.
type Keeping struct {
	Branch   string   // its id, which the view has
	Had      []string // the commits that it holds already
	Tips     []string // those that it is to hold from now on
	Uploader string   // the sandbox whose LFS uploads they may name, if any
	Limit    int64    // on its part's size
	// Record writes the tips, in the transaction that adds their objects.
	Record func(*store.Tx) error
}

// Keep copies into a branch's part all that its tips need and upstream lacks, so that it rests on
// no other branch, and may free what only the old ones needed. It returns vault.ErrStale if the
// branch has had another Keep since the view's last Refresh.
func (v *View) Keep(ctx context.Context, k Keeping) error {
	m, part := v.mirror, v.mirror.branch(k.Branch)
	packs, large := filepath.Join(m.vault.Folder(part), "pack"), filepath.Join(m.vault.Folder(part), "lfs")
	if err := m.PullLarge(ctx, k.Uploader, nil); err != nil {
		return err
	}
	change := vault.Change{Edit: func(tx *store.Tx, record *store.MirrorPart) error {
		if record.Version != v.versions[k.Branch] {
			return vault.ErrStale
		}
		return k.Record(tx)
	}}
	if len(packsIn(packs)) < maxPacks {
		addition, err := v.gather(ctx, k, k.Had)
		if err != nil {
			return err
		}
		if addition.size()+sizeOf(packs, large) <= k.Limit {
			change.Add = addition.files()
			return m.vault.Commit(ctx, part, change)
		}
	}
	whole, err := v.gather(ctx, k, nil)
	if err != nil {
		return err
	}
	if whole.size() > k.Limit {
		return api.Errorf(api.CodeTooLarge, "the branch would hold over %d MiB that upstream lacks, which is max_branch_mb under [repos]", k.Limit>>20)
	}
	change.Add, change.Drop = whole.files(), m.vault.Names(part)
	return m.vault.Commit(ctx, part, change)
}

// Refresh lets the view see what any server has fetched, or kept for its branches, since it was made.
func (v *View) Refresh(ctx context.Context) (err error) {
	v.versions = map[string]string{}
	for _, id := range v.branches {
		if v.versions[id], err = v.mirror.vault.Pull(ctx, v.mirror.branch(id)); err != nil {
			return err
		}
	}
	return cmp.Or(v.mirror.Pull(ctx), v.borrow())
}

// gathering is two folders in a view.
type gathering struct{ packs, large string }

func (v *View) gather(ctx context.Context, k Keeping, had []string) (g gathering, err error) {
	if g.packs, err = os.MkdirTemp(v.dir, "packs"); err != nil {
		return g, err
	}
	g.large = g.packs + "-lfs"
	revisions := git.Range(k.Tips, slices.Concat(had, v.Refs.Tips()))
	_, err = v.git.Output(ctx, revisions, "pack-objects", "--revs", "--non-empty", "--delta-base-offset", "-q", filepath.Join(g.packs, "pack"))
	if err != nil {
		return g, v.blame(err, api.CodeInvalid, "its history is incomplete")
	}
	sources := v.mirror.largeFolders(k.Uploader, v.branches)
	if len(sources) == 0 {
		return g, nil
	}
	pointers, err := v.pointers(ctx, revisions)
	if err == nil {
		err = os.Mkdir(g.large, 0o700)
	}
	for _, object := range pointers {
		if path := findLarge(sources, object); path != "" && err == nil {
			err = os.Link(path, filepath.Join(g.large, object.OID))
		}
	}
	return g, err
}

func (g gathering) size() int64 { return sizeOf(g.packs, g.large) }

func (g gathering) files() map[string]string {
	files := packFiles(g.packs)
	for _, oid := range namesIn(g.large) {
		files["lfs/"+oid] = filepath.Join(g.large, oid)
	}
	return files
}

// Erase removes a branch's part.
func (m *Mirror) Erase(ctx context.Context, branch string) error {
	return m.vault.Erase(ctx, m.branch(branch), time.Time{})
}
