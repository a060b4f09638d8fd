// Package blob stores immutable objects by key.
package blob

import (
	"context"
	"io"
	"iter"
	"time"
)

// Store holds objects. A key is a slash-separated path that the server made up. No key is a prefix
// of another, where a prefix is whole parts of the path. A missing object is fs.ErrNotExist.
type Store interface {
	// Put stores the parts as one object, replacing any with that key. A reader is given the key
	// only after Put has succeeded.
	Put(ctx context.Context, key string, parts ...[]byte) error
	// Get returns an object, in buf if it fits.
	Get(ctx context.Context, key string, buf []byte) ([]byte, error)
	// Write is Put for an object of any size, which need not be known. The object appears whole or
	// not at all, even across a crash, and survives a loss of power once Write returns. An error
	// of r is returned, and leaves any earlier object in place.
	Write(ctx context.Context, key string, r io.Reader) error
	// Open is Get for an object of any size. It can be read while ctx lasts.
	Open(ctx context.Context, key string) (io.ReadSeekCloser, error)
	// Size returns an object's length.
	Size(ctx context.Context, key string) (int64, error)
	// List yields the objects at any depth beneath a prefix, or all if it is empty, in no set
	// order. An error is the last thing yielded.
	List(ctx context.Context, prefix string) iter.Seq2[Object, error]
	// Free returns how many more bytes there is room for.
	Free(ctx context.Context) (int64, error)
	// Sync makes the objects directly beneath a prefix survive a loss of power.
	Sync(ctx context.Context, prefix string) error
	// Delete removes an object, or every object beneath a prefix. What is missing is no error.
	Delete(ctx context.Context, key string) error
	// Tidy removes what is left of writes that were cut off before a time.
	Tidy(ctx context.Context, before time.Time) error
}

// Object describes a stored object.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
}
