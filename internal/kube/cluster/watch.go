package cluster

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/sandlot/sandlot/internal/backoff"
)

// Selector picks objects by their labels, their fields, or both, in Kubernetes' syntax.
type Selector struct{ Labels, Fields string }

// Named selects one object.
func Named(name string) Selector { return Selector{Fields: "metadata.name=" + name} }

func (s Selector) query() url.Values {
	return url.Values{"labelSelector": {s.Labels}, "fieldSelector": {s.Fields}}
}

type list[T any] struct {
	Metadata struct{ ResourceVersion string }
	Items    []T
}

// List returns the selected objects as they are now.
func List[T any](ctx context.Context, c *Client, kind Kind, s Selector) ([]T, error) {
	var l list[T]
	err := c.call(ctx, http.MethodGet, c.url(kind, s.query()), "", nil, &l)
	return l.Items, err
}

// named is a type that embeds Meta.
type named interface{ name() string }

// Until calls done with the selected objects, by name, and again at each change until it returns
// true. It outlasts a broken watch or an absent API server, and then may skip changes.
func Until[T named](ctx context.Context, c *Client, kind Kind, s Selector, done func(map[string]T) bool) error {
	var retry backoff.Backoff
	for {
		finished, err := follow(ctx, c, kind, s, done)
		switch {
		case finished || isLasting(err):
			return err
		case !retry.Wait(ctx):
			return context.Cause(ctx)
		}
	}
}

// follow lists, and then watches for as long as the cluster lets it.
func follow[T named](ctx context.Context, c *Client, kind Kind, s Selector, done func(map[string]T) bool) (finished bool, _ error) {
	var l list[T]
	query := s.query()
	if err := c.call(ctx, http.MethodGet, c.url(kind, query), "", nil, &l); err != nil {
		return false, err
	}
	objects := make(map[string]T, len(l.Items))
	for _, object := range l.Items {
		objects[object.name()] = object
	}
	if done(objects) {
		return true, nil
	}

	query.Set("watch", "true")
	query.Set("resourceVersion", l.Metadata.ResourceVersion)
	stream, err := c.open(ctx, http.MethodGet, c.url(kind, query), "", nil)
	if err != nil {
		return false, err
	}
	defer stream.Close()
	for changes := json.NewDecoder(stream); ; {
		var change struct {
			Type   string
			Object T
		}
		if err := changes.Decode(&change); err != nil || change.Type == "ERROR" {
			return false, err
		}
		if objects[change.Object.name()] = change.Object; change.Type == "DELETED" {
			delete(objects, change.Object.name())
		}
		if done(objects) {
			return true, nil
		}
	}
}
