package sandbox

import (
	"context"
	"errors"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

const connectTimeout = 5 * time.Second

const (
	reasonSilent = "its guest doesn't answer"
	reasonDied   = "its instance ended unexpectedly"
)

// reach returns a link to the instance. Failing that it records why, and returns none: with no
// error if the instance is gone for certain, and with one if that is unknown.
func (m *machine) reach(ctx context.Context, sb store.Sandbox) (*link.Link, error) {
	l, err := m.connect(ctx, sb)
	if err == nil {
		return l, nil
	}
	_, err = m.examine(ctx, sb, err)
	return nil, err
}

// connect returns the link to the record's instance, making one if need be.
func (m *machine) connect(ctx context.Context, sb store.Sandbox) (*link.Link, error) {
	if l := m.ownLink(sb.ID, sb.Instance); l != nil {
		return l, nil
	}
	if err := m.wakeBox(ctx, sb); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, m.patience(connectTimeout))
	defer cancel()
	l := m.warmLink(sb.Instance)
	if l != nil {
		m.spare = sb.Instance
	}
	if l == nil || l.IsClosed() {
		var err error
		if l, err = m.dial(ctx, sb.Instance, m.fence); err != nil {
			return nil, err
		}
	}
	if err := m.forgetSettled(ctx, l); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	m.extensions.linked(Session{Sandbox: sb, Link: l})
	m.setLink(l, sb.Instance)
	return l, nil
}

func (s *Service) dial(ctx context.Context, instance string, epoch int64) (*link.Link, error) {
	conn, err := s.opts.Driver.Connect(ctx, instance)
	if err != nil {
		return nil, err
	}
	return link.New(ctx, conn, epoch)
}

// forgetSettled releases the commands that an earlier server stored and didn't live to release.
func (m *machine) forgetSettled(ctx context.Context, l *link.Link) error {
	var settled []string
	for _, id := range l.Held()[:min(len(l.Held()), 2*api.MaxRunningCommands)] {
		c, err := m.db.Command(ctx, id)
		if err != nil && !store.IsNotFound(err) {
			return err
		}
		if err != nil || c.Settled() {
			settled = append(settled, id)
		}
	}
	if len(settled) == 0 {
		return nil
	}
	return l.Call(ctx, wire.OpForget, settled, nil)
}

func (m *machine) setLink(l *link.Link, instance string) {
	m.mu.Lock()
	previous := m.link
	m.link, m.instance = l, instance
	m.mu.Unlock()
	if previous != nil {
		previous.Close()
	}
	m.changed.For(m.id).Broadcast()
}

// currentLink returns an open link to that very instance, or nil.
func (s *Service) currentLink(id, instance string) *link.Link {
	if l := s.ownLink(id, instance); l != nil {
		return l
	}
	if l, ok := s.borrowed.Load(instanceOf{id, instance}); ok && !l.(*link.Link).IsClosed() {
		return l.(*link.Link)
	}
	return nil
}

// ownLink is currentLink without what goes through another replica.
func (s *Service) ownLink(id, instance string) *link.Link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.machines[id]; m != nil && m.link != nil && m.instance == instance && !m.link.IsClosed() {
		return m.link
	}
	return nil
}
