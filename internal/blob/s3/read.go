package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Open implements blob.Store.
func (s *Store) Open(ctx context.Context, key string) (io.ReadSeekCloser, error) {
	o, err := s.open(ctx, key)
	if err != nil {
		return nil, err
	}
	return o, nil
}

func (s *Store) open(ctx context.Context, key string) (*object, error) {
	ctx, cancel := context.WithCancel(ctx)
	o := &object{ctx: ctx, cancel: cancel, store: s, key: key}
	err := s.retry(ctx, func() error {
		reply, err := s.send(ctx, request{method: http.MethodGet, key: key})
		if err != nil {
			return err
		}
		if reply.ContentLength < 0 {
			return errors.Join(errors.New("it gave no length for an object"), reply.Body.Close())
		}
		o.body, o.size, o.version = reply.Body, reply.ContentLength, reply.Header.Get("ETag")
		return nil
	})
	if err != nil {
		cancel()
	}
	return o, err
}

// object reads one version of an object. After a seek or a broken connection it asks for the rest.
type object struct {
	ctx     context.Context
	cancel  context.CancelFunc
	store   *Store
	key     string
	version string
	size    int64
	offset  int64

	body       io.ReadCloser // nil if there is none
	bodyOffset int64
}

func (o *object) Read(p []byte) (n int, err error) {
	if o.offset >= o.size {
		return 0, io.EOF
	}
	err = o.store.retry(o.ctx, func() (err error) {
		if o.body == nil || o.bodyOffset != o.offset {
			if err := o.resume(); err != nil {
				return err
			}
		}
		if n, err = o.body.Read(p); err != nil {
			o.hangUp()
		}
		if n > 0 {
			return nil
		}
		return err
	})
	o.offset += int64(n)
	o.bodyOffset += int64(n)
	return n, err
}

func (o *object) resume() error {
	o.hangUp()
	reply, err := o.store.send(o.ctx, request{method: http.MethodGet, key: o.key, header: http.Header{"Range": {fmt.Sprintf("bytes=%d-", o.offset)}}})
	if err != nil {
		return err
	}
	if reply.ContentLength != o.size-o.offset || cmp.Or(reply.Header.Get("ETag"), o.version) != o.version {
		_ = reply.Body.Close()
		return &refusal{status: http.StatusPreconditionFailed, Code: "with another version of the object that was being read"}
	}
	o.body, o.bodyOffset = reply.Body, o.offset
	return nil
}

func (o *object) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += o.offset
	case io.SeekEnd:
		offset += o.size
	}
	if offset < 0 {
		return 0, errors.New("seeking before the start of an object")
	}
	o.offset = offset
	return offset, nil
}

func (o *object) hangUp() {
	if o.body != nil {
		_ = o.body.Close()
		o.body = nil
	}
}

// Close may interrupt a Read.
func (o *object) Close() error {
	o.cancel()
	return nil
}
