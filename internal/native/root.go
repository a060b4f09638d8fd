package native

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/guest/outfit"
	"github.com/sandlot/sandlot/internal/native/boot"
	"github.com/sandlot/sandlot/internal/volume"
	"github.com/sandlot/sandlot/internal/wire"
)

// maxLayers is how many an image may have, as in Docker.
const maxLayers = 127

// seedingFile marks a volume that has yet to get all that its image has in the volume's folders.
const seedingFile = "seeding"

// overlaid reports whether a spec's root is an overlay, and not only a read-only view of the host.
func overlaid(spec driver.Spec) bool {
	return spec.Root != nil || spec.Persist == api.PersistEverything
}

func (d *Driver) overlays() driver.Support {
	return driver.Support{
		OK:  !d.ids.privileged || d.ids.volumeMap != nil,
		Why: "the data folder's file system has no idmapped mounts; put it on ext4, XFS or btrfs, or run the server as an ordinary user",
	}
}

// root is the file system that an instance starts from.
type root struct {
	layout  boot.Layout
	trees   boot.Files
	seeding string // the path of the volume's seedingFile, if it has one
}

func (d *Driver) prepareRoot(spec driver.Spec, r *root) (err error) {
	if r.layout = d.layout; spec.Root != nil {
		r.layout = imageLayout(spec.Root.Env)
		r.layout.Files[outfit.KeepPathFile] = outfit.KeepPathScript
	}
	if r.layout.Seccomp = d.layout.Seccomp; spec.Hardened {
		r.layout.Seccomp = d.hardenedFilter
	}
	if !spec.RootOnly {
		r.layout.Env = maps.Clone(r.layout.Env)
		r.layout.Env["PATH"] = strings.TrimSuffix(wire.BinDir+":"+r.layout.Env["PATH"], ":")
	}
	if !overlaid(spec) {
		return nil
	}
	r.layout.Files = maps.Clone(r.layout.Files)
	maps.Copy(r.layout.Files, boot.HostFiles(spec.Sandbox))
	if spec.RootOnly {
		delete(r.layout.Files, "/etc/passwd")
		delete(r.layout.Files, "/etc/group")
	}
	o := &boot.Overlay{
		Upper: volume.Work + "/" + volume.Upper, Work: volume.Work + "/" + volume.Work,
		Building: spec.RootOnly, ReadOnly: spec.Hardened, Sudo: hasSudo(spec),
	}
	if spec.Persist == api.PersistEverything {
		o.Upper, o.Lasting = volume.Upper, true
	}
	r.layout.Overlay = o

	dir, err := d.ensure(spec, d.ids.volumeOwner())
	if err == nil && spec.Root != nil && !spec.RootOnly {
		r.seeding, err = markSeeding(dir)
	}
	if err == nil {
		err = d.makeOverlayFolders(dir, spec, o)
	}
	if err == nil {
		o.Volume, err = d.ids.source(dir, d.ids.volumeMap, &r.trees)
	}
	for _, layer := range cmp.Or(spec.Root, &driver.Root{}).Layers {
		var source boot.Source
		if err == nil {
			source, err = d.ids.source(layer, d.ids.volumeMap, &r.trees)
		}
		o.Layers = append(o.Layers, source)
	}
	if errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.ENOSPC) {
		return api.Errorf(api.CodeNoSpace, "there is no room on the volume for the root file system's changes: %v", err)
	}
	return err
}

// markSeeding returns the path of a volume's seedingFile, if it has one or has never met an image.
func markSeeding(dir string) (string, error) {
	marker := filepath.Join(dir, seedingFile)
	if _, err := os.Lstat(marker); err == nil {
		return marker, nil
	}
	_, err := os.Lstat(filepath.Join(dir, volume.Upper))
	if err == nil || !isEmpty(filepath.Join(dir, volume.Workspace)) || !isEmpty(filepath.Join(dir, volume.Home)) {
		return "", nil
	}
	return marker, os.WriteFile(marker, nil, 0o600)
}

func isEmpty(dir string) bool {
	f, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer f.Close()
	names, _ := f.Readdirnames(1)
	return len(names) == 0
}

// makeOverlayFolders drops what the last instance didn't keep, and makes the folders for the next.
func (d *Driver) makeOverlayFolders(dir string, spec driver.Spec, o *boot.Overlay) error {
	if err := volume.Erase(filepath.Join(dir, volume.Work)); err != nil {
		return fmt.Errorf("resetting the root: %w", err)
	}
	for _, name := range []string{volume.Upper, volume.Work, o.Work, o.Upper} {
		path := filepath.Join(dir, name)
		err := os.Mkdir(path, 0o755)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err == nil {
			err = os.Chmod(path, 0o755) // whatever the umask
		}
		if err == nil && spec.Root == nil && name == volume.Upper { // the host image's root folder is the user's
			err = os.Lchown(path, d.ids.volumeOwner(), d.ids.volumeOwner())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// started ends the first start of a volume.
func (r *root) started() error {
	if r.seeding == "" {
		return nil
	}
	return os.Remove(r.seeding)
}
