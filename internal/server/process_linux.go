package server

import (
	"context"
	"errors"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/netrule"
	"github.com/sandlot/sandlot/internal/process"
	"github.com/sandlot/sandlot/internal/process/unisolated"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/volume"
)

func processOptions(c config.Config, dir, installation string) process.Options {
	return process.Options{Dir: dir, Root: c.Volumes.Dir, Installation: installation, Path: c.HostImage.Path}
}

func openProcessDriver(_ context.Context, env driverEnv) (driver.Driver, error) {
	if err := checkProcessSettings(env.config); err != nil {
		return nil, err
	}
	return process.New(processOptions(env.config, env.dir, env.installation))
}

func examineProcessDriver(ctx context.Context, c config.Config, dir string) []api.Check {
	settings := sandbox.Finding("settings", "the driver can follow them", checkProcessSettings(c), "leave those out")
	return append(process.Doctor(ctx, processOptions(c, dir, "")), settings)
}

// checkProcessSettings refuses the settings that the process driver could only pretend to follow.
func checkProcessSettings(c config.Config) (err error) {
	caps := process.Capabilities()
	for _, setting := range []struct {
		name    string
		set     bool
		support driver.Support
	}{
		{"allow_root", c.Sandbox.AllowRoot, caps.Root},
		{"a network policy under [egress]", netrule.Restricts(c.Egress.Policy()), caps.Isolation},
		{"the browser", c.Browser.Enabled, caps.Isolation},
		{"volumes.kind = \"btrfs\"", c.Volumes.Kind == string(volume.Btrfs), caps.Persistence},
	} {
		if setting.set {
			err = errors.Join(err, setting.support.Require(setting.name))
		}
	}
	return err
}

const processInstructions = `## This sandbox is only a folder

Whatever is said above, commands run on somebody's real machine, as its user, with no isolation.

- In a command, the workspace is the starting folder, ` + "`$SANDLOT_WORKSPACE_DIR`, and not `/workspace`. Home is `$HOME`, and scratch files go in `$TMPDIR`." + `
- Change nothing outside those folders, and signal no process that you didn't start.
- Ports are shared with the machine, so choose free ones.
`

// warnOfProcessDriver tells the operator and the agents, if that is the driver.
func (s *services) warnOfProcessDriver() {
	if s.driver.Name() == process.Name {
		s.Log.Warn(unisolated.Warning)
		s.Instructions.Add(processInstructions)
	}
}
