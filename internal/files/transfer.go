package files

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/wire"
)

const stallTimeout = time.Minute

// transfer is a call of any length, in which the guest may keep the server waiting only so long
// at a time. The time that the server's own caller takes doesn't count.
type transfer struct {
	ctx     context.Context
	close   context.CancelFunc
	stream  *wire.Stream
	endStep func()
}

// begin opens a transfer, and receives the message with which the guest accepts it.
func (s *Service) begin(ctx context.Context, ref string, op wire.Op, args, accepted any) (transfer, error) {
	l, endStep, err := s.guest(ctx, ref, op)
	if err != nil {
		return transfer{}, err
	}
	ctx, cancel := context.WithCancel(ctx) // which closes the stream
	t := transfer{ctx: ctx, close: cancel, endStep: endStep}
	op, args = s.wrap(op, args)
	err = t.await(func() (err error) {
		if t.stream, err = l.Open(ctx, op, args); err != nil {
			return err
		}
		return t.stream.Recv(accepted)
	})
	if err != nil {
		t.close()
		endStep()
	}
	return t, err
}

// await runs a step that waits on the guest, and explains its failure. io.EOF is none.
func (t transfer) await(step func() error) error {
	return t.awaitWith(func(*time.Timer) error { return step() })
}

// awaitWith is await for a long step, which resets the timer as it makes progress.
func (t transfer) awaitWith(step func(stall *time.Timer) error) error {
	timer := time.AfterFunc(stallTimeout, t.close)
	err := step(timer)
	switch stalled := !timer.Stop(); {
	case stalled && err != nil:
		return api.Errorf(api.CodeUnavailable, "the sandbox made no progress for %v", stallTimeout)
	case errors.Is(err, io.EOF):
		return io.EOF
	default:
		return link.Explain(t.ctx, err)
	}
}

// upload sends body and receives the reply, which ends the transfer. It stops early if the guest
// changes its mind.
func (t transfer) upload(body io.Reader, reply any) error {
	if t.endStep != nil {
		defer t.endStep()
	}
	defer t.close()
	answer := make(chan error, 1)
	go func() {
		answer <- t.stream.Recv(reply)
		t.stream.Close() // the guest reads no more, so a send would wait for ever
	}()
	if err := t.send(body); err != nil {
		t.close()
		if refusal, ok := errors.AsType[*api.Error](<-answer); ok {
			return refusal
		}
		return err
	}
	return t.await(func() error { return <-answer })
}

func (t transfer) send(body io.Reader) error {
	return t.awaitWith(func(stall *time.Timer) error { return t.stream.SendBody(source{body, stall}) })
}

// source is an upload's body. The time spent waiting for it is no stall of the sandbox's.
type source struct {
	body  io.Reader
	stall *time.Timer
}

func (s source) Read(p []byte) (int, error) {
	if s.stall.Stop() {
		defer s.stall.Reset(stallTimeout)
	}
	n, err := s.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = api.Errorf(api.CodeInvalid, "the upload broke off: %v", err)
	}
	return n, err
}

// download is a body from the guest. It reports io.EOF only if the body is whole.
type download struct {
	transfer
	body io.Reader
}

func (t transfer) download() io.ReadCloser { return download{t, t.stream.BodyReader()} }

func (d download) Read(p []byte) (n int, err error) {
	err = d.await(func() (err error) {
		n, err = d.body.Read(p)
		return err
	})
	return n, err
}

func (d download) Close() error {
	d.close()
	return nil
}
