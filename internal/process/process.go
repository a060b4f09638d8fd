// Package process runs each sandbox as ordinary processes in a folder, with no isolation at all.
package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/process/unisolated"
)

// Name is the driver's name in settings.
const Name = unisolated.Driver

const hostImage = "host"

// Options configures the driver.
type Options struct {
	Dir          string   // the server's data folder
	Root         string   // holds the sandboxes' folders; empty for one in Dir
	Installation string   // keeps servers that share a Root apart
	Path         []string // goes before the usual PATH
}

// Driver implements driver.Driver.
type Driver struct {
	opts      Options
	instances string
	root      string // with no link in it, so that a command's pwd agrees
}

var _ driver.Driver = (*Driver)(nil)

// New returns the driver, having cleared away what a crash left half made.
func New(opts Options) (_ *Driver, err error) {
	if opts.Dir, err = filepath.Abs(opts.Dir); err != nil {
		return nil, err
	}
	d := &Driver{opts: opts, instances: InstancesDir(opts.Dir)}
	if err := os.MkdirAll(d.instances, 0o700); err != nil {
		return nil, err
	}
	if err := d.openRoot(); err != nil {
		return nil, fmt.Errorf("volumes.dir: %w", err)
	}
	return d, nil
}

// InstancesDir returns the folder in a data folder that has an entry for each instance.
func InstancesDir(data string) string { return filepath.Join(data, Name, "instances") }

// Name implements driver.Driver.
func (d *Driver) Name() string { return Name }

// Capabilities implements driver.Driver.
func (d *Driver) Capabilities() driver.Capabilities { return Capabilities() }

// Capabilities are the same on every machine.
func Capabilities() driver.Capabilities {
	lacking := func(cause string) driver.Support { return driver.Support{Why: cause + "; use the native driver"} }
	limit := lacking("the process driver sets no limits")
	root := lacking("with the process driver, a sandbox has only the machine's own file system")
	return driver.Capabilities{
		DefaultImage: hostImage,
		Pause:        driver.Supported(),
		CPULimit:     limit, MemoryLimit: limit, PIDLimit: limit, DiskLimit: limit,
		HostMounts: root, Images: root, Persistence: root,
		Root:      lacking("the process driver runs every command as the server's user"),
		Hardening: lacking(unisolated.Warning),
		Isolation: lacking(unisolated.Warning), Shield: lacking(unisolated.Warning), NetworkPolicy: lacking(unisolated.Warning),
		Checkpoints: driver.Supported(), OwnImages: root,
		Suspend:  driver.Support{Why: "a pause stops the workload, and leaves the guest running"},
		Replicas: driver.Support{Why: "the process driver's sandboxes live on one server's machine; use the docker or the kubernetes driver"},
	}
}

// Check implements driver.Driver.
func (d *Driver) Check(spec driver.Spec) error {
	if spec.Image != "" && spec.Image != hostImage || spec.RootOnly {
		return Capabilities().Images.Require("image")
	}
	return Capabilities().Admit(spec)
}

// Instances implements driver.Driver.
func (d *Driver) Instances(context.Context) ([]string, error) { return namesIn(d.instances) }

// Close implements driver.Driver.
func (d *Driver) Close() error { return nil }

func namesIn(dir string) (names []string, _ error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// explain gives a code to the failures that a user can mend.
func explain(what string, err error) error {
	if isFull(err) {
		return api.Errorf(api.CodeNoSpace, "%s: %v", what, err)
	}
	if errors.Is(err, fs.ErrPermission) {
		return api.Errorf(api.CodeConflict, "%s: %v", what, err)
	}
	if err != nil && api.CodeOf(err) == api.CodeInternal {
		return fmt.Errorf("%s: %w", what, err)
	}
	return err
}
