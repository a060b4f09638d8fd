package dial

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/sandlot/sandlot/internal/link"
)

const (
	firstRetry, slowestRetry = 10 * time.Millisecond, time.Second
	attemptTimeout           = 15 * time.Second
)

// Await tries to connect until a guest answers. It evicts no server.
func Await(ctx context.Context, connect func(context.Context) (net.Conn, error)) error {
	var cause error
	for wait := firstRetry; ; wait = min(wait*3/2, slowestRetry) {
		err := greet(ctx, connect)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			cause = err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return fmt.Errorf("the guest didn't come up: %w", cmp.Or(cause, err))
		}
	}
}

func greet(ctx context.Context, connect func(context.Context) (net.Conn, error)) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	conn, err := connect(ctx)
	if err != nil {
		return err
	}
	l, err := link.Aside(ctx, conn)
	if err == nil {
		l.Close()
	}
	return err
}
