package store

import "strings"

// narrow is equal for a column that few rows share a value of, and whose index is therefore better
// than any of the scope's. Such an index may leave out the rows in which the column is empty.
func (w *where) narrow(column, value string) {
	if value != "" {
		w.add(column+" = ? AND "+column+" <> ''", value)
		w.narrowed = true
	}
}

// only is add for the condition of a partial index that is better than any of the scope's.
func (w *where) only(condition string, args ...any) {
	w.add(condition, args...)
	w.narrowed = true
}

// clause is w as this database is to get it. PostgreSQL knows from its statistics what is narrow.
// SQLite takes the index that matches most columns, so a unary plus keeps it from those of the scope,
// which all start with the workspace.
func (r Reader) clause(w where) string {
	if r.local != nil && w.narrowed && strings.HasSuffix(w.conditions[0], "workspace_id = $1") {
		return strings.Replace(w.String(), " WHERE ", " WHERE +", 1)
	}
	return w.String()
}
