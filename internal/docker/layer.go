package docker

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/internal/guest/outfit"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/wire"
)

// ExportLayer implements driver.Layerer, while the sandbox has its instance. An engine hands out
// no single layer, so the whole image comes back.
func (d *Driver) ExportLayer(ctx context.Context, sandbox string, w io.Writer) error {
	const doing = "reading a step's changes from the Docker engine"
	instances, err := d.containers(ctx, d.having(roleInstance, LabelSandbox+"="+sandbox))
	if err != nil {
		return err
	}
	if len(instances) != 1 {
		return fmt.Errorf("%s: its container has gone", doing)
	}
	// With these labels, Sweep takes the image if a crash leaves it.
	config := &container.Config{Labels: d.labels(roleRoot, labelTopLayer, path.Join("/nowhere", sandbox))}
	image, err := d.engine.ContainerCommit(ctx, instances[0].ID, client.ContainerCommitOptions{Config: config})
	if err != nil {
		return d.explain(doing, err)
	}
	defer d.engine.ImageRemove(context.WithoutCancel(ctx), image.ID, client.ImageRemoveOptions{}) //nolint:errcheck // or else Sweep does

	spool, err := newSpool(d.opts.Scratch)
	if err != nil {
		return err
	}
	defer spool.Close()
	saved, err := d.engine.ImageSave(ctx, []string{image.ID})
	if err != nil {
		return d.explain(doing, err)
	}
	defer saved.Close()
	size, err := io.Copy(spool, saved)
	if err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return copyTopLayer(w, io.NewSectionReader(spool, 0, size))
}

// copyTopLayer copies the highest layer of what `docker save` wrote, without what the driver and the guest put there.
func copyTopLayer(w io.Writer, saved *io.SectionReader) error {
	var manifest []struct{ Layers []string }
	file, err := member(saved, "manifest.json")
	if err == nil {
		err = json.NewDecoder(file).Decode(&manifest)
	}
	if err != nil || len(manifest) != 1 || len(manifest[0].Layers) == 0 {
		return errors.Join(errors.New("the Docker engine saved an image without its list of layers"), err)
	}
	if file, err = member(saved, manifest[0].Layers[len(manifest[0].Layers)-1]); err != nil {
		return err
	}
	layer, err := oci.Decompress(file)
	if err != nil {
		return err
	}
	defer layer.Close()
	for in, out := tar.NewReader(layer), tar.NewWriter(w); ; {
		h, err := in.Next()
		if errors.Is(err, io.EOF) {
			return out.Close()
		} else if err != nil {
			return err
		}
		if isOurs(h.Name) {
			continue
		}
		if err := out.WriteHeader(h); err != nil {
			return err
		}
		if _, err := io.Copy(out, in); err != nil {
			return err
		}
	}
}

func isOurs(name string) bool {
	return slices.ContainsFunc([]string{guestDir, wire.RunDir, outfit.KeepPathFile, "/" + outfit.SudoersFile}, func(ours string) bool {
		return strings.HasPrefix(path.Join("/", name)+"/", ours+"/")
	})
}

// member opens a file of a saved image, in which a layer that repeats another is a link to it.
func member(saved *io.SectionReader, name string) (io.Reader, error) {
	for archive := tar.NewReader(io.NewSectionReader(saved, 0, saved.Size())); ; {
		switch h, err := archive.Next(); {
		case err != nil:
			return nil, fmt.Errorf("looking for %s in a saved image: %w", name, err)
		case h.Name != name:
		case h.Typeflag == tar.TypeSymlink:
			return member(saved, path.Join(path.Dir(name), h.Linkname))
		default:
			return archive, nil
		}
	}
}
