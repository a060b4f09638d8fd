package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
)

// Tx is a write in progress. Its reads see its own changes.
type Tx struct {
	Reader
	db      *DB
	finally []func(committed bool)
	company bool // there are other replicas
	notices []notice
}

// Finally has fn called when the transaction is over, before the next one begins. It must not block.
func (tx *Tx) Finally(fn func(committed bool)) { tx.finally = append(tx.finally, fn) }

// Write runs fn in a transaction that survives a kill of the server. Once it has begun, the end
// of ctx doesn't interrupt it, so the caller learns whether it was committed. Only after ErrOutage
// may that be unknown.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error { return db.write(ctx, false, fn) }

// WriteSynced is Write for what must survive a loss of power too, with everything before it.
func (db *DB) WriteSynced(ctx context.Context, fn func(*Tx) error) error {
	return db.write(ctx, true, fn)
}

func (db *DB) write(ctx context.Context, synced bool, fn func(*Tx) error) error {
	w := &db.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	tx := &Tx{Reader: Reader{prepare: w.prepare, steady: true, outage: db.outage}, db: db}
	synced = synced && db.dialect.beforeSynced != ""
	if err := db.outage.sitOut(ctx, func() error { return tx.begin(synced) }); err != nil {
		return fmt.Errorf("beginning a transaction: %w", err)
	}
	committed := false
	defer func() {
		if w.conn != nil && (!committed && w.run("ROLLBACK") != nil || synced && w.pragma(db.dialect.afterSynced) != nil) {
			w.disconnect()
		}
		for _, fn := range tx.finally {
			fn(committed)
		}
	}()
	if err := fn(tx); err != nil {
		return err
	}
	if err := tx.commit(); err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	committed = true
	return nil
}

func (tx *Tx) begin(synced bool) error {
	err := tx.db.begin(synced)
	if err == nil && tx.db.self.ID != 0 {
		err = tx.fence()
	}
	if err != nil {
		tx.db.writer.disconnect()
	}
	return err
}

func (tx *Tx) commit() error {
	if err := tx.publish(); err != nil {
		return err
	}
	db := tx.db
	err := db.outage.explain(db.writer.run("COMMIT"))
	if errors.Is(err, ErrOutage) && db.self.ID != 0 && db.wasCommitted() {
		return nil
	}
	return err
}

func (db *DB) begin(synced bool) (err error) {
	w := &db.writer
	if w.conn == nil {
		if w.conn, err = db.pool.Conn(context.Background()); err != nil {
			return err
		}
		w.prepared = map[string]*sql.Stmt{}
		if db.Replicated() {
			err = w.pragma(db.stallLimit())
		}
	}
	if synced {
		err = w.pragma(db.dialect.beforeSynced)
	}
	for _, statement := range db.dialect.begin {
		if err == nil {
			err = w.run(statement)
		}
	}
	return err
}

// writer is the one connection that writes, with its statements kept prepared.
type writer struct {
	mu       sync.Mutex // held for a whole transaction
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	serial   int64 // of a replica's latest transaction
}

func (w *writer) prepare(ctx context.Context, query string) (stmt *sql.Stmt, err error) {
	if stmt = w.prepared[query]; stmt == nil {
		if stmt, err = w.conn.PrepareContext(ctx, query); err == nil {
			w.prepared[query] = stmt
		}
	}
	return stmt, err
}

func (w *writer) run(statement string) error {
	stmt, err := w.prepare(context.Background(), statement)
	if err == nil {
		_, err = stmt.Exec()
	}
	return err
}

// pragma is run for a statement that takes effect when it is prepared.
func (w *writer) pragma(statement string) error {
	_, err := w.conn.ExecContext(context.Background(), statement)
	return err
}

// disconnect gives the connection up, outside any transaction.
func (w *writer) disconnect() {
	if w.conn == nil {
		return
	}
	for _, stmt := range w.prepared {
		stmt.Close()
	}
	_ = w.pragma("ROLLBACK")
	w.conn.Close()
	w.conn = nil
}

// exec runs a statement that returns no rows.
func (tx *Tx) exec(ctx context.Context, query string, args ...any) error {
	_, err := tx.execCount(ctx, query, args...)
	return err
}

// execOne is exec for a statement that must find its record.
func (tx *Tx) execOne(ctx context.Context, query string, args ...any) error {
	n, err := tx.execCount(ctx, query, args...)
	if err == nil && n == 0 {
		return ErrNotFound
	}
	return err
}

func (tx *Tx) execCount(ctx context.Context, query string, args ...any) (int64, error) {
	ctx = context.WithoutCancel(ctx)
	stmt, err := tx.prepare(ctx, query)
	if err != nil {
		return 0, tx.outage.explain(err)
	}
	result, err := stmt.ExecContext(ctx, storable(args)...)
	if err != nil {
		return 0, tx.outage.explain(err)
	}
	return result.RowsAffected()
}

// IsNotFound reports whether err is ErrNotFound.
func IsNotFound(err error) bool { return errors.Is(err, ErrNotFound) }
