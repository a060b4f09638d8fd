package store

import (
	"context"
	"database/sql"
	"slices"
	"strings"
)

// PlanOf returns SQLite's plan for the last query that read makes, with a line for each step.
func (db *DB) PlanOf(ctx context.Context, read func(Reader) error) (string, error) {
	var last string
	spy := Reader{local: new(writer), prepare: func(ctx context.Context, query string) (*sql.Stmt, error) {
		last = query
		return db.prepare(ctx, query)
	}}
	if err := read(spy); err != nil {
		return "", err
	}
	fields := func(step *string) []any { return []any{new(int), new(int), new(int), step} }
	steps, err := all(ctx, db.Reader, fields, "EXPLAIN QUERY PLAN "+last, slices.Repeat([]any{1}, strings.Count(last, "$"))...)
	return strings.Join(steps, "\n"), err
}
