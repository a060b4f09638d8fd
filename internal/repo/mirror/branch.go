package mirror

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/platform"
	"github.com/sandlot/sandlot/internal/repo/git"
)

// branch returns the folder of what a branch adds to upstream: pack/ for git's objects, and lfs/.
func (m *Mirror) branch(id string, elem ...string) string {
	return filepath.Join(append([]string{m.dir, "branches", id}, elem...)...)
}

// Keeping is what a branch is to hold.
type Keeping struct {
	Branch   string   // its id, which the view has
	Had      []string // the commits that it holds already
	Tips     []string // those that it is to hold from now on
	Uploader string   // the sandbox whose LFS uploads they may name, if any
	Limit    int64    // on its folder's size
}

// Keep copies into a branch's folder all that its tips need and upstream lacks, so that it rests
// on no other branch. Once the tips are recorded, tidy frees what only the old ones needed. A
// branch has one Keep at a time, up to its tidy.
func (v *View) Keep(ctx context.Context, k Keeping) (tidy func(), err error) {
	packs, large := v.mirror.branch(k.Branch, "pack"), v.mirror.branch(k.Branch, "lfs")
	if err := v.borrow(); err != nil {
		return nil, err
	}
	if len(packsIn(packs)) < maxPacks {
		addition, err := v.gather(ctx, k, k.Had)
		if err != nil {
			return nil, err
		}
		if addition.size()+sizeOf(packs, large) <= k.Limit {
			return func() {}, addition.moveTo(packs, large)
		}
	}
	whole, err := v.gather(ctx, k, nil)
	if err != nil {
		return nil, err
	}
	if whole.size() > k.Limit {
		return nil, api.Errorf(api.CodeTooLarge, "the branch would hold over %d MiB that upstream lacks, which is max_branch_mb under [repos]", k.Limit>>20)
	}
	needed := slices.Concat(namesIn(whole.packs), namesIn(whole.large))
	return func() {
		for _, dir := range []string{packs, large} {
			for _, name := range namesIn(dir) { // an index comes before its pack
				if !slices.Contains(needed, name) {
					_ = os.Remove(filepath.Join(dir, name))
				}
			}
		}
	}, whole.moveTo(packs, large)
}

// Refresh lets the view see the branches whose first objects have been kept since it was made.
func (v *View) Refresh() error { return v.borrow() }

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

func (g gathering) moveTo(packs, large string) error {
	if names := namesIn(g.large); len(names) > 0 {
		err := makeFolder(large)
		for i := 0; i < len(names) && err == nil; i++ {
			err = os.Rename(filepath.Join(g.large, names[i]), filepath.Join(large, names[i]))
		}
		if err != nil {
			return err
		}
		if err := platform.SyncFolder(large); err != nil {
			return err
		}
	}
	return movePacks(g.packs, packs)
}

// Branches returns the ids of the branches that have a folder.
func (m *Mirror) Branches() []string { return namesIn(m.branch("")) }

// Erase removes a branch's folder.
func (m *Mirror) Erase(branch string) error { return os.RemoveAll(m.branch(branch)) }

// SweepUploads removes the LFS uploads from before a time. A branch has its own link to each that it needs.
func (m *Mirror) SweepUploads(before time.Time) {
	for _, sandbox := range namesIn(m.uploads("")) {
		dir := m.uploads(sandbox)
		for _, name := range append(namesIn(dir), "") {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.ModTime().Before(before) {
				_ = os.Remove(filepath.Join(dir, name))
			}
		}
	}
}
