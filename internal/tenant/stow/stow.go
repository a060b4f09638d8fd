// Package stow keeps the checkpoints of a driver that can't reach its volumes from outside. Each is
// a tar file that the guest makes of a paused workload, in the blob store.
//
// The guest isn't trusted. What it sends is bounded and checked, and is never unpacked on the
// server. Nothing shows that it is a true copy.
package stow

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/blob"
)

// DefaultMaxBytes bounds a tar file.
const DefaultMaxBytes = 32 << 30

// The prefixes of the blobs. A sandbox's tar is its volume, until Fill has unpacked it.
const (
	checkpoints = "checkpoints"
	pending     = "volumes"
)

// ErrNoVolume is how Visit says that a sandbox has none.
var ErrNoVolume = errors.New("the sandbox has no volume")

// Volumes is what a driver supplies.
type Volumes interface {
	// Visit calls use with a new connection, which use closes, to a guest that has the sandbox's
	// volume: its instance's, or else that of a box that lasts only as long.
	Visit(ctx context.Context, sandbox string, use func(net.Conn) error) error
	// Volumes lists the sandboxes that have one.
	Volumes(ctx context.Context) ([]string, error)
}

// Options are a Store's.
type Options struct {
	Blobs    blob.Store
	Volumes  Volumes
	MaxBytes int64 // zero for DefaultMaxBytes
}

// Store is a driver's checkpoints. It keeps nothing in memory, so replicas can share them.
type Store struct{ opts Options }

var _ driver.Checkpointer = (*Store)(nil)

// New returns a Store.
func New(opts Options) *Store {
	opts.MaxBytes = cmp.Or(opts.MaxBytes, DefaultMaxBytes)
	return &Store{opts: opts}
}

// key names one object whatever the id is, and never a whole prefix.
func key(prefix, id string) string { return prefix + "/" + strings.ReplaceAll(id, "/", "_") + ".tar" }

// Checkpoint implements driver.Checkpointer.
func (s *Store) Checkpoint(ctx context.Context, sandbox, checkpoint string, hold driver.Hold) error {
	to := key(checkpoints, checkpoint)
	if err := s.requireNew(ctx, checkpoint); err != nil {
		return err
	}
	if err := s.copy(ctx, key(pending, sandbox), to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := s.opts.Volumes.Visit(ctx, sandbox, func(conn net.Conn) error { return s.pack(ctx, conn, to, hold) })
	if errors.Is(err, ErrNoVolume) {
		return s.opts.Blobs.Write(ctx, to, strings.NewReader(emptyTar))
	}
	return err
}

// Clone implements driver.Checkpointer. It only stores the copy, for the next Start to Fill with.
func (s *Store) Clone(ctx context.Context, checkpoint, sandbox string) error {
	return unavailable(checkpoint, s.copy(ctx, key(checkpoints, checkpoint), key(pending, sandbox)))
}

// RemoveCheckpoint implements driver.Checkpointer.
func (s *Store) RemoveCheckpoint(ctx context.Context, checkpoint string) error {
	return s.opts.Blobs.Delete(ctx, key(checkpoints, checkpoint))
}

// Export implements driver.Checkpointer.
func (s *Store) Export(ctx context.Context, checkpoint string, w io.Writer) error {
	return s.read(ctx, checkpoint, func(tar io.Reader) error {
		_, err := io.Copy(w, tar)
		return err
	})
}

// Import implements driver.Checkpointer. The file may be gzipped.
func (s *Store) Import(ctx context.Context, checkpoint string, r io.Reader, maxBytes int64) error {
	err := s.requireNew(ctx, checkpoint)
	if err == nil {
		r, err = unzipped(r)
	}
	if err != nil {
		return err
	}
	return s.admit(ctx, key(checkpoints, checkpoint), r, min(maxBytes, s.opts.MaxBytes))
}

// Holdings implements driver.Checkpointer.
func (s *Store) Holdings(ctx context.Context) (all []driver.Holding, _ error) {
	sandboxes, err := s.opts.Volumes.Volumes(ctx)
	if err != nil {
		return nil, err
	}
	for _, prefix := range []string{pending, checkpoints} {
		for object, err := range s.opts.Blobs.List(ctx, prefix) {
			if err != nil {
				return nil, err
			}
			switch id, ours := strings.CutSuffix(strings.TrimPrefix(object.Key, prefix+"/"), ".tar"); {
			case ours && prefix == pending:
				sandboxes = append(sandboxes, id)
			case ours:
				all = append(all, driver.Holding{ID: id, Checkpoint: true})
			}
		}
	}
	slices.Sort(sandboxes)
	for _, id := range slices.Compact(sandboxes) {
		all = append(all, driver.Holding{ID: id})
	}
	return all, nil
}

// Size implements driver.Checkpointer.
func (s *Store) Size(ctx context.Context, h driver.Holding) (int64, error) {
	if h.Checkpoint {
		size, err := s.opts.Blobs.Size(ctx, key(checkpoints, h.ID))
		return size, unavailable(h.ID, err)
	}
	size, err := s.opts.Blobs.Size(ctx, key(pending, h.ID))
	if errors.Is(err, fs.ErrNotExist) {
		err = s.opts.Volumes.Visit(ctx, h.ID, func(conn net.Conn) (err error) {
			size, err = measure(ctx, conn)
			return err
		})
	}
	if errors.Is(err, ErrNoVolume) {
		return 0, nil
	}
	return size, err
}

func (s *Store) requireNew(ctx context.Context, checkpoint string) error {
	found, err := s.has(ctx, key(checkpoints, checkpoint))
	if found {
		return api.Errorf(api.CodeExists, "checkpoint %s exists", checkpoint)
	}
	return err
}

func (s *Store) has(ctx context.Context, key string) (bool, error) {
	_, err := s.opts.Blobs.Size(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) read(ctx context.Context, checkpoint string, use func(tar io.Reader) error) error {
	tar, err := s.opts.Blobs.Open(ctx, key(checkpoints, checkpoint))
	if err != nil {
		return unavailable(checkpoint, err)
	}
	defer tar.Close()
	return use(tar)
}

func unavailable(checkpoint string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return api.Errorf(api.CodeCheckpointUnavailable, "the files of checkpoint %s are gone", checkpoint)
	}
	return err
}
