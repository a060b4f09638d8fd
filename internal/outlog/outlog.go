// Package outlog stores the output of commands: immutable segments in the blob store, and a short
// tail in the database.
//
// A log over its limit keeps its beginning and its end. A reader is always told of the gap.
package outlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/store"
)

// ErrErased means that a log has been erased, and takes no more output.
var ErrErased = errors.New("the log has been erased")

// Logs is every command's log.
type Logs struct {
	db    *store.DB
	blobs blob.Store
	limit int64
}

// New returns logs that each keep about limit bytes of output.
func New(db *store.DB, blobs blob.Store, limit int64) *Logs {
	return &Logs{db: db, blobs: blobs, limit: limit}
}

// Log is one command's.
type Log struct {
	*Logs
	sandbox, command string
}

// Of returns a command's log.
func (l *Logs) Of(c store.Command) Log { return Log{l, c.Sandbox, c.ID} }

// EraseSandbox erases the logs of all of a sandbox's commands. It can be repeated.
func (l *Logs) EraseSandbox(ctx context.Context, sandbox string) error {
	if err := l.db.Write(ctx, func(tx *store.Tx) error { return tx.EraseSandboxLogs(ctx, sandbox) }); err != nil {
		return err
	}
	return l.blobs.Delete(ctx, "logs/"+sandbox)
}

// EraseBefore erases the logs of commands that were settled before a time, and whose result, if
// they have one, has been delivered.
func (l *Logs) EraseBefore(ctx context.Context, before time.Time) error {
	const batch = 256
	for {
		expired, err := l.db.ExpiredLogs(ctx, before, batch)
		if err != nil || len(expired) == 0 {
			return err
		}
		for _, c := range expired { // first, or a crash would leave segments that nothing names
			if err := l.Of(c).deleteSegments(ctx); err != nil {
				return err
			}
		}
		err = l.db.Write(ctx, func(tx *store.Tx) (err error) {
			for _, c := range expired {
				err = cmp.Or(err, tx.EraseLog(ctx, c.ID))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

// deleteSegments spares the blob store a call for most logs, which have only a tail.
func (l Log) deleteSegments(ctx context.Context) error {
	chunks, err := l.db.Chunks(ctx, l.command)
	if err != nil || !slices.ContainsFunc(chunks, func(c store.Chunk) bool { return c.Records == nil }) {
		return err
	}
	return l.blobs.Delete(ctx, l.prefix())
}

func (l Log) prefix() string { return "logs/" + l.sandbox + "/" + l.command }

// key names a segment by its range. So a write that arrives late, from an attempt that timed out or
// from a replica that has lost the sandbox, can only replace a segment with the same output.
func (l Log) key(c store.Chunk) string {
	return fmt.Sprintf("%s/%016x-%016x", l.prefix(), c.Start.Total(), c.End.Total())
}

// errMissing is a segment that the database lists and the blob store doesn't have whole.
var errMissing = errors.New("a segment of the log is missing")

// records returns a chunk's records, using *buf for a segment's.
func (l Log) records(ctx context.Context, c store.Chunk, buf *[]byte) ([]byte, error) {
	if c.Records != nil {
		return c.Records, nil
	}
	records, err := l.blobs.Get(ctx, l.key(c), *buf)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errMissing
	}
	if err != nil {
		return nil, fmt.Errorf("reading the log: %w", err)
	}
	*buf = records
	if size, err := record.Measure(records); err != nil || c.Start.Add(size) != c.End {
		return nil, errMissing
	}
	return records, nil
}
