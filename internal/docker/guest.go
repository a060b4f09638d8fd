package docker

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/tenant/program"
)

const (
	guestDir  = "/.sandlot"
	guestPath = guestDir + "/" + tenant.ProgramName
)

// guestVolume holds one build of the guest. It crosses the API once, and every container shares its pages.
type guestVolume struct {
	name      string
	program   *os.File // held open, since an upgrade may replace the file
	size      int64
	installed atomic.Bool
}

func (g *guestVolume) content() io.Reader { return io.NewSectionReader(g.program, 0, g.size) }

// findGuest finds the program for the engine's architecture.
func (d *Driver) findGuest() error {
	path, err := program.Find(d.opts.Guest, d.arch())
	if err == nil {
		d.guest.program, err = os.Open(path)
	}
	if err != nil {
		return fmt.Errorf("docker.guest: %w", err)
	}
	sum := sha256.New()
	d.guest.size, err = io.Copy(sum, d.guest.program)
	d.guest.name = d.name(string(roleGuest), fmt.Sprintf("%.8x", sum.Sum(nil)))
	return err
}

func (d *Driver) guestMount(readOnly bool) mount.Mount {
	return mount.Mount{
		Type: mount.TypeVolume, Source: d.guest.name, Target: guestDir, ReadOnly: readOnly,
		VolumeOptions: &mount.VolumeOptions{NoCopy: true, Labels: d.labels(roleGuest)},
	}
}

// installGuest fills the guest's volume, unless that is done. It may have been pruned since.
func (d *Driver) installGuest(ctx context.Context) error {
	unlock, err := d.loading.Lock(ctx, d.guest.name)
	if err != nil {
		return err
	}
	defer unlock()
	if exists, err := d.hasVolume(ctx, d.guest.name); err != nil || exists && d.guest.installed.Load() {
		return err
	}
	box := d.errandBox(emptyImage, tenant.Orders{})
	box.HostConfig.Mounts = []mount.Mount{d.guestMount(false)}
	err = d.errand(ctx, box, d.create, func() error {
		if _, err := d.engine.ContainerStatPath(ctx, box.Name, client.ContainerStatPathOptions{Path: guestPath}); err == nil {
			return nil
		}
		archive := produce(d.guest.pack)
		defer archive.Close()
		_, err := d.engine.CopyToContainer(ctx, box.Name, client.CopyToContainerOptions{DestinationPath: guestDir, Content: archive})
		return d.explain("copying the guest to the engine", err)
	})
	d.guest.installed.Store(err == nil)
	return err
}

// pack writes the program under a name of its own, and then a link to it. So neither a copy that
// was cut short nor another server's at the same time shows half a program.
func (g *guestVolume) pack(w io.Writer) error {
	archive, name := tar.NewWriter(w), tenant.ProgramName+"."+ident.New()
	if err := addFile(archive, name, 0o755, g.size, g.content()); err != nil {
		return err
	}
	return errors.Join(archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: tenant.ProgramName, Linkname: name}), archive.Close())
}
