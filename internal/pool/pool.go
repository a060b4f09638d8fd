// Package pool keeps warm instances, so that a new sandbox needn't wait for one to start.
//
// A spare is a running instance and its new volume, under ids that no sandbox has yet. Nothing has
// run in it. One sandbox takes it, ids and all, and it never comes back.
package pool

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/notify"
	"github.com/sandlot/sandlot/internal/store"
)

// Options is what a pool is made of.
type Options struct {
	Size   int
	DB     *store.DB
	Driver driver.Driver
	Log    *slog.Logger
	Server int64 // this one's epoch

	// Boot starts an instance and makes it ready for a sandbox.
	Boot func(context.Context, driver.Spec) (*link.Link, error)
}

// Model is what spares are made to.
type Model struct {
	Spec  driver.Spec // without ids
	Image string      // the digest of what Spec.Root holds, if it has one
}

// Spare is a warm instance.
type Spare struct {
	store.Spare
	model *Model
	link  *link.Link
	born  time.Time
}

// Pool is safe for concurrent use.
type Pool struct {
	opts    Options
	changed notify.Signal

	mu    sync.Mutex
	model *Model                // nil while there is none
	ready []*Spare              // the oldest first
	held  map[string]bool       // the instances whose records are in use: starting, ready or lent
	taken map[string]*link.Link // by instance, until its sandbox's machine asks
}

// New returns a pool, which is empty until it has a model and is Run.
func New(opts Options) *Pool {
	return &Pool{opts: opts, held: map[string]bool{}, taken: map[string]*link.Link{}}
}

// Imitate sets the model. Spares of another are replaced.
func (p *Pool) Imitate(model Model) {
	model.Spec.Sandbox, model.Spec.Instance, model.Spec.OnWait = "", "", nil
	p.mu.Lock()
	defer p.mu.Unlock()
	if !reflect.DeepEqual(p.model, &model) {
		p.model = &model
		p.changed.Broadcast()
	}
}

// Ready counts the spares that could be taken now.
func (p *Pool) Ready() (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.ready {
		if p.usable(s) {
			n++
		}
	}
	return n
}

// Borrow sets a spare aside, or returns nil. The caller goes on to Take or Return it.
func (p *Pool) Borrow() *Spare {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.ready, p.usable)
	if i < 0 {
		return nil
	}
	s := p.ready[i]
	p.ready = slices.Delete(p.ready, i, i+1)
	return s
}

func (p *Pool) usable(s *Spare) bool { return s.model == p.model && !s.link.IsClosed() }

// Return gives back a spare that wasn't wanted after all.
func (p *Pool) Return(s *Spare) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ready = slices.Insert(p.ready, 0, s)
}

// Take ends a borrowed spare's time in the pool, in the transaction that gives its ids to a
// sandbox. It reports false if another server has begun to discard it.
func (p *Pool) Take(ctx context.Context, tx *store.Tx, s *Spare) (bool, error) {
	err := tx.DeleteSpare(ctx, s.Spare)
	tx.Finally(func(committed bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if committed && err == nil {
			p.taken[s.Instance] = s.link
		} else {
			s.link.Close() // a commit that seems to fail may not have, so it is never lent again
		}
		delete(p.held, s.Instance)
		p.changed.Broadcast()
	})
	if store.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// Link hands over the link to an instance that was taken. It returns nil for any other, and the second time.
func (p *Pool) Link(instance string) *link.Link {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.taken[instance]
	delete(p.taken, instance)
	return l
}
