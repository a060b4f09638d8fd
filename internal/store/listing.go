package store

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/sandlot/sandlot/api"
)

// listing is a query whose rows are paged by a time and an id.
type listing[T any] struct {
	from   string // SELECT ... FROM ...
	order  [2]string
	fields func(*T) []any
	key    func(T) (time.Time, string)
}

// page lists the newest first.
func (l listing[T]) page(ctx context.Context, r Reader, w where, p api.Paging) (api.Page[T], error) {
	return l.walk(ctx, r, w, p, math.MaxInt64, "<", "DESC")
}

func (l listing[T]) oldestFirst(ctx context.Context, r Reader, w where, p api.Paging) (api.Page[T], error) {
	return l.walk(ctx, r, w, p, 0, ">", "ASC")
}

func (l listing[T]) walk(ctx context.Context, r Reader, w where, p api.Paging, from int64, beyond, direction string) (page api.Page[T], err error) {
	size, err := p.Size()
	if err != nil {
		return page, err
	}
	var id string
	if p.Cursor != "" {
		if _, err := fmt.Sscanf(p.Cursor, "%d.%s", &from, &id); err != nil {
			return page, api.Errorf(api.CodeInvalid, "cursor: it isn't a next_cursor of this list")
		}
	}
	w.add(fmt.Sprintf("(%s, %s) %s (?, ?)", l.order[0], l.order[1], beyond), from, id)
	query := fmt.Sprintf("%s%s ORDER BY %s %s, %s %[4]s LIMIT $%[6]d", l.from, r.clause(w), l.order[0], direction, l.order[1], len(w.args)+1)
	weight := 0
	err = each(ctx, r, l.fields, query, append(w.args, size+1), func(record T) bool {
		if len(page.Items) == size || weight >= maxPageWeight {
			at, id := l.key(page.Items[len(page.Items)-1])
			page.NextCursor = fmt.Sprintf("%d.%s", at.UnixMicro(), id)
			return false
		}
		page.Items, weight = append(page.Items, record), weight+weigh(l.fields(&record))
		return true
	})
	return page, err
}

// maxPageWeight ends a page early, since a thousand large documents would fill the memory.
const maxPageWeight = 8 << 20

// weigh returns the size of a record's documents.
func weigh(fields []any) (size int) {
	for _, field := range fields {
		if d, ok := field.(document); ok {
			text, _ := json.Marshal(d.v)
			size += len(text)
		}
	}
	return size
}
