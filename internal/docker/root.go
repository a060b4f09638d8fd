package docker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/sandlot/sandlot/driver"
)

// rootName is the engine's name for a stack of the server's layers, whose folders never change.
func (d *Driver) rootName(layers []string) string {
	return fmt.Sprintf("%s/%s:%.16x", ownRegistry, d.opts.Installation, sha256.Sum256([]byte(strings.Join(layers, "\x00"))))
}

// loadRoot copies one of the server's own images into the engine, unless it is there.
func (d *Driver) loadRoot(ctx context.Context, spec driver.Spec) (string, error) {
	layers := spec.Root.Layers
	name := d.rootName(layers)
	unlock, err := d.loading.Lock(ctx, name)
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, exists, err := d.inspectImage(ctx, name); exists || err != nil {
		return name, err
	}
	spec.Waiting("its image is being copied to the Docker engine")
	defer spec.Waiting("")
	// An engine takes the layers that it has on trust, unless it keeps its images in containerd.
	if known := d.knownLayers(ctx, layers); len(known) > 0 && d.sendRoot(ctx, layers, known) == nil {
		return name, nil
	}
	return name, d.sendRoot(ctx, layers, nil)
}

// knownLayers returns the digests of as many of the lowest layers as are an image in the engine.
func (d *Driver) knownLayers(ctx context.Context, layers []string) []string {
	for n := len(layers) - 1; n > 0; n-- {
		if base, exists, _ := d.inspectImage(ctx, d.rootName(layers[:n])); exists && len(base.RootFS.Layers) == n {
			return base.RootFS.Layers
		}
	}
	return nil
}

// sendRoot packs the layers above the known ones. They wait in a file, since their sizes must be sent first.
func (d *Driver) sendRoot(ctx context.Context, layers, known []string) error {
	spool, err := newSpool(d.opts.Scratch)
	if err != nil {
		return err
	}
	defer spool.Close()
	b := blueprint{name: d.rootName(layers), created: time.Now(), labels: d.labels(roleRoot)}
	var offset int64
	for i, folder := range layers {
		b.labels[labelTopLayer] = folder
		if i < len(known) {
			b.layers = append(b.layers, layerFile{digest: known[i]})
			continue
		}
		sum := sha256.New()
		if err := packLayer(ctx, folder, io.MultiWriter(spool, sum)); err != nil {
			return fmt.Errorf("packing its image for the Docker engine: %w", err)
		}
		end, err := spool.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		b.layers = append(b.layers, layerFile{fmt.Sprintf("sha256:%x", sum.Sum(nil)), io.NewSectionReader(spool, offset, end-offset)})
		offset = end
	}
	return d.load(ctx, b)
}

// newSpool returns a file that goes when it is closed.
func newSpool(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "layers-")
	if err == nil {
		_ = os.Remove(file.Name()) // which can't fail where there are layers
	}
	return file, err
}
