package layer

import (
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/sandlot/sandlot/internal/image/oci"
)

// Pack writes a layer that a job holds as an archive, for Unpack. It has another digest than the original's.
func (s *Store) Pack(ctx context.Context, id oci.Digest, w io.Writer) error {
	return pack(ctx, s.path(id, rootDir), w)
}

// Unpack is Add for what Pack wrote. It takes the id on trust, so the archive must be the installation's own.
func (j *Job) Unpack(ctx context.Context, id oci.Digest, r io.Reader) (err error) {
	if j.HoldHere(id) {
		return nil
	}
	draft := j.store.newScratch()
	defer func() { err = errors.Join(explain(err), erase(draft)) }()
	var size int64
	_, err = j.read(ctx, "", r, func(archive io.Reader) (err error) {
		size, err = unpack(archive, filepath.Join(draft, rootDir), j.meter, true)
		return err
	})
	if err != nil {
		return err
	}
	return j.install(draft, id, size)
}
