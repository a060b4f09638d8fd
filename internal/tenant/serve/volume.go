package serve

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guest"
	"github.com/sandlot/sandlot/internal/volume"
	"github.com/sandlot/sandlot/internal/wire"
)

// offerVolume lets the driver copy the volume out, and replace it before any command has run.
func (b *box) offerVolume(g *guest.Guest) {
	var filling sync.Mutex
	g.Unready.Store(b.AwaitVolume)
	g.Handle(map[wire.Op]wire.Handler{
		wire.OpPackVolume: wire.Streaming(b.pack),
		wire.OpFillVolume: wire.Streaming(func(ctx context.Context, _ wire.None, s *wire.Stream) error {
			filling.Lock()
			defer filling.Unlock()
			if !g.Unready.Load() {
				return api.Errorf(api.CodeConflict, "the guest's volume is in use")
			}
			return b.fill(ctx, s)
		}),
		wire.OpOpenVolume: wire.Unary(func(context.Context, wire.None) (wire.None, error) {
			filling.Lock()
			defer filling.Unlock()
			g.Unready.Store(false)
			return wire.None{}, nil
		}),
		wire.OpFreeSpace: wire.Unary(func(context.Context, wire.None) (int64, error) {
			var fs unix.Statfs_t
			err := unix.Statfs(b.at.Workspace, &fs)
			return int64(fs.Bavail) * fs.Bsize, err
		}),
	})
}

func (b *box) pack(ctx context.Context, _ wire.None, s *wire.Stream) error {
	ctx, cancel := s.UntilAbandoned(ctx)
	defer cancel()
	v, err := b.volume()
	if err != nil {
		return err
	}
	body := s.BodyWriter()
	if err := v.Pack(ctx, body); err != nil {
		return err
	}
	return body.Close()
}

func (b *box) fill(ctx context.Context, s *wire.Stream) error {
	v, err := b.volume()
	if err == nil {
		err = v.Fill(ctx, s.BodyReader())
	}
	for _, dir := range v.Folders {
		err = cmp.Or(err, syncFileSystem(dir)) // the driver is about to drop its copy
	}
	if err != nil {
		return err
	}
	return s.Send(wire.None{})
}

func syncFileSystem(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(f.Fd())))
}

func (b *box) volume() (v volume.Mounted, err error) {
	v = volume.Mounted{Folders: map[string]string{}, Owner: volume.Server}
	if b.privileged {
		v.Owner = api.UserID
	}
	if v.Apart, err = mountPoints(); err != nil {
		return v, err
	}
	program, _ := os.Executable()
	for _, own := range []string{b.at.Run, program} {
		if resolved, err := filepath.EvalSymlinks(own); err == nil {
			v.Apart = append(v.Apart, resolved)
		}
	}
	for name, dir := range map[string]string{volume.Workspace: b.at.Workspace, volume.Home: b.at.Home} {
		if b.privileged && !slices.Contains(b.Own, dir) || b.Hosted && b.Home == "" && name == volume.Home {
			continue
		}
		if v.Folders[name], err = filepath.EvalSymlinks(dir); err != nil {
			return v, err
		}
		if v.Folders[name] == "/" {
			return v, api.Errorf(api.CodeUnsupported, "the sandbox's %s is the machine's root folder, which no checkpoint can hold", name)
		}
	}
	if len(v.Folders) == 0 {
		return v, api.Errorf(api.CodeUnsupported, "neither the sandbox's workspace nor its home is in its volume")
	}
	if v.Folders[volume.Home] == v.Folders[volume.Workspace] {
		delete(v.Folders, volume.Home)
	}
	return v, nil
}
