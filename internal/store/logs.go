package store

import (
	"context"
	"math"
	"time"

	"github.com/sandlot/sandlot/internal/record"
)

// Chunk is a part of a command's log.
type Chunk struct {
	Start, End record.Position
	Records    []byte // nil if they are a segment in the blob store
}

// Size is how much output the chunk holds.
func (c Chunk) Size() int64 { return c.End.Total() - c.Start.Total() }

const (
	chunkColumns = "stdout_start, stderr_start, stdout_end, stderr_end, records"
	selectChunks = "SELECT " + chunkColumns + " FROM log_chunks WHERE command_id = $1"
)

func chunkFields(c *Chunk) []any {
	return []any{&c.Start[record.Stdout], &c.Start[record.Stderr], &c.End[record.Stdout], &c.End[record.Stderr], &c.Records}
}

// Chunks returns a whole log's chunks, in order.
func (r Reader) Chunks(ctx context.Context, command string) ([]Chunk, error) {
	return few(ctx, r, chunkFields, selectChunks+` ORDER BY end_offset`, command)
}

// ChunksBeyond returns the first chunks that end after the combined offset, and after from in
// either stream.
func (r Reader) ChunksBeyond(ctx context.Context, command string, offset int64, from record.Position, limit int) ([]Chunk, error) {
	return all(ctx, r, chunkFields, selectChunks+` AND end_offset > $2 AND (stdout_end > $3 OR stderr_end > $4) ORDER BY end_offset LIMIT $5`,
		command, offset, from[record.Stdout], from[record.Stderr], limit)
}

// AddChunk appends to a log. It returns ErrNotFound if the log has been erased.
func (tx *Tx) AddChunk(ctx context.Context, command string, c Chunk) error {
	if _, err := one(ctx, tx.Reader, scalar[string], `SELECT id FROM commands WHERE id = $1 AND NOT log_erased`, command); err != nil {
		return err
	}
	tx.Announce(NewsCommand, command)
	var records any // a nil slice isn't NULL to every driver
	if c.Records != nil {
		records = c.Records
	}
	return tx.insert(ctx, "log_chunks", chunkColumns+", command_id, end_offset", append(chunkFields(&c)[:4], records, command, c.End.Total()))
}

// DeleteChunks deletes the chunks that lie between two combined offsets.
func (tx *Tx) DeleteChunks(ctx context.Context, command string, from, to int64) error {
	return tx.exec(ctx, `DELETE FROM log_chunks WHERE command_id = $1 AND end_offset > $2 AND end_offset <= $3`, command, from, to)
}

// ExpiredLogs returns some of the commands that were settled before a time and still have a log,
// apart from those whose result hasn't been delivered.
func (r Reader) ExpiredLogs(ctx context.Context, before time.Time, limit int) ([]Command, error) {
	return all(ctx, r, func(c *Command) []any { return []any{&c.ID, &c.Sandbox} }, `
		SELECT id, sandbox_id FROM commands c WHERE settled_at <> 0 AND NOT log_erased AND settled_at < $1
		AND NOT EXISTS (SELECT 1 FROM results WHERE command_id = c.id AND delivered_at = 0) LIMIT $2`, micros{&before}, limit)
}

// EraseLog deletes a command's chunks.
func (tx *Tx) EraseLog(ctx context.Context, command string) error {
	if err := tx.exec(ctx, `UPDATE commands SET log_erased = TRUE WHERE id = $1`, command); err != nil {
		return err
	}
	return tx.DeleteChunks(ctx, command, 0, math.MaxInt64)
}

// EraseSandboxLogs deletes the chunks of all of a sandbox's commands, and refuses any more.
func (tx *Tx) EraseSandboxLogs(ctx context.Context, sandbox string) error {
	if err := tx.exec(ctx, `UPDATE commands SET log_erased = TRUE WHERE sandbox_id = $1`, sandbox); err != nil {
		return err
	}
	err := tx.exec(ctx, `UPDATE results SET incomplete = TRUE WHERE delivered_at = 0 AND command_id IN (SELECT id FROM commands WHERE sandbox_id = $1)`, sandbox)
	if err != nil {
		return err
	}
	return tx.exec(ctx, `DELETE FROM log_chunks WHERE command_id IN (SELECT id FROM commands WHERE sandbox_id = $1)`, sandbox)
}
