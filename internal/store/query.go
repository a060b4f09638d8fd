package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Reader holds the queries that change nothing. Both DB and Tx have them.
type Reader struct {
	prepare func(context.Context, string) (*sql.Stmt, error)
	steady  bool    // in a transaction, which a context mustn't interrupt
	local   *writer // SQLite's, which brief queries borrow while it is idle
	outage  *outage // PostgreSQL's
}

// all returns every row of a query. fields returns where each column of a record goes.
func all[T any](ctx context.Context, r Reader, fields func(*T) []any, query string, args ...any) (records []T, err error) {
	err = each(ctx, r, fields, query, args, func(record T) bool {
		records = append(records, record)
		return true
	})
	return records, err
}

// few is all for a query that is sure to be brief. With SQLite it prefers the connection that
// writes, since every commit empties the other connections' caches.
func few[T any](ctx context.Context, r Reader, fields func(*T) []any, query string, args ...any) ([]T, error) {
	if w := r.local; w != nil && w.mu.TryLock() {
		defer w.mu.Unlock()
		if w.conn != nil {
			r.prepare = w.prepare
		}
	}
	return all(ctx, r, fields, query, args...)
}

// each passes on the rows of a query, for as long as take returns true.
func each[T any](ctx context.Context, r Reader, fields func(*T) []any, query string, args []any, take func(T) bool) error {
	if r.outage == nil || r.steady {
		return r.outage.explain(scan(ctx, r, fields, query, args, take))
	}
	var taken bool
	var cut error // once a row has been passed on, it is too late to begin again
	err := r.outage.sitOut(ctx, func() error {
		err := scan(ctx, r, fields, query, args, func(record T) bool {
			taken = true
			return take(record)
		})
		if taken {
			cut, err = err, nil
		}
		return err
	})
	return cmp.Or(err, r.outage.explain(cut))
}

func scan[T any](ctx context.Context, r Reader, fields func(*T) []any, query string, args []any, take func(T) bool) error {
	if r.local != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	if r.steady || r.local != nil { // to watch a context costs more than most of SQLite's queries
		ctx = context.WithoutCancel(ctx)
	}
	stmt, err := r.prepare(ctx, query)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(ctx, storable(args)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var record T
		if err := rows.Scan(fields(&record)...); err != nil || !take(record) {
			return err
		}
	}
	return rows.Err()
}

// one returns the only row of a query, or ErrNotFound.
func one[T any](ctx context.Context, r Reader, fields func(*T) []any, query string, args ...any) (record T, err error) {
	records, err := few(ctx, r, fields, query, args...)
	if err != nil {
		return record, err
	}
	if len(records) == 0 {
		return record, ErrNotFound
	}
	return records[0], nil
}

// scalar is the fields of a row with one column.
func scalar[T any](v *T) []any { return []any{v} }

// instant is the fields of a row with one time.
func instant(t *time.Time) []any { return []any{micros{t}} }

// placeholders returns "$1, $2, ..." for a list of columns.
func placeholders(columns string) string {
	marks := make([]string, strings.Count(columns, ",")+1)
	for i := range marks {
		marks[i] = "$" + strconv.Itoa(i+1)
	}
	return strings.Join(marks, ", ")
}

// insert adds a row, given its fields in the order of columns.
func (tx *Tx) insert(ctx context.Context, table, columns string, fields []any) error {
	return tx.exec(ctx, "INSERT INTO "+table+" ("+columns+") VALUES ("+placeholders(columns)+")", fields...)
}

// upsert is insert that replaces the row with the same id, which is the first column.
func (tx *Tx) upsert(ctx context.Context, table, columns string, fields []any) error {
	names := strings.Split(columns, ", ")[1:]
	return tx.exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s) ON CONFLICT (id) DO UPDATE SET (%s) = (excluded.%s)",
		table, columns, placeholders(columns), strings.Join(names, ", "), strings.Join(names, ", excluded.")), fields...)
}

// storable replaces what PostgreSQL refuses in text, so that looking up such a name finds nothing
// instead of failing.
func storable(args []any) []any {
	for i, arg := range args {
		if s, ok := arg.(*string); ok {
			arg = *s
		}
		if s, ok := arg.(string); ok {
			args[i] = strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
		}
	}
	return args
}

// where builds the conditions of a query whose filters are optional.
type where struct {
	conditions []string
	args       []any
	narrowed   bool // see narrow
}

// add adds a condition in which each ? stands for the next argument.
func (w *where) add(condition string, args ...any) {
	for _, arg := range args {
		w.args = append(w.args, arg)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(w.args)), 1)
	}
	w.conditions = append(w.conditions, condition)
}

// equal adds "column = value", unless value is empty.
func (w *where) equal(column, value string) {
	if value != "" {
		w.add(column+" = ?", value)
	}
}

func (w *where) String() string { return " WHERE " + strings.Join(w.conditions, " AND ") }
