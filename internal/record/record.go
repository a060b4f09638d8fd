// Package record encodes a command's two output streams as one sequence that keeps their order.
//
// The guest spools records, and the server stores them unchanged, so this is a stored format. A
// record is a uvarint, the length shifted left with the stream in the low bit, and then the bytes.
package record

import (
	"encoding/binary"
	"errors"
	"iter"
)

// Stream is Stdout or Stderr.
type Stream uint8

// The two streams.
const (
	Stdout Stream = iota
	Stderr
)

// Position counts the bytes of each Stream that lie before some point in the output.
type Position [2]int64

// Total is the same point as an offset in the combined output.
func (p Position) Total() int64 { return p[Stdout] + p[Stderr] }

// Add returns the position that lies q after p.
func (p Position) Add(q Position) Position {
	return Position{p[Stdout] + q[Stdout], p[Stderr] + q[Stderr]}
}

// MaxHeader is the most that a record adds to its bytes.
const MaxHeader = binary.MaxVarintLen64

// ErrMalformed means that bytes aren't a sequence of whole records.
var ErrMalformed = errors.New("malformed output records")

// Append adds a record to records. data must not be empty.
func Append(records []byte, stream Stream, data []byte) []byte {
	return append(binary.AppendUvarint(records, uint64(len(data))<<1|uint64(stream)), data...)
}

// Measure checks records and returns how much of each stream they hold.
func Measure(records []byte) (Position, error) {
	var size Position
	for len(records) > 0 {
		stream, data, rest := cut(records)
		if data == nil {
			return Position{}, ErrMalformed
		}
		size[stream] += int64(len(data))
		records = rest
	}
	return size, nil
}

// All yields each record, and ends early at a malformed one.
func All(records []byte) iter.Seq2[Stream, []byte] {
	return func(yield func(Stream, []byte) bool) {
		for stream, data, rest := cut(records); data != nil; stream, data, rest = cut(rest) {
			if !yield(stream, data) {
				return
			}
		}
	}
}

// cut splits off the first record; data is nil if there is none.
func cut(records []byte) (stream Stream, data, rest []byte) {
	header, n := binary.Uvarint(records)
	size := header >> 1
	if n <= 0 || size == 0 || size > uint64(len(records)-n) {
		return 0, nil, nil
	}
	end := n + int(size)
	return Stream(header & 1), records[n:end:end], records[end:]
}
