package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync/atomic"

	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/linked"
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
	program   *os.File    // held open, since an upgrade may replace the file
	files     []guestFile // the program is the last
	installed atomic.Bool
}

type guestFile struct {
	name    string
	content io.ReaderAt
	size    int64
}

func (f guestFile) open() io.Reader { return io.NewSectionReader(f.content, 0, f.size) }

// findGuest finds the program for the engine's architecture.
func (d *Driver) findGuest() error {
	path, err := program.Find(d.opts.Guest, d.arch())
	if err == nil {
		d.guest.program, err = os.Open(path)
	}
	if err == nil {
		d.guest.files, err = guestFiles(d.guest.program)
	}
	if err != nil {
		return fmt.Errorf("docker.guest: %w", err)
	}
	sum := sha256.New()
	for _, f := range d.guest.files {
		if _, err := io.Copy(sum, f.open()); err != nil {
			return err
		}
	}
	d.guest.name = d.name(string(roleGuest), fmt.Sprintf("%.8x", sum.Sum(nil)))
	return nil
}

// guestFiles returns a program as it runs from guestDir in any image, after whatever it needs for that.
func guestFiles(program *os.File) (files []guestFile, _ error) {
	info, statErr := program.Stat()
	needs, needsErr := linked.Needs(program)
	rehomed, err := linked.Rehome(program, guestDir)
	if err := cmp.Or(statErr, needsErr, err); err != nil {
		return nil, fmt.Errorf("reading %s: %w", program.Name(), err)
	}
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		content, err := os.ReadFile(needs[name])
		if err != nil {
			return nil, err
		}
		files = append(files, guestFile{name, bytes.NewReader(content), int64(len(content))})
	}
	return append(files, guestFile{tenant.ProgramName, rehomed, info.Size()}), nil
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

// pack writes each file under a name of its own, and then a link to it. So neither a copy that
// was cut short nor another server's at the same time shows half a program.
func (g *guestVolume) pack(w io.Writer) error {
	archive := tar.NewWriter(w)
	for _, f := range g.files {
		own := f.name + "." + ident.New()
		if err := addFile(archive, own, 0o755, f.size, f.open()); err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: f.name, Linkname: own}); err != nil {
			return err
		}
	}
	return archive.Close()
}
