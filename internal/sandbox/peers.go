package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/cluster"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

// A request that names a sandbox is forwarded whole to its holder. These calls are for the rest,
// which find out only on their way that they need another replica's sandbox.
const (
	opLink  = "link"  // shares the link to an instance
	opUse   = "use"   // keeps a sandbox from being idle, until the caller hangs up
	opUsage = "usage" // of some sandboxes
)

// holderPoll is how often a call whose holder is out of reach looks for the next.
const holderPoll = 50 * time.Millisecond

type instanceOf struct{ Sandbox, Instance string }

func (s *Service) answerPeers() {
	answer(s, opLink, func(ctx context.Context, of instanceOf) (any, func(net.Conn), error) {
		ctx, cancel := context.WithTimeout(ctx, useTimeout) // after which the caller asks again
		defer cancel()
		session, err := s.reachHere(ctx, of.Sandbox, of.Instance)
		if err != nil {
			return nil, nil, err
		}
		return wire.None{}, session.Link.Share, nil
	})
	answer(s, opUse, func(ctx context.Context, id string) (any, func(net.Conn), error) {
		return wire.None{}, cluster.AwaitHangUp, s.beginUseHere(ctx, id)
	})
	answer(s, opUsage, func(ctx context.Context, ids []string) (any, func(net.Conn), error) {
		records := make([]store.Sandbox, len(ids))
		for i, id := range ids {
			var err error
			if records[i], err = s.db.Sandbox(ctx, id); err != nil {
				return nil, nil, err
			}
		}
		return s.usageHere(ctx, records), nil, nil
	})
}

func answer[A any](s *Service, op string, fn func(context.Context, A) (any, func(net.Conn), error)) {
	s.opts.Peers.Answer(op, func(ctx context.Context, encoded json.RawMessage) (any, func(net.Conn), error) {
		var args A
		if err := json.Unmarshal(encoded, &args); err != nil {
			return nil, nil, err
		}
		return fn(ctx, args)
	})
}

// atHolder repeats call until it succeeds with whichever other replica holds a sandbox by then. If
// that is this one, it reports false.
func (s *Service) atHolder(ctx context.Context, id string, call func(store.Replica) error) (elsewhere bool, _ error) {
	for s.db.Replicated() && !s.tends(id) {
		lease, elsewhere, err := s.holder(ctx, id)
		if !elsewhere {
			return false, err
		}
		if err = call(lease.Holder); err == nil || errors.Is(err, ErrInstanceGone) {
			return true, err
		}
		select {
		case <-time.After(holderPoll):
		case <-ctx.Done():
			return true, link.Explain(ctx, ctx.Err())
		}
	}
	return false, nil
}

// borrow is Reach through the sandbox's holder. The link is kept for later calls, until the holder's own ends.
func (s *Service) borrow(ctx context.Context, holder store.Replica, of instanceOf) (session Session, err error) {
	if session.Sandbox, err = s.db.Sandbox(ctx, of.Sandbox); err != nil {
		return session, err
	}
	if session.Sandbox.Instance != of.Instance {
		return session, ErrInstanceGone
	}
	if session.Link = s.currentLink(of.Sandbox, of.Instance); session.Link != nil {
		return session, nil
	}
	conn, err := s.opts.Peers.Call(ctx, holder, opLink, of, &wire.None{})
	if err != nil {
		return session, err
	}
	l, err := link.New(ctx, conn, 0)
	if err != nil {
		return session, err
	}
	s.borrowed.Store(of, l)
	go func() {
		select {
		case <-l.Closed():
		case <-s.ctx.Done():
			l.Close()
		}
		s.borrowed.CompareAndDelete(of, l)
	}()
	session.Link = l
	session.Sandbox, err = s.db.Sandbox(ctx, of.Sandbox) // which may have been starting before
	return session, err
}

// beginUse counts a call until ctx ends, where the sandbox's deadlines are kept.
func (s *Service) beginUse(ctx context.Context, id string) error {
	if s.db.Replicated() {
		finding, cancel := context.WithTimeout(ctx, useTimeout)
		defer cancel()
		elsewhere, err := s.atHolder(finding, id, func(holder store.Replica) error {
			conn, err := s.opts.Peers.Call(finding, holder, opUse, id, &wire.None{})
			if err == nil {
				context.AfterFunc(ctx, func() { conn.Close() })
			}
			return err
		})
		if elsewhere || err != nil {
			return err
		}
	}
	return s.beginUseHere(ctx, id)
}

// usage is usageHere that asks the other holders too. One that doesn't answer in time leaves its figures stale.
func (s *Service) usage(ctx context.Context, records []store.Sandbox) []api.Usage {
	if !s.db.Replicated() {
		return s.usageHere(ctx, records)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*usageWait/2)
	defer cancel()
	places := map[store.Replica][]int{} // in records
	known := map[int64]store.Replica{}
	for i, sb := range records {
		if sb.Instance == "" || s.tends(sb.ID) {
			continue
		}
		if lease, err := s.db.Lease(ctx, sb.ID); err == nil && lease.Holder.ID != s.db.Self() {
			holder := cmp.Or(known[lease.Holder.ID], lease.Holder)
			known[holder.ID], places[holder] = holder, append(places[holder], i)
		}
	}
	var asking sync.WaitGroup
	theirs := make([]*api.Usage, len(records))
	for holder, at := range places {
		asking.Go(func() {
			ids := make([]string, len(at))
			for j, i := range at {
				ids[j] = records[i].ID
			}
			var figures []api.Usage
			if conn, err := s.opts.Peers.Call(ctx, holder, opUsage, ids, &figures); err == nil {
				conn.Close()
			}
			for j := range min(len(figures), len(at)) {
				theirs[at[j]] = &figures[j]
			}
		})
	}
	usage := s.usageHere(ctx, records)
	asking.Wait()
	for i := range usage {
		usage[i] = *cmp.Or(theirs[i], &usage[i])
	}
	return usage
}
