package layer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/image/oci"
)

const (
	blobPrefix = "layers"
	// recordTime is how long a shared layer may wait for the record that needs it.
	recordTime = 24 * time.Hour
)

// Share makes the store a cache of layers that several servers keep as blobs. It comes before any job.
func (s *Store) Share(blobs blob.Store) { s.shared = blobs }

// Inherit is Share for a server that is alone. It adds no blob, but a restore or a migration may have
// left it layers that replicas had made blobs of.
func (s *Store) Inherit(blobs blob.Store) { s.shared, s.alone = blobs, true }

func blobKey(id oci.Digest) string { return blobPrefix + "/" + id.Hex() }

// publish makes sure that other servers can get a layer which is held.
func (s *Store) publish(ctx context.Context, id oci.Digest) error {
	if s.shared == nil || s.alone {
		return nil
	}
	if _, err := s.shared.Size(ctx, blobKey(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	archive, sink := io.Pipe()
	defer archive.Close()
	go func() {
		packed, _ := zstd.NewWriter(sink, zstd.WithEncoderLevel(zstd.SpeedFastest)) // the option is valid
		sink.CloseWithError(cmp.Or(s.Pack(ctx, id, packed), packed.Close()))
	}()
	return s.shared.Write(ctx, blobKey(id), archive)
}

// Fetch gets those of some layers that only other servers have.
func (s *Store) Fetch(ctx context.Context, ids ...oci.Digest) error {
	for _, id := range ids {
		if err := s.fetch(ctx, id); err != nil {
			return fmt.Errorf("getting the layer %s from the blob store: %w", id, err)
		}
	}
	return nil
}

func (s *Store) fetch(ctx context.Context, id oci.Digest) error {
	if s.shared == nil {
		return nil
	}
	unlock, err := s.fetching.Lock(ctx, string(id))
	if err != nil {
		return err
	}
	defer unlock()
	job := s.Begin()
	defer job.End()
	if job.HoldHere(id) {
		return nil
	}
	archive, err := s.shared.Open(ctx, blobKey(id))
	if err != nil {
		return err
	}
	defer archive.Close()
	return job.Unpack(ctx, id, archive)
}

// SweepShared deletes the shared layers that nothing wants, and shares the wanted ones that are only here.
func (s *Store) SweepShared(ctx context.Context, now time.Time, wanted func() (map[oci.Digest]bool, error)) error {
	if s.shared == nil {
		return nil
	}
	stored := map[oci.Digest]time.Time{}
	for o, err := range s.shared.List(ctx, blobPrefix) {
		if err != nil {
			return err
		}
		stored[oci.FromHex(path.Base(o.Key))] = o.Modified
	}
	keep, err := wanted()
	if err != nil {
		return err
	}
	for id, at := range stored {
		if !keep[id] && now.Sub(at) > recordTime {
			err = errors.Join(err, s.shared.Delete(ctx, blobKey(id)))
		}
	}
	job := s.Begin()
	defer job.End()
	for id := range keep {
		if _, has := stored[id]; !has && job.HoldHere(id) {
			err = errors.Join(err, s.publish(ctx, id))
		}
	}
	return err
}
