package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/quota"
	"github.com/sandlot/sandlot/internal/store"
)

// shell is what an image needs, to run a command that is given as text.
const shell = "/bin/sh"

const unchecked = "unchecked: the driver can't tell before a start"

func (s *Service) probeDriver(_ context.Context, sb store.Sandbox) []api.Check {
	name := s.opts.Driver.Name()
	return []api.Check{Finding("driver", name, s.checkDriverName(sb), "leave the driver out, or use a server that runs it")}
}

// probeImage, like probePrograms, knows only the images that the driver supplies. Others are an extension's.
func (s *Service) probeImage(_ context.Context, sb store.Sandbox) []api.Check {
	image := sb.Settings.Image
	if !driver.Supplies(s.opts.Driver, image) {
		return nil
	}
	return []api.Check{Finding("image", image, s.opts.Driver.Check(driver.Spec{Image: image}), "leave the image out, to get the default")}
}

func (s *Service) probeMounts(_ context.Context, sb store.Sandbox) []api.Check {
	if len(sb.Settings.Mounts) == 0 {
		return nil
	}
	refusal := s.opts.Driver.Check(driver.Spec{Mounts: sb.Settings.Mounts})
	return []api.Check{Finding("mounts", "each can be made", refusal, "change that mount, or leave it out")}
}

func (s *Service) probeCapacity(ctx context.Context, sb store.Sandbox) []api.Check {
	if sb.Instance != "" {
		return nil // it holds its slot already
	}
	return []api.Check{
		Finding("capacity", "a slot is free", s.checkSlot(ctx, s.db.Reader), "try again"),
		Finding("quota", "it fits your quota and the workspace's", quota.Check(ctx, s.db.Reader, sb, s.Defaults()), "stop or delete a sandbox, or ask an admin for more"),
	}
}

func (s *Service) probeDisk(ctx context.Context, sb store.Sandbox) []api.Check {
	free, err := s.surveyor().FreeSpace(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		return []api.Check{{Name: "disk", Detail: unchecked}}
	}
	if needed := max(s.opts.MinFreeMB, sb.Settings.Resources.DiskMB); err == nil && free>>20 < needed {
		err = fmt.Errorf("%d MiB are free for volumes, and %d are needed", free>>20, needed)
	}
	return []api.Check{Finding("disk", fmt.Sprintf("%d MiB are free for volumes", free>>20), err,
		"purge sandboxes, free some space, or lower min_free_mb under [limits]")}
}

func (s *Service) probePrograms(ctx context.Context, sb store.Sandbox) []api.Check {
	if !driver.Supplies(s.opts.Driver, sb.Settings.Image) {
		return nil
	}
	return s.ProgramChecks(ctx, sb, slices.Concat([]string{shell}, sb.Settings.Requires),
		"install it on the server's machine, add its folder under [host_image], or use another image")
}

// ProgramChecks asks the driver whether a sandbox's image, which is one of its own, has some programs.
func (s *Service) ProgramChecks(ctx context.Context, sb store.Sandbox, programs []string, fix string) (checks []api.Check) {
	for _, program := range programs {
		found, err := s.surveyor().HasProgram(ctx, sb.Settings.Image, program)
		if errors.Is(err, errors.ErrUnsupported) {
			return []api.Check{{Name: "programs", Required: len(sb.Settings.Requires) > 0, Detail: unchecked, Fix: "test for them in lifecycle.ready_command instead"}}
		}
		if err == nil && !found {
			err = errors.New("the image doesn't have it")
		}
		checks = append(checks, Finding("program "+program, "the image has it", err, fix))
	}
	return checks
}

func (s *Service) surveyor() driver.Surveyor {
	if surveyor, ok := s.opts.Driver.(driver.Surveyor); ok {
		return surveyor
	}
	return noSurveyor{}
}

type noSurveyor struct{}

func (noSurveyor) HasProgram(context.Context, string, string) (bool, error) {
	return false, errors.ErrUnsupported
}
func (noSurveyor) FreeSpace(context.Context) (int64, error) { return 0, errors.ErrUnsupported }

// probeLimits requires each limit that the settings ask for. One that is only the server's default
// is reported, and a sandbox starts without it.
func (s *Service) probeLimits(_ context.Context, sb store.Sandbox) (checks []api.Check) {
	asked, defaults := sb.Settings.Resources, s.opts.Defaults
	for _, limit := range []struct {
		name             string
		asked, byDefault bool
		support          driver.Support
	}{
		{"resources.cpus", asked.CPUs != 0, defaults.CPUs != 0, s.caps.CPULimit},
		{"resources.memory_mb", asked.MemoryMB != 0, defaults.MemoryMB != 0, s.caps.MemoryLimit},
		{"resources.pids", asked.PIDs != 0, defaults.PIDs != 0, s.caps.PIDLimit},
		{"resources.disk_mb", asked.DiskMB != 0, defaults.DiskMB != 0, s.caps.DiskLimit},
	} {
		if limit.asked || limit.byDefault {
			checks = append(checks, enforcement(limit.name, limit.asked, limit.support))
		}
	}
	return checks
}

func (s *Service) probePolicy(ctx context.Context, sb store.Sandbox) []api.Check {
	refusal := s.opts.Policy.CheckHooks(ctx, s.db.Reader, sb.Workspace, sb.Settings)
	checks := []api.Check{
		Finding("command policy", "it refuses no hook or ready command", refusal, "change that command, or ask an admin to allow it"),
		enforcement("isolation", false, s.caps.Isolation),
	}
	if life := sb.Settings.Lifecycle; life.IdlePauseMS != nil && *life.IdlePauseMS > 0 || life.OnRunEnd == api.RunEndPause {
		checks = append(checks, enforcement("pause", true, s.caps.Pause))
	}
	return checks
}

func enforcement(name string, required bool, support driver.Support) api.Check {
	var refusal error
	if !support.OK {
		refusal = errors.New("can't be enforced: " + support.Why)
	}
	check := Finding(name, "can be enforced", refusal, "leave it out")
	check.Required = required
	return check
}
