package outlog

import (
	"context"
	"errors"
	"math"

	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/store"
)

// Skip leaves a stream out, when it is that stream's part of a reader's position.
const Skip = math.MaxInt64

const (
	chunksPerQuery = 64
	// maxPiece keeps an event short enough to cross a connection that is often cut.
	maxPiece = 64 << 10
)

// Piece is a run of one stream: its bytes, or how many of them the log no longer holds.
type Piece struct {
	Stream  record.Stream
	Offset  int64
	Data    []byte // valid only during the call that it is passed to
	Dropped int64
}

// Reader reads a log in order.
type Reader struct {
	log      Log
	position record.Position
	offset   int64 // no chunk that ends here or before has anything left for this reader
	buf      []byte
}

// NewReader returns a reader of what lies beyond from.
func (l Log) NewReader(from record.Position) *Reader { return &Reader{log: l, position: from} }

// Read passes on everything that is stored beyond the reader's position. It can be called again
// when there is more.
func (r *Reader) Read(ctx context.Context, emit func(Piece) error) error {
	for {
		chunks, err := r.log.db.ChunksBeyond(ctx, r.log.command, r.offset, r.position, chunksPerQuery)
		if err != nil {
			return err
		}
		for _, c := range chunks {
			if err := r.readChunk(ctx, c, emit); err != nil {
				return err
			}
			r.offset = c.End.Total()
		}
		if len(chunks) < chunksPerQuery {
			return nil
		}
	}
}

func (r *Reader) readChunk(ctx context.Context, c store.Chunk, emit func(Piece) error) error {
	records, err := r.log.records(ctx, c, &r.buf)
	at := c.Start
	if errors.Is(err, errMissing) { // dropped since it was listed
		at = c.End
	} else if err != nil {
		return err
	}
	for stream, start := range at {
		if from := r.position[stream]; from < start {
			r.position[stream] = start
			if err := emit(Piece{Stream: record.Stream(stream), Offset: from, Dropped: start - from}); err != nil {
				return err
			}
		}
	}
	for stream, data := range record.All(records) {
		at[stream] += int64(len(data))
		for from := r.position[stream]; from < at[stream]; from = r.position[stream] {
			unread := data[int64(len(data))-(at[stream]-from):]
			unread = unread[:min(len(unread), maxPiece)]
			r.position[stream] += int64(len(unread))
			if err := emit(Piece{Stream: stream, Offset: from, Data: unread}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Locate turns an offset in the combined output into a position. That lies before the offset if
// the log ends first, or if the offset is in a gap: then it is where the gap begins.
func (l Log) Locate(ctx context.Context, offset int64) (at record.Position, err error) {
	if offset == 0 {
		return at, nil
	}
	chunks, err := l.db.Chunks(ctx, l.command)
	if err != nil {
		return at, err
	}
	for _, c := range chunks {
		if c.Start.Total() > offset {
			break
		}
		if c.End.Total() <= offset {
			at = c.End
			continue
		}
		records, err := l.records(ctx, c, new([]byte))
		if err != nil && !errors.Is(err, errMissing) {
			return at, err
		}
		at = c.Start
		for stream, data := range record.All(records) {
			at[stream] += min(int64(len(data)), offset-at.Total())
		}
	}
	return at, nil
}

// Gap returns the range that the log has dropped so far. It is empty if there is none.
func (l Log) Gap(ctx context.Context) (from, to record.Position, err error) {
	chunks, err := l.db.Chunks(ctx, l.command)
	for _, c := range chunks {
		if c.Start != from {
			return from, c.Start, nil
		}
		from = c.End
	}
	return from, from, err
}
