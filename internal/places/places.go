// Package places says where a sandbox's folders are, as its guest and its commands see them.
package places

import (
	"path"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/wire"
)

// Places are clean, absolute paths.
type Places struct {
	Workspace, Home string
	Run             string // what wire.RunDir stands for
}

// Usual returns the places of a sandbox that has a file system of its own.
func Usual() Places { return Places{Workspace: api.WorkspaceDir, Home: api.HomeDir, Run: wire.RunDir} }

// Resolve returns where a caller's path leads. A relative one starts at the workspace, and one in
// a usual place leads to the place itself. Any other is left as it is.
func (p Places) Resolve(name string) string {
	if !path.IsAbs(name) {
		return p.Workspace + "/" + name
	}
	// The real places come first, since they may lie in the machine's own /workspace or /home/user.
	for _, move := range [...]struct{ from, to string }{
		{p.Workspace, p.Workspace}, {p.Home, p.Home}, {p.Run, p.Run},
		{api.WorkspaceDir, p.Workspace}, {api.HomeDir, p.Home}, {wire.RunDir, p.Run},
	} {
		if rest, ok := strings.CutPrefix(name, move.from); ok && move.from != "" && move.to != "" && (rest == "" || rest[0] == '/') {
			return move.to + rest
		}
	}
	return name
}

// ResolveApart resolves folders, and leaves out those that lie in another of them.
func (p Places) ResolveApart(folders []string) []string {
	all := make([]string, len(folders))
	for i, folder := range folders {
		all[i] = p.Resolve(folder)
	}
	return slices.DeleteFunc(slices.Clone(all), func(inner string) bool {
		return slices.ContainsFunc(all, func(outer string) bool { return strings.HasPrefix(inner, outer+"/") })
	})
}
