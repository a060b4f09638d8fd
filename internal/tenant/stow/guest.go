package stow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/wire"
)

// How long a guest may take: to copy a volume, and to send the next piece of one.
const (
	copyTimeout  = time.Hour
	pieceTimeout = 2 * time.Minute
)

// Pending reports whether a tar is waiting to become a sandbox's volume. Its next instance then needs
// Orders.AwaitVolume, and Fill.
func (s *Store) Pending(ctx context.Context, sandbox string) (bool, error) {
	return s.has(ctx, key(pending, sandbox))
}

// Fill unpacks the pending tar in a guest that awaits it, which then serves. It closes conn.
func (s *Store) Fill(ctx context.Context, sandbox string, conn net.Conn) error {
	return aside(ctx, conn, func(ctx context.Context, l *link.Link) error {
		tar, err := s.opts.Blobs.Open(ctx, key(pending, sandbox))
		if err != nil {
			return fmt.Errorf("opening the copy of the volume: %w", err)
		}
		defer tar.Close()
		if err := l.Upload(ctx, wire.OpFillVolume, wire.None{}, tar, nil); err != nil {
			return err
		}
		// In this order, no command runs on a volume that a later start would fill again.
		if err := s.Forget(ctx, sandbox); err != nil {
			return err
		}
		return l.Call(ctx, wire.OpOpenVolume, wire.None{}, nil)
	})
}

// Park pauses a guest's workload for good and makes its volume pending, for a box whose files end
// with it. It closes conn.
func (s *Store) Park(ctx context.Context, sandbox string, conn net.Conn) error {
	return aside(ctx, conn, func(ctx context.Context, l *link.Link) error {
		if waiting, err := s.Pending(ctx, sandbox); waiting || err != nil {
			return err // it was never filled, or has been parked
		}
		if err := l.Call(ctx, wire.OpPause, wire.None{}, nil); err != nil {
			return err
		}
		return s.receive(ctx, l, key(pending, sandbox))
	})
}

// Forget removes a sandbox's pending tar, if it has one. It is part of removing a volume.
func (s *Store) Forget(ctx context.Context, sandbox string) error {
	return s.opts.Blobs.Delete(ctx, key(pending, sandbox))
}

func aside(ctx context.Context, conn net.Conn, use func(context.Context, *link.Link) error) error {
	greeting, cancel := context.WithTimeout(ctx, link.Timeout)
	defer cancel()
	l, err := link.Aside(greeting, conn)
	if err != nil {
		return link.Explain(greeting, err)
	}
	defer l.Close()
	ctx, cancel = context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	return use(ctx, l)
}

func (s *Store) pack(ctx context.Context, conn net.Conn, to string, hold driver.Hold) error {
	return aside(ctx, conn, func(ctx context.Context, l *link.Link) error {
		if hold != nil {
			release, err := hold()
			if err != nil {
				return err
			}
			defer release()
		}
		return s.receive(ctx, l, to)
	})
}

func (s *Store) receive(ctx context.Context, l *link.Link, to string) error {
	stream, err := l.Open(ctx, wire.OpPackVolume, wire.None{})
	if err != nil {
		return err
	}
	defer stream.Close()
	return s.admit(ctx, to, &fromGuest{ctx: ctx, stream: stream, body: stream.BodyReader()}, s.opts.MaxBytes)
}

// fromGuest is a body that may not stall, and whose failures are the link's and not the file's.
type fromGuest struct {
	ctx    context.Context
	stream *wire.Stream
	body   io.Reader
}

func (r *fromGuest) Read(p []byte) (int, error) {
	stalled := time.AfterFunc(pieceTimeout, func() { r.stream.Close() })
	defer stalled.Stop()
	n, err := r.body.Read(p)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	if err = link.Explain(r.ctx, err); api.CodeOf(err) == api.CodeInternal && r.ctx.Err() == nil {
		err = api.Errorf(api.CodeUnavailable, "the guest couldn't read the volume: %v", err)
	}
	return n, err
}

// measure asks until the guest's count has ended, which it cuts short after a few seconds.
func measure(ctx context.Context, conn net.Conn) (int64, error) {
	usage := wire.DiskUsage{Bytes: wire.UnknownSize}
	err := aside(ctx, conn, func(ctx context.Context, l *link.Link) (err error) {
		const attempts = 30
		for i := 0; i < attempts && err == nil && usage.Bytes < 0; i++ {
			err = l.Call(ctx, wire.OpDisk, wire.Disk{Folders: []string{api.WorkspaceDir, api.HomeDir}}, &usage)
		}
		return err
	})
	return max(usage.Bytes, 0), err
}
