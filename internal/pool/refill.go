package pool

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandlot/sandlot/internal/backoff"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	// maxAge bounds how stale a spare's view of its image is.
	maxAge = 15 * time.Minute
	// courtesy leaves the processors to the sandbox that has just taken a spare.
	courtesy = 20 * time.Millisecond
	// atOnce is how many spares start, or are discarded, together.
	atOnce = 4

	discardTimeout = time.Minute
)

// Run keeps the pool full until ctx ends, and then discards its spares.
func (p *Pool) Run(ctx context.Context) {
	var retry backoff.Backoff
	for ctx.Err() == nil {
		changed := p.changed.Next()
		p.letGo(func(s *Spare) bool { return !p.usable(s) || time.Since(s.born) >= maxAge })
		if err := errors.Join(p.refill(ctx), p.discardLoose(ctx)); err != nil {
			if ctx.Err() == nil {
				p.opts.Log.Warn("the warm pool needs another attempt", "error", err)
			}
			retry.Wait(ctx)
			continue
		}
		retry = backoff.Backoff{}
		select {
		case <-changed:
			time.Sleep(courtesy)
		case <-time.After(time.Minute):
		case <-ctx.Done():
		}
	}
	p.letGo(func(*Spare) bool { return true })
	if err := p.discardLoose(context.WithoutCancel(ctx)); err != nil {
		p.opts.Log.Warn("some warm instances are left for the next server to discard", "error", err)
	}
}

// letGo leaves the ready spares that match for discardLoose.
func (p *Pool) letGo(match func(*Spare) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ready = slices.DeleteFunc(p.ready, func(s *Spare) bool {
		if !match(s) {
			return false
		}
		s.link.Close()
		delete(p.held, s.Instance)
		return true
	})
}

func (p *Pool) refill(ctx context.Context) error {
	p.mu.Lock()
	model, missing := p.model, p.opts.Size-len(p.held)
	p.mu.Unlock()
	if model == nil {
		return nil
	}
	starts, ctx := errgroup.WithContext(ctx)
	starts.SetLimit(atOnce)
	for i := 0; i < missing && ctx.Err() == nil; i++ {
		starts.Go(func() error { return p.add(ctx, model) })
	}
	return starts.Wait()
}

// add makes one spare. Its record comes first, so that whatever a failure leaves is found.
func (p *Pool) add(ctx context.Context, model *Model) error {
	s := &Spare{model: model, born: time.Now()}
	s.Spare = store.Spare{Instance: ident.New(), Sandbox: ident.New(), Server: p.opts.Server, Image: model.Image}
	p.mu.Lock()
	p.held[s.Instance] = true
	p.mu.Unlock()

	err := p.opts.DB.Write(ctx, func(tx *store.Tx) error { return tx.AddSpare(ctx, s.Spare) })
	if err == nil {
		spec := model.Spec
		spec.Sandbox, spec.Instance = s.Sandbox, s.Instance
		s.link, err = p.opts.Boot(ctx, spec)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		delete(p.held, s.Instance)
		if model.Image != "" && model == p.model {
			p.model = nil // its image may be gone, and the next sandbox of it brings a model again
		}
		return err
	}
	p.ready = append(p.ready, s)
	go func() { // one that dies is replaced at once
		<-s.link.Closed()
		p.changed.Broadcast()
	}()
	return nil
}

// discardLoose destroys the spares that no pool holds.
func (p *Pool) discardLoose(ctx context.Context) error {
	spares, err := p.opts.DB.Spares(ctx, p.opts.Server)
	if err != nil {
		return err
	}
	var discards errgroup.Group
	discards.SetLimit(atOnce)
	for _, s := range spares {
		p.mu.Lock()
		held := p.held[s.Instance]
		p.mu.Unlock()
		if !held {
			discards.Go(func() error { return p.discard(ctx, s) })
		}
	}
	return discards.Wait()
}

func (p *Pool) discard(ctx context.Context, s store.Spare) error {
	ctx, cancel := context.WithTimeout(ctx, discardTimeout)
	defer cancel()
	// Once the record is ours and isn't held, no sandbox can take it. If it is gone, one may have.
	s.Server = p.opts.Server
	err := p.opts.DB.Write(ctx, func(tx *store.Tx) error { return tx.MoveSpare(ctx, s) })
	if err == nil {
		err = p.opts.Driver.Destroy(ctx, s.Instance)
	}
	if err == nil {
		err = p.opts.Driver.RemoveVolume(ctx, s.Sandbox)
	}
	if err == nil {
		err = p.opts.DB.Write(ctx, func(tx *store.Tx) error { return tx.DeleteSpare(ctx, s) })
	}
	if store.IsNotFound(err) {
		return nil
	}
	return err
}
