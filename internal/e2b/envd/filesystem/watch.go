package filesystem

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/e2b/envd/rpc"
	"github.com/sandlot/sandlot/internal/files"
)

type watchRequest struct {
	Path         string `json:"path"`
	Recursive    bool   `json:"recursive"`
	IncludeEntry bool   `json:"includeEntry"`
}

// watchReply has one of its fields.
type watchReply struct {
	Start     *rpc.Empty `json:"start,omitempty"`
	Change    *change    `json:"filesystem,omitempty"`
	KeepAlive *rpc.Empty `json:"keepalive,omitempty"`
}

type change struct {
	Name  string `json:"name"` // the path from the watched folder
	Type  string `json:"type"`
	Entry *entry `json:"entry,omitempty"`
}

// watch is the changes within a folder.
type watch struct {
	*files.Watcher
	folder string
}

// openWatch returns a watch that lasts until it is closed or ctx ends.
func (s service) openWatch(ctx context.Context, header http.Header, in *watchRequest) (watch, error) {
	c, path, err := s.locate(ctx, header, in.Path)
	if err != nil {
		return watch{}, err
	}
	folder, err := c.Files.Stat(ctx, c.Sandbox, path, true)
	if err != nil {
		return watch{}, err
	}
	if folder.Type != api.TypeDir {
		return watch{}, api.Errorf(api.CodeInvalid, "path %s is not a directory", path)
	}
	var wanted *files.Details
	if in.IncludeEntry {
		wanted = &details
	}
	watcher, err := c.Files.WatchEntries(ctx, c.Sandbox, path, in.Recursive, wanted)
	return watch{watcher, folder.Path}, err
}

func (w watch) next() (change, error) {
	seen, e, err := w.NextEntry()
	if err != nil {
		return change{}, err
	}
	if seen.Type == api.ChangeOverflow { // E2B has no event that says so
		return change{}, api.Errorf(api.CodeConflict, "changes in %s came faster than they were read, and some were missed", w.folder)
	}
	c := change{Type: "EVENT_TYPE_" + strings.ToUpper(string(seen.Type))}
	if e != nil {
		c.Entry = new(entryOf(*e))
	}
	name, err := filepath.Rel(w.folder, seen.Path)
	c.Name = filepath.ToSlash(name)
	return c, err
}

func (s service) watchDir(ctx context.Context, header http.Header, in *watchRequest, send func(watchReply) error) error {
	w, err := s.openWatch(ctx, header, in)
	if err != nil {
		return err
	}
	defer w.Close()
	for err = send(watchReply{Start: &rpc.Empty{}}); err == nil; {
		var c change
		if c, err = w.next(); err == nil {
			err = send(watchReply{Change: &c})
		}
	}
	return err
}
