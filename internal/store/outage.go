package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sandlot/sandlot/api"
)

const (
	// outagePatience is how long into an outage queries wait for its end. Later ones fail at once.
	outagePatience = 15 * time.Second
	outagePoll     = 50 * time.Millisecond
)

// ErrOutage is part of each error that comes of losing the connection to PostgreSQL.
var ErrOutage = api.Errorf(api.CodeUnavailable, "the database is out of reach")

// outage lets queries sit out a restart of PostgreSQL. It is nil for SQLite.
type outage struct {
	underWay atomic.Bool

	mu           sync.Mutex
	began, ended time.Time
}

// sitOut calls try until it reaches the database, or patience or ctx ends.
func (o *outage) sitOut(ctx context.Context, try func() error) error {
	for first := true; ; first = false {
		err := o.explain(try())
		if !errors.Is(err, ErrOutage) {
			if err == nil {
				o.end()
			}
			return err
		}
		if time.Since(o.begin()) > outagePatience {
			return err
		}
		if first {
			continue // it may have been only this connection
		}
		select {
		case <-time.After(outagePoll):
		case <-ctx.Done():
			return err
		}
	}
}

// begin notes a failure to reach the database, and returns the time of the first in a row.
func (o *outage) begin() time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.underWay.Swap(true) {
		o.began = time.Now()
	}
	return o.began
}

func (o *outage) end() {
	if o == nil || !o.underWay.Load() {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.underWay.Swap(false) {
		o.ended = time.Now()
	}
}

// Recovered returns when the database last came back into reach, or the zero time.
func (db *DB) Recovered() time.Time {
	if db.outage == nil {
		return time.Time{}
	}
	db.outage.mu.Lock()
	defer db.outage.mu.Unlock()
	return db.outage.ended
}

// explain adds ErrOutage to an error of the connection.
func (o *outage) explain(err error) error {
	if o == nil || err == nil || errors.Is(err, ErrOutage) || !isDisconnection(err) {
		return err
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return ErrOutage // whose words would show callers the database's address and user
	}
	return fmt.Errorf("%w: the connection was lost", ErrOutage)
}

func isDisconnection(err error) bool {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return false
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.SeverityUnlocalized == "FATAL" || refusal.SeverityUnlocalized == "PANIC" || strings.HasPrefix(refusal.Code, "08")
	}
	for _, lost := range []error{driver.ErrBadConn, sql.ErrConnDone, pgconn.ErrConnClosed, io.EOF, io.ErrUnexpectedEOF} {
		if errors.Is(err, lost) {
			return true
		}
	}
	_, ok := errors.AsType[net.Error](err)
	return ok
}
