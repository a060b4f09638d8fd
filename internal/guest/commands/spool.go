package commands

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/notify"
	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/wire"
)

const (
	blockSize     = 1 << 20  // one batch
	maxSpool      = 8 << 20  // one command
	maxTotalSpool = 64 << 20 // beyond this, each command holds only what it last read

	maxLinger = 2 * time.Millisecond
)

// fullBlocks spares a flood of output the growing and collecting of its blocks.
var fullBlocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// spool holds a command's output until the server has stored it.
//
// Output is kept in blocks, and a block that has been offered to the server never changes. The
// server stores whole blocks, so the offset that it comes back with always falls between two.
type spool struct {
	total   *atomic.Int64 // shared by the guest's spools
	changed notify.Signal

	mu      sync.Mutex
	blocks  []block
	offered int   // how many of them have been sent
	stored  int64 // the offset of blocks[0]
	held    int64 // encoded bytes in blocks
	exit    *wire.Exit
}

type block struct {
	records []byte
	size    int64 // of the output in it
}

// add never blocks; a writer that can wait calls awaitRoom first.
func (s *spool) add(stream record.Stream, data []byte) {
	s.mu.Lock()
	last := len(s.blocks) - 1
	if last < s.offered || len(s.blocks[last].records)+record.MaxHeader+len(data) > blockSize {
		var next block
		if last >= 0 && s.blocks[last].size >= readSize {
			next.records = fullBlocks.Get().(*[blockSize]byte)[:0]
		}
		s.blocks = append(s.blocks, next)
		last++
	}
	b := &s.blocks[last]
	before := len(b.records)
	b.records, b.size = record.Append(b.records, stream, data), b.size+int64(len(data))
	s.account(len(b.records) - before)
	s.mu.Unlock()
	s.changed.Broadcast()
}

func (s *spool) account(bytes int) {
	s.held += int64(bytes)
	s.total.Add(int64(bytes))
}

func (s *spool) awaitRoom(ctx context.Context) error {
	return s.changed.Until(ctx, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.held == 0 || s.held < maxSpool && s.total.Load() < maxTotalSpool
	})
}

// seal ends the output.
func (s *spool) seal(exit wire.Exit) {
	s.mu.Lock()
	s.exit = &exit
	s.mu.Unlock()
	s.changed.Broadcast()
}

// ack drops the output before offset.
func (s *spool) ack(offset int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.offered > 0 && offset >= s.stored+s.blocks[0].size {
		b := s.blocks[0]
		s.account(-len(b.records))
		if cap(b.records) == blockSize {
			fullBlocks.Put((*[blockSize]byte)(b.records[:blockSize]))
		}
		s.blocks[0] = block{}
		s.blocks, s.offered, s.stored = s.blocks[1:], s.offered-1, s.stored+b.size
		s.changed.Broadcast()
	}
	if offset != s.stored {
		return api.Errorf(api.CodeConflict, "the guest holds output from offset %d, not %d", s.stored, offset)
	}
	return nil
}

// next waits for the batch at offset. A full block goes at once, so that it travels while the server
// stores the one before. Any other goes on growing until everything before it is acknowledged.
func (s *spool) next(ctx context.Context, offset int64) (batch wire.Batch, b block, err error) {
	if offset == 0 {
		s.linger(ctx)
	}
	err = s.changed.Until(ctx, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		i, at := 0, s.stored
		for ; i < len(s.blocks) && at < offset; i++ {
			at += s.blocks[i].size
		}
		left := len(s.blocks) - i
		if at != offset || left < 2 && i > 0 || left == 0 && s.exit == nil {
			return false
		}
		batch = wire.Batch{Offset: offset, Empty: left == 0, Exit: s.exit, Last: s.exit != nil && left <= 1}
		if !batch.Empty {
			b, s.offered = s.blocks[i], max(s.offered, i+1)
		}
		return true
	})
	return batch, b, err
}

// linger holds the first output back for a moment, or until the exit. Most commands print once and
// end, and both then take one batch and one transaction.
func (s *spool) linger(ctx context.Context) {
	await := func(ctx context.Context, holds func() bool) {
		_ = s.changed.Until(ctx, func() bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.exit != nil || holds()
		})
	}
	await(ctx, func() bool { return s.held > 0 || s.stored > 0 })
	ctx, cancel := context.WithTimeout(ctx, maxLinger)
	defer cancel()
	await(ctx, func() bool { return s.held >= readSize })
}

func (s *spool) discard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.account(-int(s.held))
	s.blocks, s.offered = nil, 0
}
