package stow

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"io"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tarball"
)

// reserve is what tar files leave free, for logs and the database.
const reserve = 128 << 20

var emptyTar = strings.Repeat("\x00", 1024)

// admit stores a tar file while it checks it. Nothing appears unless all of it is fit to unpack.
func (s *Store) admit(ctx context.Context, key string, r io.Reader, maxBytes int64) error {
	r, err := s.withinRoom(ctx, &bounded{r, maxBytes, api.Errorf(api.CodeTooLarge, "the checkpoint would take more than %d bytes", maxBytes)})
	if err != nil {
		return err
	}
	checked, into := io.Pipe()
	stored := make(chan error, 1)
	go func() {
		err := s.opts.Blobs.Write(ctx, key, checked)
		stored <- err
		checked.CloseWithError(err)
	}()
	sink := &faulting{Writer: into}
	refusal := check(io.TeeReader(r, sink))
	into.CloseWithError(refusal)
	if err := <-stored; sink.failed || refusal == nil {
		return err
	}
	return cmp.Or(ctx.Err(), refusal)
}

func (s *Store) copy(ctx context.Context, from, to string) error {
	source, err := s.opts.Blobs.Open(ctx, from)
	if err != nil {
		return err
	}
	defer source.Close()
	r, err := s.withinRoom(ctx, source)
	if err != nil {
		return err
	}
	return s.opts.Blobs.Write(ctx, to, r)
}

func (s *Store) withinRoom(ctx context.Context, r io.Reader) (io.Reader, error) {
	free, err := s.opts.Blobs.Free(ctx)
	full := api.Errorf(api.CodeNoSpace, "the blob store has %d MiB free, which is too little for the checkpoint; delete some, or run gc", free>>20)
	return &bounded{r, free - reserve, full}, err
}

// bounded fails once more than left bytes have been read.
type bounded struct {
	io.Reader
	left int64
	over error
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, b.over
	}
	return n, err
}

// faulting tells a failure of the blob store from one of the file.
type faulting struct {
	io.Writer
	failed bool
}

func (f *faulting) Write(p []byte) (int, error) {
	n, err := f.Writer.Write(p)
	f.failed = f.failed || err != nil
	return n, err
}

func isZipped(r *bufio.Reader) bool {
	magic, _ := r.Peek(2)
	return string(magic) == "\x1f\x8b"
}

func unzipped(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	if !isZipped(buffered) {
		return buffered, nil
	}
	plain, err := gzip.NewReader(buffered)
	return plain, tarball.Malformed(err)
}
