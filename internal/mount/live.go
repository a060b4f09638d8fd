package mount

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/bucket"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// List shows how each of a sandbox's mounts is doing. It wakes nothing.
func (s *Service) List(ctx context.Context, ref string) (page api.Page[api.MountStatus], err error) {
	sb, err := s.opts.Sandboxes.Find(ctx, ref)
	if err != nil {
		return page, err
	}
	for _, m := range sb.Settings.Mounts {
		page.Items = append(page.Items, s.status(ctx, sb, m))
	}
	return page, nil
}

func (s *Service) status(ctx context.Context, sb store.Sandbox, m api.Mount) api.MountStatus {
	status := api.MountStatus{Mount: api.WithoutKeys([]api.Mount{m})[0], State: api.MountWaiting}
	if isBucket(m) {
		home := s.home(sb, m)
		status.UnsentFiles, status.Error = home.Unsent().Files, home.Failure()
	}
	if !sb.IsUp() {
		return status
	}
	status.State = api.MountActive
	if s.mounter != nil {
		if present, _ := s.mounter.Mounted(ctx, sb.Instance); !s.works(sb, m, present) {
			status.State, status.Error = api.MountBroken, cmp.Or(s.fault(sb.ID, m), status.Error)
		}
	}
	return status
}

// change runs fn in a sandbox's turn, for its owner or an admin. A start that is under way ends first.
func (s *Service) change(ctx context.Context, ref string, fn func(auth.Actor, store.Sandbox) error) error {
	actor, err := auth.Principal(ctx, "change a sandbox's mounts")
	if err != nil {
		return err
	}
	sb, err := s.opts.Sandboxes.FindOwn(ctx, ref)
	if err = cmp.Or(err, s.requireMounter("changing mounts")); err == nil {
		sb, err = s.opts.Sandboxes.AwaitStart(ctx, sb)
	}
	if err != nil {
		return err
	}
	return s.inTurn(ctx, sb.ID, func(sb store.Sandbox) error { return fn(actor, sb) })
}

// errStarting is for a start that has read the settings already, and so would miss a change to them.
func errStarting(sb store.Sandbox) error {
	if sb.State != api.StateStarting {
		return nil
	}
	return api.Errorf(api.CodeConflict, "sandbox %s is still starting; try again once it has finished", sb.ID)
}

// Add gives a sandbox a mount: at once if it is up, and at each start from now on.
func (s *Service) Add(ctx context.Context, ref string, m api.Mount) (status api.MountStatus, err error) {
	err = s.change(ctx, ref, func(actor auth.Actor, sb store.Sandbox) error {
		if err := cmp.Or(sandbox.CheckMount(actor, m), s.checkPath(sb, m)); err != nil {
			return err
		}
		m, err := s.admit(ctx, s.db.Reader, sb, m, "")
		if err != nil {
			return err
		}
		resolved, err := s.resolve(ctx, sb, m)
		if err != nil {
			return err
		}

		ctx := context.WithoutCancel(ctx) // from here on it is done whole, or undone
		former := sb.Settings.Mounts
		err = s.db.Write(ctx, func(tx *store.Tx) (err error) {
			if _, err = s.admit(ctx, tx.Reader, sb, m, ""); err == nil { // its folder may have gone
				sb, err = s.opts.Sandboxes.SetMounts(ctx, tx, sb.ID, append(slices.Clip(former), m))
			}
			return cmp.Or(err, errStarting(sb))
		})
		if err != nil {
			return err
		}
		if sb.IsUp() {
			if err := s.place(ctx, sb, m, resolved); err != nil {
				return errors.Join(err, s.undo(ctx, sb, m, former))
			}
			if isBucket(m) {
				s.watch(sb, m)
			}
		}
		status = s.status(ctx, sb, m)
		return s.db.Write(ctx, func(tx *store.Tx) error { return announce(ctx, tx, sb, api.EventMountAdded, m, "") })
	})
	return status, err
}

