//go:build linux

// Package files answers the calls that deal with a sandbox's files, from inside it.
//
// The caller lends each handler a thread with the user's file-system ids, so a handler touches
// files only on its own goroutine. The kernel still grants that thread all that /proc shows of the
// guest itself, so every path goes through [descriptor.open], and all else works on descriptors.
//
// The guest is outside the sandbox's memory limit: nothing here may grow with a file or a folder.
package files

import (
	"crypto/rand"
	"path"
	"sync"
	"sync/atomic"

	"github.com/sandlot/sandlot/internal/places"
	"github.com/sandlot/sandlot/internal/tarball"
	"github.com/sandlot/sandlot/internal/wire"
)

const (
	fileMode   = 0o644
	folderMode = 0o755
	bufferSize = 256 << 10
)

// HandlersAt returns the handlers, given the absolute paths of the workspace and the home folder,
// to which the usual paths then lead.
func HandlersAt(workspace, home string) map[wire.Op]wire.Handler {
	t := &tree{workspace: workspace, home: home}
	return map[wire.Op]wire.Handler{
		wire.OpStat:   wire.Unary(t.stat),
		wire.OpList:   wire.Unary(t.list),
		wire.OpMkdir:  t.changes(wire.Unary(t.mkdir)),
		wire.OpMove:   t.changes(wire.Unary(t.move)),
		wire.OpRemove: t.changes(wire.Unary(t.remove)),
		wire.OpSearch: wire.Unary(t.search),
		wire.OpWatch:  wire.Streaming(t.watch),
		wire.OpRead:   wire.Streaming(t.read),
		wire.OpPack:   wire.Streaming(t.pack),
		wire.OpWrite:  t.changes(wire.Streaming(t.write)),
		wire.OpUnpack: t.changes(wire.Streaming(t.unpack)),

		wire.OpEntry:     wire.Unary(t.entry),
		wire.OpEntries:   wire.Unary(t.entries),
		wire.OpAdjust:    t.changes(wire.Unary(t.adjust)),
		wire.OpFurnish:   t.changes(wire.Unary(t.furnish)),
		wire.OpAttach:    t.changes(wire.Streaming(t.attach)),
		wire.OpHoldFiles: wire.Streaming(t.hold),
	}
}

// tree is the sandbox's file system.
type tree struct {
	workspace, home string

	changing sync.RWMutex // shared while files change, and exclusive during a hold
	commit   sync.Mutex   // makes one step of a write's last check and its rename
	watches  atomic.Int32
}

// abs returns p as a clean, absolute path.
func (t *tree) abs(p string) string {
	return path.Clean(places.Places{Workspace: t.workspace, Home: t.home}.Resolve(path.Clean(p)))
}

func tempName() string { return tarball.TempPrefix + rand.Text() }
