package store

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"slices"

	"github.com/pressly/goose/v3"
)

// Table describes a table of records.
type Table struct {
	Name    string
	Columns []Column
}

// Column describes a column, whose values are nil or of its kind.
type Column struct {
	Name string
	Kind Kind
}

// Kind is the Go type of a column's values.
type Kind int

// The kinds.
const (
	String Kind = iota
	Int64
	Bool
	Bytes
)

var kinds = map[string]Kind{"TEXT": String, "BIGINT": Int64, "INTEGER": Int64, "BOOLEAN": Bool, "BYTEA": Bytes}

// transient lists the tables that are about running servers or the database itself, which no copy takes.
var transient = []string{goose.DefaultTablename, "sqlite_sequence", "replicas", "leases", "locks", "commons"}

func migrator(pool *sql.DB, d dialect) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(d.goose, pool, files, goose.WithDisableGlobalRegistry(true))
}

// SchemaVersion returns the latest version of the schema that this program knows.
func SchemaVersion() (version int64) {
	files, _ := migrations.ReadDir("migrations")
	version, _ = goose.NumericComponent(files[len(files)-1].Name())
	return version
}

// Tables returns the tables of a version of the schema, each after those that it refers to. It finds
// them by running the migrations, so none can be forgotten, and none of another program's is among them.
func Tables(ctx context.Context, version int64) ([]Table, error) {
	pool, err := sql.Open(sqlite.driver, ":memory:")
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	pool.SetMaxOpenConns(1) // each would have its own memory
	provider, err := migrator(pool, sqlite)
	if err == nil {
		_, err = provider.UpTo(ctx, version)
	}
	if err != nil {
		return nil, err
	}
	w := schemaWalk{Reader: Reader{prepare: pool.PrepareContext}, visited: map[string]bool{}}
	names, err := all(ctx, w.Reader, scalar[string], `SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name`)
	for i := 0; i < len(names) && err == nil; i++ {
		err = w.visit(ctx, names[i])
	}
	return w.tables, err
}

type schemaWalk struct {
	Reader
	visited map[string]bool // false until it is in tables
	tables  []Table
}

func (w *schemaWalk) visit(ctx context.Context, name string) error {
	if done, seen := w.visited[name]; done || slices.Contains(transient, name) {
		return nil
	} else if seen {
		return fmt.Errorf("the table %s refers to itself, so its rows can't be copied in order", name)
	}
	w.visited[name] = false
	parents, err := all(ctx, w.Reader, scalar[string], `SELECT "table" FROM pragma_foreign_key_list($1)`, name)
	for i := 0; i < len(parents) && err == nil; i++ {
		err = w.visit(ctx, parents[i])
	}
	if err != nil {
		return err
	}
	columns, err := all(ctx, w.Reader, func(c *[2]string) []any { return []any{&c[0], &c[1]} }, `SELECT name, type FROM pragma_table_info($1) ORDER BY cid`, name)
	table := Table{Name: name}
	for _, c := range columns {
		kind, known := kinds[c[1]]
		if !known {
			return fmt.Errorf("the column %s.%s has the type %s, which can't be copied", name, c[0], c[1])
		}
		table.Columns = append(table.Columns, Column{c[0], kind})
	}
	w.visited[name], w.tables = true, append(w.tables, table)
	return err
}

// ColumnNames returns the names of the columns, in order.
func (t Table) ColumnNames() (names []string) {
	for _, c := range t.Columns {
		names = append(names, c.Name)
	}
	return names
}
