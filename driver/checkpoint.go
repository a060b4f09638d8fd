package driver

import (
	"context"
	"io"
	"iter"

	"github.com/sandlot/sandlot/api"
)

// Checkpointer is a Driver that keeps immutable copies of volumes. The caller names them, and
// each appears whole or not at all. One that is missing is api.CodeCheckpointUnavailable, and a
// lack of room api.CodeNoSpace. These calls may overlap with any other.
type Checkpointer interface {
	// Checkpoint copies a sandbox's volume as it is at one moment, and syncs the copy. A driver that
	// needs the volume still for that calls hold first.
	Checkpoint(ctx context.Context, sandbox, checkpoint string, hold Hold) error

	// Clone replaces the volume of a sandbox that has no instance, if it has one, with a copy of a
	// checkpoint. The copy doesn't depend on the checkpoint.
	Clone(ctx context.Context, checkpoint, sandbox string) error

	// RemoveCheckpoint can be repeated.
	RemoveCheckpoint(ctx context.Context, checkpoint string) error

	// Changes lists what differs between two checkpoints, ordered by path, element by element. An
	// empty from stands for an empty volume.
	Changes(ctx context.Context, from, to string) iter.Seq2[api.Change, error]

	// Export writes a checkpoint as a tar file, which Import makes a checkpoint of again. Import
	// refuses one that would take more than maxBytes.
	Export(ctx context.Context, checkpoint string, w io.Writer) error
	Import(ctx context.Context, checkpoint string, r io.Reader, maxBytes int64) error

	// Holdings lists every volume and checkpoint, whether or not a record owns it.
	Holdings(ctx context.Context) ([]Holding, error)
	// Size returns the bytes of a holding's files, some of which it may share with others.
	Size(ctx context.Context, h Holding) (int64, error)
}

// Hold keeps a sandbox's processes from running until release is called.
type Hold func() (release func(), err error)

// Holding is a volume, named by its sandbox, or a checkpoint.
type Holding struct {
	ID         string
	Checkpoint bool
}

// Layerer is a Driver on which images can be built.
type Layerer interface {
	// ExportLayer writes the changes to the root of a sandbox that persists everything, as an
	// uncompressed OCI layer. None of the sandbox's processes may be running. Without
	// Persistence, the sandbox is RootOnly and still has its instance.
	ExportLayer(ctx context.Context, sandbox string, w io.Writer) error
}
