package image

import (
	"cmp"
	"context"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// supplied reports whether a name is none of the service's business.
func (s *Service) supplied(name string) bool { return driver.Supplies(s.opts.Driver, name) }

// inDriver asks a driver that has images beside the service's about one that the service lacks.
func (s *Service) inDriver(ctx context.Context, name string) (driver.ImagePresence, error) {
	if s.finder == nil {
		return driver.ImageAbsent, nil
	}
	return s.finder.FindImage(ctx, name)
}

// inDriverFor is inDriver for a sandbox, or a draft of one. An image that the service has is absent.
func (s *Service) inDriverFor(ctx context.Context, sb store.Sandbox) (driver.ImagePresence, error) {
	if s.finder == nil {
		return driver.ImageAbsent, nil
	}
	use, err := s.db.ImageUse(ctx, sb.ID)
	if store.IsNotFound(err) {
		use, err = s.choose(ctx, s.db.Reader, sb)
	}
	if err != nil || use.Digest != "" {
		return driver.ImageAbsent, err
	}
	return s.inDriver(ctx, sb.Settings.Image)
}

// verify refuses an image that neither the service nor such a driver has or could pull.
func (s *Service) verify(ctx context.Context, sb store.Sandbox) error {
	name := sb.Settings.Image
	if s.finder == nil || !s.layered(sb) || s.pullable(name) && s.caps.Images.OK {
		return nil
	}
	if use, err := s.choose(ctx, s.db.Reader, sb); err != nil || use.Digest != "" {
		return err
	}
	if presence, err := s.inDriver(ctx, name); err != nil || presence != driver.ImageAbsent {
		return err
	}
	return about("image", errAbsent(name))
}

// leaveToDriver has the driver get an image that the actor lacks, if it can. The service itself pulls
// with credentials, so that what they open stays the user's.
func (s *Service) leaveToDriver(ctx context.Context, actor auth.Actor, req api.PullRequest) (left bool, _ error) {
	if s.finder == nil {
		return s.caps.OwnImages.OK, nil
	}
	if _, err := find(ctx, s.db.Reader, actor.Own(), req.Name); !isAbsent(err) {
		return false, nil
	}
	presence, err := s.inDriver(ctx, req.Name)
	if presence == driver.ImagePullable && (req.Credentials == api.RegistryCredentials{} || !s.caps.Images.OK) {
		return true, s.finder.PullImage(ctx, req.Name)
	}
	return presence == driver.ImagePresent, err
}

// probeInDriver is probe for an image of the driver's. A start that needs to look into it pulls it first.
func (s *Service) probeInDriver(ctx context.Context, sb store.Sandbox, presence driver.ImagePresence, fix string) []api.Check {
	name := sb.Settings.Image
	var err error
	if presence == driver.ImagePullable {
		if sb.Instance != "" && len(sb.Settings.Requires) > 0 {
			err = s.finder.PullImage(ctx, name)
		} else {
			name += " will be pulled at the start, if it exists"
		}
	}
	err = cmp.Or(err, s.opts.Driver.Check(driver.Spec{Image: sb.Settings.Image}))
	checks := []api.Check{sandbox.Finding("image", name, err, fix)}
	if err != nil {
		return checks
	}
	return append(checks, s.opts.Sandboxes.ProgramChecks(ctx, sb, sb.Settings.Requires, "use an image that has it")...)
}
