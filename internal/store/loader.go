package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/sandlot/sandlot/internal/platform"
)

// ErrOccupied means that a database which should be empty holds an installation.
var ErrOccupied = errors.New("it already holds an installation")

// Loader fills an empty database, in one transaction.
type Loader struct {
	Tables []Table // in the order in which to load them

	dialect dialect
	pool    *sql.DB
	conn    *sql.Conn
	// A SQLite file is written as draft, and gets its path once it is whole.
	draft, path string
}

// LoadSQLite begins to make a database with a version of the schema, in a file that mustn't exist.
func LoadSQLite(ctx context.Context, path string, version int64) (*Loader, error) {
	if _, err := os.Lstat(path); err == nil {
		return nil, ErrOccupied
	}
	l := &Loader{dialect: sqlite, draft: path + ".new", path: path}
	if err := os.WriteFile(l.draft, nil, 0o600); err != nil {
		return nil, err
	}
	pragmas := url.Values{"_pragma": {"journal_mode(MEMORY)", "synchronous(OFF)", "foreign_keys(1)", "cache_size(-262144)"}}
	return l.begin(ctx, (&url.URL{Scheme: "file", Path: platform.URLPath(l.draft), RawQuery: pragmas.Encode()}).String(), version)
}

// LoadPostgres is LoadSQLite for a postgres:// URL. A failure leaves empty tables there.
func LoadPostgres(ctx context.Context, url string, version int64) (*Loader, error) {
	return (&Loader{dialect: postgres}).begin(ctx, url, version)
}

func (l *Loader) begin(ctx context.Context, source string, version int64) (_ *Loader, err error) {
	defer func() {
		if err != nil {
			l.Close()
		}
	}()
	if l.pool, err = sql.Open(l.dialect.driver, source); err != nil {
		return nil, err
	}
	if l.Tables, err = Tables(ctx, version); err != nil {
		return nil, err
	}
	if err := l.migrate(ctx, version); err != nil {
		return nil, err
	}
	if l.conn, err = l.pool.Conn(ctx); err != nil {
		return nil, err
	}
	if err := l.exec(ctx, l.dialect.begin...); err != nil {
		return nil, err
	}
	if occupied(ctx, l.conn) { // by a server that started just now
		return nil, ErrOccupied
	}
	for _, t := range slices.Backward(l.Tables) { // migrations add some rows
		if err := l.exec(ctx, "DELETE FROM "+t.Name); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *Loader) migrate(ctx context.Context, version int64) error {
	if occupied(ctx, l.pool) { // first, so that nothing there changes
		return ErrOccupied
	}
	provider, err := migrator(l.pool, l.dialect)
	if err != nil {
		return err
	}
	if _, err := provider.UpTo(ctx, version); err != nil {
		return err
	}
	current, err := provider.GetDBVersion(ctx)
	if err == nil && current != version {
		return fmt.Errorf("it has the tables of schema version %d, and the records are of version %d; use a database with no tables", current, version)
	}
	return err
}

func occupied(ctx context.Context, db interface {
	QueryRowContext(context.Context, string, ...any) *sql.Row
}) bool {
	return db.QueryRowContext(ctx, `SELECT id FROM installation`).Scan(new(string)) == nil
}

func (l *Loader) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := l.conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Load adds rows to a table, and returns how many.
func (l *Loader) Load(ctx context.Context, t Table, rows iter.Seq2[[]any, error]) (n int64, err error) {
	if l.dialect.goose == postgres.goose {
		return l.copyIn(ctx, t, rows)
	}
	columns := strings.Join(t.ColumnNames(), ", ")
	insert, err := l.conn.PrepareContext(ctx, "INSERT INTO "+t.Name+" ("+columns+") VALUES (?"+strings.Repeat(", ?", len(t.Columns)-1)+")")
	if err != nil {
		return 0, err
	}
	defer insert.Close()
	for row, err := range rows {
		if err = errors.Join(err, ctx.Err()); err == nil {
			_, err = insert.Exec(storable(row)...)
		}
		if err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}

func (l *Loader) copyIn(ctx context.Context, t Table, rows iter.Seq2[[]any, error]) (n int64, err error) {
	next, stop := iter.Pull2(rows)
	defer stop()
	var failure error // of rows, which PostgreSQL would only quote
	source := pgx.CopyFromFunc(func() (row []any, _ error) {
		row, failure, _ = next()
		return storable(row), failure
	})
	err = l.conn.Raw(func(conn any) (err error) {
		n, err = conn.(*stdlib.Conn).Conn().CopyFrom(ctx, pgx.Identifier{t.Name}, t.ColumnNames(), source)
		return err
	})
	if failure != nil {
		return n, failure
	}
	return n, err
}

// Commit makes the records those of an installation with the given id, and syncs them.
func (l *Loader) Commit(ctx context.Context, installation string) error {
	if _, err := l.conn.ExecContext(ctx, `UPDATE installation SET id = $1`, installation); err != nil {
		return err
	}
	if l.draft == "" {
		for _, t := range l.Tables { // or the first queries would be planned for empty tables
			if err := l.exec(ctx, "ANALYZE "+t.Name); err != nil {
				return err
			}
		}
		return l.exec(ctx, "COMMIT")
	}
	if err := errors.Join(l.exec(ctx, "COMMIT"), l.conn.Close(), l.pool.Close(), platform.Sync(l.draft)); err != nil {
		return err
	}
	if err := os.Rename(l.draft, l.path); err != nil {
		return err
	}
	return platform.SyncFolder(filepath.Dir(l.path))
}

// Close undoes all that wasn't committed.
func (l *Loader) Close() {
	if l.conn != nil {
		_ = l.exec(context.Background(), "ROLLBACK")
		l.conn.Close()
	}
	if l.pool != nil {
		l.pool.Close()
	}
	if l.draft != "" {
		_ = os.Remove(l.draft)
	}
}
