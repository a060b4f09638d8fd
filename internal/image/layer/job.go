package layer

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/platform"
)

const (
	bufferSize = 256 << 10

	// WhiteoutPrefix begins the name of an archive's entry that deletes a file of the layers below.
	WhiteoutPrefix = ".wh."
)

// Job is a pull, a load or a build. The layers that it uses are safe from Sweep until it ends.
// It is safe for concurrent use.
type Job struct {
	store *Store
	meter *meter

	mu      sync.Mutex
	held    []oci.Digest
	cleanUp []func()
}

// Begin begins a job.
func (s *Store) Begin() *Job { return &Job{store: s, meter: s.newMeter("an image")} }

// End releases the job's layers, and erases its uploads.
func (j *Job) End() {
	for _, clean := range j.cleanUp {
		clean()
	}
	j.store.mu.Lock()
	defer j.store.mu.Unlock()
	for _, id := range j.held {
		if j.store.held[id]--; j.store.held[id] == 0 {
			delete(j.store.held, id)
		}
	}
	j.held, j.cleanUp = nil, nil
}

// Hold keeps a layer, and reports whether the store has it, or could get it from another server.
func (j *Job) Hold(id oci.Digest) bool {
	return j.HoldHere(id) || j.store.fetch(context.Background(), id) == nil && j.HoldHere(id)
}

// HoldHere is Hold that gets nothing.
func (j *Job) HoldHere(id oci.Digest) bool {
	j.store.mu.Lock()
	j.store.held[id]++
	j.held = append(j.held, id)
	j.store.mu.Unlock()
	_, err := j.store.Size(id)
	return err == nil
}

// Add reads a layer's archive, which may be compressed, to its end, and holds the layer. Unless
// want is empty it must have that digest, and isn't unpacked if the store has it.
func (j *Job) Add(ctx context.Context, want oci.Digest, r io.Reader) (id oci.Digest, err error) {
	defer func() {
		if err == nil {
			err = j.store.publish(ctx, id)
		}
	}()
	if want != "" && j.HoldHere(want) {
		_, err := j.read(ctx, want, r, func(io.Reader) error { return nil })
		return want, err
	}
	draft := j.store.newScratch()
	defer func() { err = errors.Join(explain(err), erase(draft)) }()
	var size int64
	id, err = j.read(ctx, want, r, func(archive io.Reader) (err error) {
		size, err = unpack(archive, filepath.Join(draft, rootDir), j.meter, true)
		return err
	})
	if err != nil || j.HoldHere(id) {
		return id, err
	}
	return id, j.install(draft, id, size)
}

// AddFiles is Extract for files that outlast the job. They are stored and held like a layer, under
// a random id, which no image can claim.
func (j *Job) AddFiles(ctx context.Context, r io.Reader) (id oci.Digest, err error) {
	draft := j.store.newScratch()
	defer func() { err = errors.Join(explain(err), erase(draft)) }()
	size, err := j.extract(ctx, r, draft)
	if err != nil {
		return "", err
	}
	id = oci.DigestOf([]byte(rand.Text()))
	j.HoldHere(id)
	if err := j.install(draft, id, size); err != nil {
		return "", err
	}
	return id, j.store.publish(ctx, id)
}

// install makes a draft part of the store.
func (j *Job) install(draft string, id oci.Digest, size int64) error {
	if err := os.WriteFile(filepath.Join(draft, sizeFile), strconv.AppendInt(nil, size, 10), 0o600); err != nil {
		return err
	}
	if err := syncFileSystem(draft); err != nil { // or a loss of power could leave it with empty files for good
		return err
	}
	if err := os.Rename(draft, j.store.path(id)); err != nil && !errors.Is(err, fs.ErrExist) { // another job was quicker
		return err
	}
	return nil
}

// read passes an archive to use, decompressed, and returns its digest.
func (j *Job) read(ctx context.Context, want oci.Digest, r io.Reader, use func(io.Reader) error) (oci.Digest, error) {
	plain, err := j.decompress(ctx, r, "a layer")
	if err != nil {
		return "", err
	}
	defer plain.Close()
	hash := sha256.New()
	archive := io.TeeReader(plain, hash)
	if err := use(archive); err != nil {
		return "", err
	}
	if _, err := io.Copy(io.Discard, archive); err != nil {
		return "", err
	}
	if want == "" {
		return oci.Sum(hash), nil
	}
	return want, want.Expect(oci.Sum(hash))
}

// Spool keeps an upload, decompressed, until the job ends.
func (j *Job) Spool(ctx context.Context, r io.Reader) (*io.SectionReader, error) {
	plain, err := j.decompress(ctx, r, "an upload")
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	f, err := os.Create(j.store.newScratch())
	if err != nil {
		return nil, explain(err)
	}
	j.atEnd(func() { f.Close() })
	if err := os.Remove(f.Name()); err != nil {
		return nil, err
	}
	size, err := io.CopyBuffer(meteredWriter{f, j.store.newMeter("an upload")}, plain, make([]byte, bufferSize))
	return io.NewSectionReader(f, 0, size), explain(err)
}

// Extract unpacks an archive of ordinary files, which last until the job ends.
func (j *Job) Extract(ctx context.Context, r io.Reader) (Stack, error) {
	dir := j.store.newScratch()
	j.atEnd(func() { _ = erase(dir) }) // or else the next Open does
	_, err := j.extract(ctx, r, dir)
	return Stack{filepath.Join(dir, rootDir)}, explain(err)
}

func (j *Job) extract(ctx context.Context, r io.Reader, dir string) (size int64, err error) {
	_, err = j.read(ctx, "", r, func(archive io.Reader) (err error) {
		size, err = unpack(archive, filepath.Join(dir, rootDir), j.store.newMeter("an upload"), false)
		return err
	})
	return size, err
}

func (j *Job) atEnd(clean func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.cleanUp = append(j.cleanUp, clean)
}

func (j *Job) decompress(ctx context.Context, r io.Reader, what string) (io.ReadCloser, error) {
	plain, err := oci.Decompress(r)
	if err != nil {
		return nil, damaged(err)
	}
	return &bounded{ReadCloser: plain, ctx: ctx, what: what, most: j.store.limits.MaxBytes}, nil
}

// bounded is a stream that ends with a context, and at a limit.
type bounded struct {
	io.ReadCloser
	ctx        context.Context
	what       string
	most, read int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	switch b.read += int64(n); {
	case b.ctx.Err() != nil:
		return 0, b.ctx.Err()
	case b.read > b.most:
		return 0, errTooLarge(b.what, b.most)
	case err != nil && !errors.Is(err, io.EOF):
		return n, damaged(err)
	}
	return n, err
}

// damaged blames the archive for an error in reading it, unless that has a cause of its own.
func damaged(err error) error {
	if _, known := errors.AsType[*api.Error](err); known || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return api.Errorf(api.CodeInvalid, "the archive is damaged or cut short: %v", err)
}

func explain(err error) error {
	if platform.IsDiskFull(err) {
		return errNoSpace()
	}
	return err
}
