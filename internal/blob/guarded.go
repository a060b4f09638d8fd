package blob

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"
)

// Guarded is a Store that copies an object aside before it deletes it, if a Hold needs it.
type Guarded struct{ Store }

// Delete implements Store.
func (g Guarded) Delete(ctx context.Context, key string) error {
	holds, err := g.holds(ctx)
	if err != nil {
		return err
	}
	if len(holds) > 0 && !IsInternal(key) {
		if err := g.spare(ctx, key, holds); err != nil {
			return err
		}
	}
	return g.Store.Delete(ctx, key)
}

// holds returns the notices that are in force, by id.
func (g Guarded) holds(ctx context.Context) (map[string]notice, error) {
	holds := map[string]notice{}
	for o, err := range g.List(ctx, notices) {
		var text []byte
		if err == nil {
			text, err = g.Get(ctx, o.Key, nil)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if n := (notice{}); json.Unmarshal(text, &n) == nil && time.Now().Before(n.Expires) {
			holds[path.Base(o.Key)] = n
		}
	}
	return holds, nil
}

func (g Guarded) spare(ctx context.Context, key string, holds map[string]notice) error {
	folder := key
	if _, err := g.Size(ctx, key); err == nil {
		folder = path.Dir(key) // only a list says how old it is
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for o, err := range g.List(ctx, folder) {
		if err != nil {
			return err
		}
		for id, n := range holds {
			if n.needs(o) && (folder == key || o.Key == key) {
				if err := Copy(ctx, g.Store, o.Key, g.Store, spares+"/"+id+"/"+o.Key); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
		}
	}
	return nil
}

// Tidy implements Store. It also removes what is left of holds that were never released.
func (g Guarded) Tidy(ctx context.Context, before time.Time) error {
	left := map[string]bool{}
	for _, folder := range []string{notices, spares} {
		for o, err := range g.List(ctx, folder) {
			if err != nil {
				return err
			}
			left[folder+"/"+strings.Split(o.Key, "/")[1]] = true
		}
	}
	holds, err := g.holds(ctx) // afterwards, so that a new one is among them
	for key := range left {
		if _, inForce := holds[path.Base(key)]; !inForce && err == nil {
			err = g.Store.Delete(ctx, key)
		}
	}
	return errors.Join(err, g.Store.Tidy(ctx, before))
}
