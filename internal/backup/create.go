package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/buildinfo"
	"github.com/sandlot/sandlot/internal/checkpoint"
	"github.com/sandlot/sandlot/internal/image/layer"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/store"
)

// Source is a running installation.
type Source struct {
	DB          *store.DB
	Blobs       blob.Store
	Layers      *layer.Store
	Checkpoints *checkpoint.Service
	Driver      string
	Key         *seal.Key
}

// Options says what a backup takes beyond the records and what they name.
type Options struct {
	Checkpoints bool   // those that the driver keeps outside the blob store
	Volumes     bool   // only with Checkpoints
	KeyFile     []byte // the content of the key's file; nil to leave it out
}

// creation is one backup under way.
type creation struct {
	Source
	out     *writer
	summary Summary
	inBlobs map[string]bool // the checkpoints and layers that were blobs, by their entries' names
}

// Create writes a backup. After an error it lacks its end, so that nothing takes it for a whole one.
func Create(ctx context.Context, out io.Writer, s Source, o Options) error {
	tables, err := store.Tables(ctx, store.SchemaVersion())
	if err != nil {
		return err
	}
	hold, err := blob.NewHold(ctx, s.Blobs)
	if err != nil {
		return err
	}
	defer hold.Release(ctx)
	defer s.Checkpoints.SuspendErasing()()
	layers := s.Layers.Begin()
	defer layers.End()

	manifest := Manifest{
		Format: format, Schema: store.SchemaVersion(), Sandlot: buildinfo.Version(), TakenAt: store.Now(), Driver: s.Driver,
		HasVolumes: o.Volumes, HasKey: o.KeyFile != nil, KeyCheck: s.Key.Seal("", keyPlace),
	}
	moment, err := s.DB.Moment(ctx)
	if err != nil {
		return err
	}
	defer moment.Close()
	manifest.Installation = moment.Installation
	held, err := holdLayers(ctx, moment.Reader, layers)
	if err != nil {
		return err
	}
	var holdings []driver.Holding
	if o.Checkpoints {
		if holdings, err = s.Checkpoints.Named(ctx, moment.Reader, o.Volumes); err != nil {
			return err
		}
	}

	c := &creation{Source: s, out: newWriter(out, manifest.TakenAt), inBlobs: map[string]bool{}}
	if o.Volumes {
		if err := c.noteOtherDrivers(ctx, moment.Reader, holdings); err != nil {
			return err
		}
	}
	for _, step := range []func() error{
		func() error { return hold.Mark(ctx) },
		func() error { return c.addManifest(manifest, o.KeyFile) },
		func() error { return c.addRecords(ctx, moment, tables) },
		func() error { return hold.Visit(ctx, c.addBlob) },
		func() error { return c.addLayers(ctx, held) },
		func() error { return c.addHoldings(ctx, holdings) },
		func() error { return c.out.addJSON(entrySummary, c.summary) },
		c.out.close,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// holdLayers holds the layers of every image, and says of each whether this server has it.
func holdLayers(ctx context.Context, r store.Reader, job *layer.Job) (map[oci.Digest]bool, error) {
	held := map[oci.Digest]bool{}
	images, err := r.Images(ctx)
	for _, img := range images {
		for _, id := range img.Config.Layers {
			held[id] = job.HoldHere(id)
		}
	}
	return held, err
}

func (c *creation) addManifest(m Manifest, keyFile []byte) error {
	if err := c.out.addJSON(entryManifest, m); err != nil || !m.HasKey {
		return err
	}
	return c.out.add(entryKey, func(w io.Writer) error {
		_, err := w.Write(keyFile)
		return err
	})
}

func (c *creation) addRecords(ctx context.Context, moment *store.Moment, tables []store.Table) error {
	defer moment.Close() // early, since the database keeps old rows for it
	for _, t := range tables {
		err := c.out.add(entryRecords+t.Name, func(w io.Writer) error {
			n, err := writeRows(w, t, moment.Rows(ctx, t))
			c.summary.Records += n
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *creation) addBlob(key string, content io.Reader) error {
	if strings.HasPrefix(key, entryCheckpoint) || strings.HasPrefix(key, entryLayer) {
		c.inBlobs[strings.TrimSuffix(key, ".tar")] = true
	}
	c.summary.Blobs++
	return c.out.add(entryBlob+key, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

func (c *creation) addLayers(ctx context.Context, held map[oci.Digest]bool) error {
	for _, id := range slices.Sorted(maps.Keys(held)) {
		switch name := entryLayer + id.Hex(); {
		case c.inBlobs[name]:
		case !held[id]:
			c.lacks(name, "the server doesn't have it")
		default:
			c.summary.Layers++
			if err := c.out.add(name, func(w io.Writer) error { return c.Layers.Pack(ctx, id, w) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *creation) addHoldings(ctx context.Context, holdings []driver.Holding) error {
	for _, h := range holdings {
		name, count := entryVolume+h.ID, &c.summary.Volumes
		if h.Checkpoint {
			name, count = entryCheckpoint+h.ID, &c.summary.Checkpoints
		}
		if c.inBlobs[name] {
			continue
		}
		err := c.out.add(name, func(w io.Writer) error { return c.Checkpoints.ExportHolding(ctx, h, w) })
		switch {
		case err == nil:
			*count++
		case ctx.Err() != nil || !c.out.abandon():
			return err
		case !errors.Is(err, checkpoint.ErrNoVolume): // one sandbox that hangs mustn't cost the backup of all
			c.summary.Missing = append(c.summary.Missing, err.Error())
		}
	}
	return nil
}

// noteOtherDrivers names the volumes that another driver made, and this one doesn't see.
func (c *creation) noteOtherDrivers(ctx context.Context, r store.Reader, holdings []driver.Holding) error {
	sandboxes, err := r.ProvisionedSandboxes(ctx)
	for _, sb := range sandboxes {
		if other := sb.Settings.Driver; other != c.Driver && !slices.Contains(holdings, driver.Holding{ID: sb.ID}) {
			c.lacks(entryVolume+sb.ID, fmt.Sprintf("the %s driver has it, and this backup is of %s; take one with --driver %[1]s, or purge the sandbox", other, c.Driver))
		}
	}
	return err
}

func (c *creation) lacks(name, why string) {
	c.summary.Missing = append(c.summary.Missing, fmt.Sprintf("%s: %s", name, why))
}
