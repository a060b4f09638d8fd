// Package mirror keeps a repository's objects, in parts of the vault.
//
// What upstream has is in one part, and what each kept branch adds is in another. Git sees them
// only through a View: a throw-away repository that borrows from some of those parts. So what a
// sandbox mustn't have isn't there to be asked for, and no ref has a lock that a kill could leave.
package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sandlot/sandlot/internal/repo/git"
	"github.com/sandlot/sandlot/internal/repo/vault"
)

const (
	maxPacks = 32   // in a part, before they are joined
	maxHaves = 8192 // that upstream is told of
	// settledPack is the size from which a pack that holds most of a mirror is left out of a join.
	settledPack = 64 << 20
)

// Mirror is the copy of one repository. It never drops an object, since any branch may rest on it.
type Mirror struct {
	vault   *vault.Vault
	root    vault.Part // holds its parts
	scratch string

	mu      sync.Mutex
	version string // of the record that refs came from
	refs    git.Refs
}

// New returns the mirror of a repository, or with a key that of a submodule. It is empty until Pull.
func New(v *vault.Vault, repo, module string) *Mirror {
	m := &Mirror{vault: v, root: vault.Part{Repo: repo}, scratch: v.Scratch()}
	if module != "" {
		m.root.Path = "modules/" + module
	}
	return m
}

func (m *Mirror) part(elem ...string) vault.Part {
	return vault.Part{Repo: m.root.Repo, Path: path.Join(m.root.Path, path.Join(elem...))}
}

// upstream is the part with upstream's packs. Its record has the refs and the source.
func (m *Mirror) upstream() vault.Part { return m.part("objects") }

// Pull brings this server up to date with what any has fetched.
func (m *Mirror) Pull(ctx context.Context) error {
	_, err := m.vault.Pull(ctx, m.upstream())
	return err
}

// Refs returns upstream's state as of the last Pull or Update, which mustn't be changed. Before the
// first update, IDs is nil.
func (m *Mirror) Refs() git.Refs {
	m.mu.Lock()
	defer m.mu.Unlock()
	if record := m.vault.Cached(m.upstream()); record.Version != m.version {
		m.version, m.refs = record.Version, git.Refs{}
		_ = json.Unmarshal([]byte(record.Refs), &m.refs) // there are none before the first update
	}
	return m.refs
}

// Tidy joins the mirror's packs once there are many.
func (m *Mirror) Tidy(ctx context.Context) error {
	from := filepath.Join(m.vault.Folder(m.upstream()), "pack")
	packs, total := packsIn(from), sizeOf(from)
	if len(packs) < maxPacks {
		return nil
	}
	v, err := m.view(m.Refs(), nil)
	if err != nil {
		return err
	}
	defer v.Close()
	own := filepath.Join(v.dir, "objects", "pack") // where the view gets links to them, in place of borrowing
	err = cmp.Or(v.Show(nil), v.put("objects/info/alternates"), os.Mkdir(own, 0o700))
	var old []string
	for name, file := range packFiles(from) {
		old, err = append(old, name), cmp.Or(err, os.Link(file, filepath.Join(own, path.Base(name))))
		if info, statErr := os.Stat(file); statErr == nil && info.Size() > max(settledPack, total/2) { // or all would be sent again
			err = cmp.Or(err, v.put("objects/"+strings.TrimSuffix(name, path.Ext(name))+".keep"))
		}
	}
	if err == nil {
		err = v.git.Run(ctx, nil, nil, "repack", "-a", "-d", "--keep-unreachable", "-n", "-q")
	}
	if err != nil {
		return err
	}
	return m.vault.Commit(ctx, m.upstream(), vault.Change{Add: packFiles(own), Drop: old})
}
