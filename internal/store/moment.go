package store

import (
	"context"
	"database/sql"
	"iter"
	"strings"
)

// Moment reads every record as it was at one moment. It holds up no write.
type Moment struct {
	Reader
	Installation string
	tx           *sql.Tx
}

// Moment returns one, which must be closed, and ends with ctx.
func (db *DB) Moment(ctx context.Context) (*Moment, error) {
	options := &sql.TxOptions{ReadOnly: true}
	if db.dialect.goose == postgres.goose {
		options.Isolation = sql.LevelRepeatableRead
	}
	tx, err := db.pool.BeginTx(ctx, options)
	if err != nil {
		return nil, err
	}
	s, prepared := &Moment{tx: tx}, map[string]*sql.Stmt{}
	s.prepare = func(ctx context.Context, query string) (_ *sql.Stmt, err error) {
		if prepared[query] == nil {
			prepared[query], err = tx.PrepareContext(ctx, query)
		}
		return prepared[query], err
	}
	if s.Installation, err = s.InstallationID(ctx); err != nil { // the first read sets the moment
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close ends the reading. It can be repeated.
func (s *Moment) Close() { _ = s.tx.Rollback() }

// Rows yields each row of a table. An error is the last thing yielded.
func (s *Moment) Rows(ctx context.Context, t Table) iter.Seq2[[]any, error] {
	fields := func(row *[]any) []any {
		*row = make([]any, len(t.Columns))
		places := make([]any, len(t.Columns))
		for i := range places {
			places[i] = &(*row)[i]
		}
		return places
	}
	return func(yield func([]any, error) bool) {
		err := each(ctx, s.Reader, fields, "SELECT "+strings.Join(t.ColumnNames(), ", ")+" FROM "+t.Name, nil, func(row []any) bool {
			for i, c := range t.Columns {
				row[i] = c.Kind.of(row[i])
			}
			return yield(row, nil)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// of gives a value from either database the kind's type.
func (k Kind) of(value any) any {
	switch v := value.(type) {
	case int64:
		if k == Bool {
			return v != 0
		}
	case string:
		if k == Bytes {
			return []byte(v)
		}
	case []byte:
		if k == String {
			return string(v)
		} else if v == nil { // which isn't NULL
			return []byte{}
		}
	}
	return value
}
