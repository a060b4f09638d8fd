package tarball

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/sandlot/sandlot/api"
)

// maxPadding is how much is read beyond a file's end.
const maxPadding = 1 << 20

// Read calls add with each entry of a tar file, which may be gzipped. It fails unless the file is whole.
func Read(r io.Reader, add func(*tar.Header, io.Reader) error) error {
	buffered := bufio.NewReaderSize(r, 128<<10)
	source := &endWatcher{Reader: buffered}
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return Malformed(err)
		}
		source.Reader = unzipped
	}
	for archive := tar.NewReader(source); ; {
		h, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && source.ended:
			return Malformed(io.ErrUnexpectedEOF)
		case errors.Is(err, io.EOF):
			// Only at its end does gzip compare its checksum.
			if _, err := io.CopyN(io.Discard, source, maxPadding); !errors.Is(err, io.EOF) {
				return Malformed(err)
			}
			return nil
		case err != nil:
			return Malformed(err)
		}
		if err := add(h, archive); err != nil {
			return fmt.Errorf("%.200q: %w", h.Name, err)
		}
	}
}

// endWatcher tells an archive that was cut between two entries from one that ends properly.
type endWatcher struct {
	io.Reader
	ended bool
}

func (w *endWatcher) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.ended = w.ended || (n == 0 && err != nil)
	return n, err
}

// Malformed blames the file for a failure to read it, unless that has a code of its own.
func Malformed(err error) error {
	if err == nil || api.CodeOf(err) != api.CodeInternal {
		return err
	}
	return api.Errorf(api.CodeInvalid, "it isn't a whole tar file: %v", err)
}
