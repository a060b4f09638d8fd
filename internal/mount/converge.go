package mount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/bucket"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	mountTimeout = 30 * time.Second
	// shortestLife paces the replacing of keepers that die as soon as they start.
	shortestLife = time.Second
)

// provision leaves a sandbox's mounts to prepare, unless the driver can make them all as it starts
// the instance, which is faster. They can't be shared out, as one may lie inside another.
func provision(_ context.Context, _ store.Sandbox, spec *driver.Spec) error {
	if slices.ContainsFunc(spec.Mounts, func(m api.Mount) bool { return m.HostPath == "" }) {
		spec.Mounts = nil
	}
	return nil
}

func (s *Service) prepare(ctx context.Context, session sandbox.Session) error {
	if s.mounter == nil || len(session.Sandbox.Settings.Mounts) == 0 {
		return nil
	}
	return s.inTurn(ctx, session.Sandbox.ID, func(sb store.Sandbox) error {
		return s.converge(ctx, sb, func(m api.Mount, err error) error {
			if err != nil {
				return fmt.Errorf("mounting %s: %w", target(m), err)
			}
			return nil
		})
	})
}

func (s *Service) linked(session sandbox.Session) {
	if sb := session.Sandbox; s.mounter != nil && len(sb.Settings.Mounts) > 0 && sb.IsUp() {
		s.background(func() { s.mend(s.ctx, sb.ID) })
	}
}

// mend converges a sandbox that is up. What it can't make is reported once, and tried at each sweep.
func (s *Service) mend(ctx context.Context, id string) {
	err := s.inTurn(ctx, id, func(sb store.Sandbox) error {
		if !sb.IsUp() {
			s.forgetFaults(id)
			return nil
		}
		return s.converge(ctx, sb, func(m api.Mount, err error) error {
			if ctx.Err() != nil || !s.noteFault(id, m, err) {
				return ctx.Err()
			}
			s.opts.Log.Warn("a mount is broken", "sandbox", id, "path", target(m), "error", err)
			return s.db.Write(ctx, func(tx *store.Tx) error { return announce(ctx, tx, sb, api.EventMountFailed, m, err.Error()) })
		})
	})
	if err != nil && ctx.Err() == nil {
		s.opts.Log.Debug("a sandbox's mounts weren't checked", "sandbox", id, "error", err)
	}
}

// converge makes the mounts that a sandbox's instance lacks, parents first. It tells outcome about
// every mount, and stops if that returns an error.
func (s *Service) converge(ctx context.Context, sb store.Sandbox, outcome func(api.Mount, error) error) error {
	mounts := slices.Clone(sb.Settings.Mounts)
	slices.SortStableFunc(mounts, func(a, b api.Mount) int { return cmp.Compare(len(target(a)), len(target(b))) })
	for _, m := range mounts {
		present, err := s.mounter.Mounted(ctx, sb.Instance) // afresh, since replacing a mount takes away those inside it
		if err != nil {
			return err
		}
		if !s.works(sb, m, present) {
			err = s.replace(ctx, sb, m)
		}
		if err == nil && isBucket(m) {
			s.watch(sb, m)
		}
		if err := outcome(m, err); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) works(sb store.Sandbox, m api.Mount, present []string) bool {
	return slices.Contains(present, target(m)) && (!isBucket(m) || s.home(sb, m).Kept())
}

// replace leaves a dead mount in place until the new one can be had, since writes to it fail,
// whereas those to the folder beneath it would seem to succeed.
func (s *Service) replace(ctx context.Context, sb store.Sandbox, m api.Mount) error {
	resolved, err := s.resolve(ctx, sb, m)
	if err != nil {
		return err
	}
	return s.place(ctx, sb, m, resolved)
}

// resolve turns a mount into the driver's, and tries its bucket. It changes nothing.
func (s *Service) resolve(ctx context.Context, sb store.Sandbox, m api.Mount) (resolved driver.Mount, err error) {
	resolved.Path, resolved.ReadOnly = target(m), m.ReadOnly
	switch {
	case m.HostPath != "":
		if resolved.HostPath, err = s.mounter.HostFolder(m.HostPath); err != nil {
			err = api.Errorf(api.CodeInvalid, "host_path: %v", err)
		}
	case m.Folder != "":
		err = s.resolveFolder(ctx, sb, m.Folder, &resolved)
	default:
		var order bucket.Order
		order, err = s.order(ctx, sb, m)
		if err = cmp.Or(err, s.mounter.FUSE().Require("mounting a bucket")); err == nil {
			err = order.Remote.Probe(ctx)
		}
		resolved.Serve = func(fuse driver.FUSE) error { return s.home(sb, m).Serve(order, fuse) }
	}
	return resolved, err
}

func (s *Service) place(ctx context.Context, sb store.Sandbox, m api.Mount, resolved driver.Mount) error {
	ctx, cancel := context.WithTimeout(ctx, mountTimeout)
	defer cancel()
	if !isBucket(m) {
		return s.mounter.Mount(ctx, sb.Instance, resolved)
	}
	home := s.home(sb, m)
	if err := home.Halt(ctx); err != nil {
		return err
	}
	err := s.mounter.Mount(ctx, sb.Instance, resolved)
	if err != nil {
		_ = home.Halt(context.WithoutCancel(ctx))
		if failure := home.Failure(); failure != "" {
			err = api.Errorf(api.CodeUnavailable, "%s", failure)
		}
	}
	return err
}

// watch mends a sandbox when the keeper of one of its buckets has ended.
func (s *Service) watch(sb store.Sandbox, m api.Mount) {
	home := s.home(sb, m)
	s.mu.Lock()
	watched := s.watched[home]
	s.watched[home] = true
	s.mu.Unlock()
	if watched {
		return
	}
	s.background(func() {
		pace := time.After(shortestLife)
		if keeper, _ := home.Keeper(); keeper != nil {
			kept, ended := context.WithCancel(s.ctx)
			if sb.Settings.Hardened {
				s.background(func() { s.enforce(kept, sb, m) })
			}
			_ = keeper.Wait(kept)
			ended()
		}
		select {
		case <-pace:
		case <-s.ctx.Done():
			return
		}
		s.mu.Lock()
		delete(s.watched, home)
		s.mu.Unlock()
		s.mend(s.ctx, sb.ID)
	})
}

// noteFault records why a mount is broken, or that it isn't, and reports whether it has just broken.
func (s *Service) noteFault(id string, m api.Mount, fault error) (fresh bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fault == nil {
		if delete(s.broken[id], target(m)); len(s.broken[id]) == 0 {
			delete(s.broken, id)
		}
		return false
	}
	if s.broken[id] == nil {
		s.broken[id] = map[string]string{}
	}
	fresh = s.broken[id][target(m)] == ""
	s.broken[id][target(m)] = fault.Error()
	return fresh
}

func (s *Service) fault(id string, m api.Mount) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.broken[id][target(m)]
}

func (s *Service) forgetFaults(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.broken, id)
}

// Sweep tries broken mounts again, and erases what deleted folders and sandboxes left.
func (s *Service) Sweep(ctx context.Context, _ time.Time) error {
	s.mu.Lock()
	broken := slices.Collect(maps.Keys(s.broken))
	s.mu.Unlock()
	for _, id := range broken {
		s.background(func() { s.mend(s.ctx, id) })
	}
	return errors.Join(s.sweepHomes(ctx), s.sweepFolders(ctx))
}