func (s *Service) checkPath(sb store.Sandbox, m api.Mount) error {
	if slices.ContainsFunc(sb.Settings.Mounts, func(other api.Mount) bool { return target(other) == target(m) }) {
		return api.Errorf(api.CodeExists, "path: %s already has a mount; remove that first", target(m))
	}
	if inner := beneath(sb.Settings.Mounts, target(m)); inner != "" && sb.IsUp() {
		return api.Errorf(api.CodeConflict, "path: %s would cover the mount at %s; remove that first, or stop the sandbox", target(m), inner)
	}
	return s.opts.Driver.Check(driver.Spec{Mounts: []api.Mount{m}})
}

func (s *Service) undo(ctx context.Context, sb store.Sandbox, m api.Mount, former []api.Mount) error {
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		_, err := s.opts.Sandboxes.SetMounts(ctx, tx, sb.ID, former)
		return err
	})
	if err == nil && isBucket(m) {
		err = s.home(sb, m).Erase(ctx)
	}
	return err
}

// Remove takes a mount away from a sandbox. It waits for a bucket's unsent files, and then refuses
// if there still are any, unless force drops them.
func (s *Service) Remove(ctx context.Context, ref, at string, force bool, wait time.Duration) error {
	return s.change(ctx, ref, func(_ auth.Actor, sb store.Sandbox) error {
		if err := cmp.Or(check.That(path.IsAbs(at), "path", "must be an absolute path"), errStarting(sb)); err != nil {
			return err
		}
		i := slices.IndexFunc(sb.Settings.Mounts, func(m api.Mount) bool { return target(m) == path.Clean(at) })
		if i < 0 {
			return api.Errorf(api.CodeNotFound, "sandbox %s has no mount at %.200q", sb.ID, at)
		}
		m, rest := sb.Settings.Mounts[i], slices.Delete(slices.Clone(sb.Settings.Mounts), i, i+1)
		if inner := beneath(rest, target(m)); inner != "" && sb.IsUp() {
			return api.Errorf(api.CodeConflict, "path: the mount at %s lies inside %s; remove that first", inner, target(m))
		}
		if isBucket(m) && !force {
			if err := awaitUploads(ctx, s.home(sb, m), wait); err != nil {
				return err
			}
		}

		// The settings change last, so that after a failure or a crash the mount comes back.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), mountTimeout)
		defer cancel()
		if err := s.dismantle(ctx, sb, m, force); err != nil {
			return err
		}
		s.noteFault(sb.ID, m, nil)
		return s.db.Write(ctx, func(tx *store.Tx) error {
			now, err := s.opts.Sandboxes.SetMounts(ctx, tx, sb.ID, rest)
			if err == nil && now.Instance != sb.Instance {
				err = errStarting(now)
			}
			return cmp.Or(err, announce(ctx, tx, now, api.EventMountRemoved, m, ""))
		})
	})
}

func (s *Service) dismantle(ctx context.Context, sb store.Sandbox, m api.Mount, force bool) error {
	if sb.IsUp() {
		if err := s.mounter.Unmount(ctx, sb.Instance, target(m)); err != nil {
			return err
		}
	}
	if !isBucket(m) {
		return nil
	}
	home := s.home(sb, m)
	if err := home.Halt(ctx); err != nil {
		return err
	}
	if !force {
		if err := awaitUploads(ctx, home, 0); err != nil { // a write came just before the unmount
			return err
		}
	}
	return home.Erase(ctx)
}

// awaitUploads refuses if a home still has unsent files after the wait.
func awaitUploads(ctx context.Context, home bucket.Home, wait time.Duration) error {
	deadline, tick := time.Now().Add(wait), time.Tick(100*time.Millisecond)
	for {
		unsent := home.Unsent()
		switch {
		case unsent.Files == 0:
			return nil
		case !home.Kept():
			return api.Errorf(api.CodeConflict, "%s; start the sandbox to resume the uploads, or drop them with force", describe(unsent))
		case !time.Now().Before(deadline):
			return api.Errorf(api.CodeConflict, "%s (%s); try again, or drop the uploads with force",
				describe(unsent), cmp.Or(home.Failure(), "still open, or on its way"))
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
