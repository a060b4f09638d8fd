package mirror

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/repo/vault"
	"github.com/sandlot/sandlot/internal/store"
)

const maxGitmodules = 1 << 20

// Module is a submodule, as a commit declares it.
type Module struct{ Name, Path, URL, Commit string }

// Modules returns a commit's submodules, by name.
func (v *View) Modules(ctx context.Context, commit string) ([]Module, error) {
	entry, err := v.git.Output(ctx, "", "ls-tree", "--long", commit, "--", ".gitmodules")
	fields := strings.Fields(entry) // its mode, type, id, size and path
	if err != nil || len(fields) != 5 || fields[1] != "blob" {
		return nil, err
	}
	if size, _ := strconv.Atoi(fields[3]); size > maxGitmodules {
		return nil, api.Errorf(api.CodeTooLarge, ".gitmodules is over %d KiB", maxGitmodules>>10)
	}
	config, err := v.git.Output(ctx, "", "config", "--no-includes", "--null", "--list", "--blob", fields[2])
	if err != nil {
		return nil, v.blame(err, api.CodeInvalid, ".gitmodules can't be read")
	}
	declared := parseModules(config)
	if len(declared) > api.MaxSubmodules {
		return nil, api.Errorf(api.CodeTooLarge, ".gitmodules has over %d submodules", api.MaxSubmodules)
	}
	if len(declared) == 0 {
		return nil, nil
	}
	args := []string{"ls-tree", "-z", commit, "--"}
	for _, module := range declared {
		args = append(args, module.Path)
	}
	tree, err := v.git.Output(ctx, "", args...)
	links := map[string]string{}
	for entry := range strings.SplitSeq(tree, "\x00") {
		if link, ok := strings.CutPrefix(entry, "160000 commit "); ok {
			id, path, _ := strings.Cut(link, "\t")
			links[path] = id
		}
	}
	for i := range declared {
		declared[i].Commit = links[declared[i].Path]
	}
	return slices.DeleteFunc(declared, func(m Module) bool { return m.Commit == "" }), err
}

// parseModules leaves out the entries that git itself would ignore as dangerous.
func parseModules(config string) (modules []Module) {
	paths, urls := map[string]string{}, map[string]string{}
	for entry := range strings.SplitSeq(config, "\x00") {
		key, value, _ := strings.Cut(entry, "\n")
		key, isModule := strings.CutPrefix(key, "submodule.")
		if name, ok := strings.CutSuffix(key, ".path"); isModule && ok {
			paths[name] = value
		} else if name, ok := strings.CutSuffix(key, ".url"); isModule && ok {
			urls[name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		if path := paths[name]; filepath.IsLocal(name) && filepath.IsLocal(path) && path[0] != '-' {
			modules = append(modules, Module{Name: name, Path: filepath.Clean(path), URL: urls[name]})
		}
	}
	return modules
}

// Source returns what SetSource recorded, or "".
func (m *Mirror) Source() string { return m.vault.Cached(m.upstream()).Source }

// HasSource reports whether any server has called SetSource, without a Pull.
func (m *Mirror) HasSource(ctx context.Context) (bool, error) { return m.vault.Has(ctx, m.upstream()) }

// SetSource records the URL or the path that a submodule's mirror follows.
func (m *Mirror) SetSource(ctx context.Context, source string) error {
	return m.vault.Commit(ctx, m.upstream(), vault.Change{Edit: func(_ *store.Tx, record *store.MirrorPart) error {
		record.Source = source
		return nil
	}})
}
