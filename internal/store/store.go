// Package store keeps every record, in SQLite or PostgreSQL, through one set of queries.
//
// Writes take turns, across servers too. A transaction that reads a record and then changes it is
// therefore a compare-and-swap, and the ids of events follow the order of their commits.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"sync"

	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	_ "modernc.org/sqlite" // registers "sqlite"

	"github.com/sandlot/sandlot/internal/notify"
	"github.com/sandlot/sandlot/internal/platform"
)

// ErrNotFound means that no record matched.
var ErrNotFound = errors.New("no such record")

//go:embed migrations/*.sql
var migrations embed.FS

const maxConnections = 8

// DB is an open database.
type DB struct {
	Reader

	// These fire after the commits of this process, and of other replicas.
	EventAdded      notify.Signal
	DeadlineSet     notify.Signal // of a run or a confirmation
	DeliveryChanged notify.Keyed  // by workspace: a result, or what may hold one back

	// OnSettled, if set before the first write, is told of each command that this process settles.
	// It must not block.
	OnSettled func(Command)

	pool     *sql.DB
	dialect  dialect
	prepared sync.Map // query to *sql.Stmt, for reads
	writer   writer

	life  context.Context // ends at Close
	close context.CancelFunc

	// These are for PostgreSQL.
	source  string
	self    Replica // zero until Join
	channel string  // of the installation's notices
	hearers hearers
}

// dialect is all that differs between the databases.
type dialect struct {
	driver string
	goose  goose.Dialect
	begin  []string // starts a write, and waits for its turn
	// Around a transaction that must survive a loss of power, where that isn't the default.
	beforeSynced, afterSynced string
}

var (
	sqlite = dialect{
		driver: "sqlite", goose: goose.DialectSQLite3, begin: []string{"BEGIN IMMEDIATE"},
		beforeSynced: "PRAGMA synchronous = FULL", afterSynced: "PRAGMA synchronous = NORMAL",
	}
	postgres = dialect{
		driver: "pgx", goose: goose.DialectPostgres,
		begin: []string{"BEGIN ISOLATION LEVEL READ COMMITTED", "SELECT pg_advisory_xact_lock(7263, hashtext(current_schema()))"},
	}
)

// OpenSQLite opens or creates the database in a file, and brings its schema up to date.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) { // SQLite would let everyone read it
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, err
		}
	}
	pragmas := url.Values{"_pragma": {"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(NORMAL)", "foreign_keys(1)"}}
	return open(ctx, sqlite, (&url.URL{Scheme: "file", Path: platform.URLPath(path), RawQuery: pragmas.Encode()}).String())
}

// OpenPostgres connects to a postgres:// URL, and brings the schema up to date.
func OpenPostgres(ctx context.Context, url string) (*DB, error) { return open(ctx, postgres, url) }

func open(ctx context.Context, d dialect, source string) (*DB, error) {
	pool, err := sql.Open(d.driver, source)
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	pool.SetMaxOpenConns(maxConnections)
	pool.SetMaxIdleConns(maxConnections)
	if err := migrate(ctx, pool, d); err != nil {
		pool.Close()
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	db := &DB{pool: pool, dialect: d, source: source}
	db.life, db.close = context.WithCancel(context.Background())
	db.Reader = Reader{prepare: db.prepareRead}
	if d.goose == goose.DialectSQLite3 {
		db.local = &db.writer
	} else {
		db.outage = &outage{}
		db.hearSignals()
	}
	return db, nil
}

func migrate(ctx context.Context, pool *sql.DB, d dialect) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	options := []goose.ProviderOption{goose.WithDisableGlobalRegistry(true)}
	if d.goose == goose.DialectPostgres {
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
		if err != nil {
			return err
		}
		options = append(options, goose.WithSessionLocker(locker))
	}
	provider, err := goose.NewProvider(d.goose, pool, files, options...)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err == nil && current > known {
		return fmt.Errorf("its schema is version %d, from a later Sandlot than this one, which knows %d", current, known)
	}
	return err
}

func (db *DB) prepareRead(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := db.prepared.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := db.pool.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	kept, raced := db.prepared.LoadOrStore(query, stmt)
	if raced {
		stmt.Close()
	}
	return kept.(*sql.Stmt), nil
}

// Close closes the database.
func (db *DB) Close() error {
	db.close()
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	db.writer.disconnect()
	return db.pool.Close()
}
