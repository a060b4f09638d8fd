package repo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/repo/git"
	"github.com/sandlot/sandlot/internal/repo/mirror"
	"github.com/sandlot/sandlot/internal/repo/upstream"
	"github.com/sandlot/sandlot/internal/store"
)

// Submodule is one that a checkout needs.
type Submodule struct {
	Parent     string // the folder of the repository that declares it, from the top of the checkout
	Name, Path string // as that declares them
	URL        string // its mirror, inside a sandbox
	Skipped    string // why it has no mirror, if so
}

// Submodules mirrors the submodules of a commit of a branch, at all depths, and returns them with
// parents first. Every sandbox that has the repository can then read them.
func (s *Service) Submodules(ctx context.Context, rp api.Repo, commit, branch string) ([]Submodule, error) {
	b, err := s.branch(ctx, rp, branch)
	if err != nil || commit == "" {
		return nil, err
	}
	v, err := s.view(ctx, rp, b)
	if err != nil {
		return nil, err
	}
	defer v.Close()
	if !v.Refs.IsID(commit) {
		return nil, api.Errorf(api.CodeInvalid, "%.80q isn't a commit's id", commit)
	}
	modules, err := v.Modules(ctx, commit)
	if err != nil || len(modules) == 0 {
		return nil, err
	}
	vouched, err := s.vouched(ctx, rp, v, commit)
	if err != nil {
		return nil, err
	}
	w := moduleWalk{Service: s, repo: rp}
	for _, m := range modules {
		w.add(ctx, ".", rp.URL, m, 1, vouched)
	}
	return w.found, ctx.Err()
}

// vouched returns which sources of a commit's submodules may be fetched. A sandbox can write any
// address in .gitmodules, and mustn't gain other repositories by that. So either the commit is on
// a branch or a tag that no sandbox has had, or upstream's HEAD declares the same source.
func (s *Service) vouched(ctx context.Context, rp api.Repo, v *mirror.View, commit string) (func(source string) bool, error) {
	kept, err := s.db.AllBranches(ctx, rp.ID)
	if err != nil {
		return nil, err
	}
	var tips, declared []string
	for name, id := range v.Refs.IDs {
		branch, isBranch := strings.CutPrefix(name, git.Heads)
		ours := s.opts.BranchPrefix != "" && strings.HasPrefix(branch, s.opts.BranchPrefix) ||
			slices.ContainsFunc(kept, func(b store.Branch) bool { return b.Name == branch })
		if !isBranch || !ours {
			tips = append(tips, id)
		}
	}
	if others, err := v.Contains(ctx, commit, tips...); err != nil || others {
		return anySource, err
	}
	if head := v.Refs.IDs["HEAD"]; head != "" {
		modules, _ := v.Modules(ctx, head)
		for _, m := range modules {
			source, _ := moduleSource(rp.URL, m)
			declared = append(declared, source)
		}
	}
	return func(source string) bool {
		known, _ := s.hasModule(ctx, rp, moduleKey(source))
		return known || slices.Contains(declared, source)
	}, nil
}

func anySource(string) bool { return true }

func moduleKey(source string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(source))) }

type moduleWalk struct {
	*Service
	repo  api.Repo
	found []Submodule
}

// add mirrors one submodule of the repository that is at parent and follows from, and then its own.
func (w *moduleWalk) add(ctx context.Context, parent, from string, m mirror.Module, depth int, vouched func(string) bool) {
	var nested []mirror.Module
	source, err := moduleSource(from, m)
	switch {
	case err != nil:
	case depth > api.MaxSubmoduleDepth || len(w.found) >= api.MaxSubmodules:
		err = api.Errorf(api.CodeTooLarge, "a checkout may have %d submodules, %d deep", api.MaxSubmodules, api.MaxSubmoduleDepth)
	case !vouched(source):
		err = api.Errorf(api.CodeForbidden, "only a sandbox's branch declares its URL; it is fetched once the default branch does")
	default:
		nested, err = w.fetch(ctx, source, m.Commit)
	}
	found := Submodule{Parent: parent, Name: m.Name, Path: m.Path}
	if err != nil {
		found.Skipped = w.public(err)
	} else {
		found.URL = URL(w.repo) + "/modules/" + moduleKey(source) + ".git"
	}
	w.found = append(w.found, found)
	for _, inner := range nested {
		w.add(ctx, path.Join(parent, m.Path), source, inner, depth+1, anySource)
	}
}

// fetch makes sure that a source's mirror has a commit, and returns that commit's submodules.
func (w *moduleWalk) fetch(ctx context.Context, source, commit string) ([]mirror.Module, error) {
	f, err := w.follower(ctx, w.repo, moduleKey(source))
	if err == nil && f.Source() == "" {
		err = f.SetSource(ctx, source)
	}
	read := func() ([]mirror.Module, error) {
		v, err := f.View(ctx)
		if err != nil {
			return nil, err
		}
		defer v.Close()
		if found, err := v.Commit(ctx, commit); err != nil || found == "" {
			return nil, cmp.Or(err, api.Errorf(api.CodeNotFound, "no branch or tag of its repository has the commit %s", commit))
		}
		return v.Modules(ctx, commit)
	}
	if err != nil {
		return nil, err
	}
	if modules, err := read(); api.CodeOf(err) != api.CodeNotFound {
		return modules, err
	}
	if err := w.update(ctx, w.repo, f, source); err != nil {
		return nil, err
	}
	return read()
}

// moduleSource returns the URL or the host path of a submodule, given that of the repository which declares it.
func moduleSource(parent string, m mirror.Module) (string, error) {
	relative := strings.HasPrefix(m.URL, "./") || strings.HasPrefix(m.URL, "../")
	if filepath.IsAbs(parent) {
		// The user's own copy needs no credential, and may have commits that they haven't pushed.
		candidates := []string{filepath.Join(parent, m.Path), strings.TrimPrefix(m.URL, "file://")}
		if relative {
			candidates[1] = filepath.Join(parent, m.URL)
		}
		for _, dir := range candidates {
			if filepath.IsAbs(dir) && upstream.IsLocal(dir) {
				return filepath.Clean(dir), nil
			}
		}
	}
	address := m.URL
	base, err := url.Parse(parent)
	if host, location, isSSH := splitSSH(m.URL); isSSH {
		if address = "https://" + host + "/" + location; err == nil && strings.EqualFold(host, base.Hostname()) {
			address = base.Scheme + "://" + base.Host + "/" + location
		}
	} else if relative && err == nil {
		address = base.JoinPath(m.URL).String()
	}
	if address, err = cleanURL(address); err != nil {
		return "", api.Errorf(api.CodeInvalid, "its URL isn't one that the server fetches: https, http, SSH on a host that also has https, or relative to one of those")
	}
	return address, nil
}

// splitSSH takes ssh://USER@HOST/PATH and USER@HOST:PATH apart.
func splitSSH(address string) (host, location string, ok bool) {
	if u, err := url.Parse(address); err == nil && u.Scheme == "ssh" {
		return u.Hostname(), strings.TrimPrefix(u.EscapedPath(), "/"), true
	}
	login, location, hasPath := strings.Cut(address, ":")
	_, host, hasUser := strings.Cut(login, "@")
	return host, strings.TrimPrefix(location, "/"), hasPath && hasUser && !strings.Contains(login, "/")
}
