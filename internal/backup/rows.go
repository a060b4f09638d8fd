package backup

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/sandlot/sandlot/internal/store"
)

// writeRows writes a JSON array on each line: the columns' names, and then each row, with bytes in base64.
func writeRows(out io.Writer, t store.Table, rows iter.Seq2[[]any, error]) (n int64, _ error) {
	buffered := bufio.NewWriterSize(out, 64<<10)
	lines := json.NewEncoder(buffered)
	lines.SetEscapeHTML(false)
	if err := lines.Encode(t.ColumnNames()); err != nil {
		return 0, err
	}
	for row, err := range rows {
		if err == nil {
			err = lines.Encode(row)
		}
		if err != nil {
			return n, err
		}
		n++
	}
	return n, buffered.Flush()
}

func readRows(in io.Reader, t store.Table) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		lines := json.NewDecoder(in)
		lines.UseNumber()
		var names []string
		if err := lines.Decode(&names); err != nil || !slices.Equal(names, t.ColumnNames()) {
			yield(nil, damaged("the columns of %s aren't those of its schema", t.Name))
			return
		}
		for {
			var row []any
			err := lines.Decode(&row)
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil || !typeRow(row, t.Columns) {
				yield(nil, damaged("a row of %s can't be read", t.Name))
				return
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

// typeRow gives decoded values their columns' types, and reports whether they fit.
func typeRow(row []any, columns []store.Column) bool {
	if len(row) != len(columns) {
		return false
	}
	for i, c := range columns {
		var err error
		fits := row[i] == nil
		switch v := row[i].(type) {
		case bool:
			fits = c.Kind == store.Bool
		case json.Number:
			row[i], err = v.Int64()
			fits = c.Kind == store.Int64
		case string:
			if fits = c.Kind == store.String || c.Kind == store.Bytes; c.Kind == store.Bytes {
				row[i], err = base64.StdEncoding.DecodeString(v)
			}
		}
		if !fits || err != nil {
			return false
		}
	}
	return true
}
