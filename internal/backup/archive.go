package backup

import (
	"archive/tar"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"
)

// A backup is a tar file, compressed with zstd. An entry's size isn't known in advance, so a long
// one is several files: NAME, NAME~2 and so on.
const (
	pieceSize = 8 << 20
	// These are in each file's PAX header.
	paxMore = "SANDLOT.more" // the entry goes on in the next file
	paxSum  = "SANDLOT.crc"  // of the names and contents of all files up to this one
)

// ErrDamaged means that a backup isn't as it was written.
var ErrDamaged = errors.New("the backup is damaged")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

type writer struct {
	compressor *zstd.Encoder
	files      *tar.Writer
	sum        hash.Hash32
	began      time.Time

	name   string // of the entry that is being written
	pieces int
	piece  bytes.Buffer
}

func newWriter(out io.Writer, began time.Time) *writer {
	compressor, _ := zstd.NewWriter(out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)) // the options are valid
	return &writer{compressor: compressor, files: tar.NewWriter(compressor), sum: crc32.NewIEEE(), began: began}
}

// add adds an entry. After an error the backup is of no use, unless abandon succeeds.
func (w *writer) add(name string, fill func(io.Writer) error) error {
	w.name, w.pieces = name, 0
	if err := fill(w); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return w.flush(false)
}

// abandon drops an entry that has failed, unless some of it has gone out.
func (w *writer) abandon() bool {
	w.piece.Reset()
	return w.pieces == 0
}

func (w *writer) addJSON(name string, v any) error {
	return w.add(name, func(out io.Writer) error { return json.NewEncoder(out).Encode(v) })
}

func (w *writer) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if w.piece.Len() == pieceSize {
			err = w.flush(true)
		}
		taken, _ := w.piece.Write(p[n:min(len(p), n+pieceSize-w.piece.Len())])
		n += taken
	}
	return n, err
}

func (w *writer) flush(more bool) error {
	h := &tar.Header{Name: w.name, Size: int64(w.piece.Len()), Mode: 0o600, ModTime: w.began.Truncate(time.Second), Format: tar.FormatPAX}
	if w.pieces++; w.pieces > 1 {
		h.Name += fmt.Sprint("~", w.pieces)
	}
	h.PAXRecords = map[string]string{paxMore: fmt.Sprint(more), paxSum: addToSum(w.sum, h.Name, more, w.piece.Bytes())}
	if err := w.files.WriteHeader(h); err != nil {
		return err
	}
	_, err := w.piece.WriteTo(w.files)
	return err
}

func (w *writer) close() error { return cmp.Or(w.files.Close(), w.compressor.Close()) }

func addToSum(sum hash.Hash32, name string, more bool, content []byte) string {
	fmt.Fprintln(sum, name, more)
	sum.Write(content)
	return fmt.Sprintf("%08x", sum.Sum32())
}

// reader reads entries in order. It passes on no byte before it has checked it.
type reader struct {
	source       *source
	decompressor *zstd.Decoder
	files        *tar.Reader
	sum          hash.Hash32

	name  string // of the current entry
	more  bool
	piece bytes.Buffer
	err   error // the first, whatever a user of Read made of it
}

// source remembers an error that isn't the backup's fault.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

func newReader(in io.Reader) *reader {
	r := &reader{source: &source{Reader: in}, sum: crc32.NewIEEE()}
	r.decompressor, _ = zstd.NewReader(r.source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)) // the options are valid
	r.files = tar.NewReader(r.decompressor)
	return r
}

// next moves to the next entry.
func (r *reader) next() error {
	for r.more && r.err == nil {
		r.load()
	}
	if r.err == nil {
		if name := r.load(); r.err == nil {
			r.name = name
		}
	}
	return r.err
}

func (r *reader) Read(p []byte) (int, error) {
	for r.piece.Len() == 0 && r.more && r.err == nil {
		r.load()
	}
	if r.err != nil {
		return 0, r.err
	}
	return r.piece.Read(p)
}

// load reads one file, and returns its name.
func (r *reader) load() string {
	h, err := r.files.Next()
	if r.piece.Reset(); err == nil {
		_, err = r.piece.ReadFrom(io.LimitReader(r.files, pieceSize))
	}
	if err != nil {
		r.fail(err)
		return ""
	}
	if r.more = h.PAXRecords[paxMore] == "true"; h.PAXRecords[paxSum] != addToSum(r.sum, h.Name, r.more, r.piece.Bytes()) {
		r.err = damaged("%.200q doesn't match its checksum", h.Name)
	}
	return h.Name
}

func (r *reader) fail(err error) {
	switch {
	case r.source.err != nil:
		r.err = r.source.err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		r.err = damaged("it is cut short, after %.200q", r.name)
	default:
		r.err = damaged("it can't be read beyond %.200q (%v)", r.name, err)
	}
}

// finish reads what follows the last entry, where the compressed stream has its own checksum.
func (r *reader) finish() error {
	if _, err := io.Copy(io.Discard, r.decompressor); err != nil {
		r.fail(err)
	}
	return r.err
}
