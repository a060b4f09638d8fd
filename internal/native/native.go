// Package native runs sandboxes in Linux namespaces, with no daemon, image or privilege needed.
package native

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/native/boot"
	"github.com/sandlot/sandlot/internal/native/cgroup"
	"github.com/sandlot/sandlot/internal/native/seccomp"
	"github.com/sandlot/sandlot/internal/volume"
)

// Name is the driver's name in settings.
const Name = "native"

// Options configures the driver.
type Options struct {
	Dir          string   // an existing folder for volumes and instances; sandboxes never see it
	Installation string   // marks the cgroups
	Secrets      []string // other paths that sandboxes must never see
	Toolchains   []string // folders of the host that the host image shows too
	Path         []string // goes before the image's own PATH
	Volumes      volume.Options
}

// Driver implements driver.Driver.
type Driver struct {
	opts    Options
	program *os.File
	bin     *bin
	layout  boot.Layout // of the host image
	ids     *identity
	cgroups *cgroup.Host
	*volumes
	bootID         string
	hardenedFilter []byte
}

var _ driver.Driver = (*Driver)(nil)

// New probes the host and returns its driver.
func New(opts Options) (d *Driver, err error) {
	// Guests outlive the server, so they mustn't hold what the server's parent left open.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return nil, fmt.Errorf("the native driver needs Linux %s or later: close_range: %w", minimumKernel, err)
	}
	d = &Driver{bootID: sysctl("kernel/random/boot_id")}
	if d.opts, err = opts.resolved(); err != nil {
		return nil, err
	}
	if d.volumes, err = openVolumes(d.opts); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(d.instancesDir(), 0o700); err != nil {
		return nil, err
	}
	if d.cgroups, err = cgroup.Discover(); err != nil {
		return nil, err
	}
	d.layout = hostImage(opts.Path)
	if d.layout.Seccomp, err = seccomp.Filter(false); err != nil {
		return nil, err
	}
	if d.hardenedFilter, err = seccomp.Filter(true); err != nil {
		return nil, err
	}
	if err := d.loadProgram(); err != nil {
		return nil, err
	}
	d.ids = newIdentity(d.program, d.dir())
	return d, nil
}

// resolved returns the options with the paths to hide made canonical, and the toolchains checked.
func (o Options) resolved() (_ Options, err error) {
	if o.Dir, err = canonical(o.Dir); err != nil {
		return o, err
	}
	secrets := []string{o.Dir}
	for _, path := range o.Secrets {
		if path, err := canonical(path); err == nil {
			secrets = append(secrets, path)
		}
	}
	o.Secrets = secrets
	for _, folder := range o.Toolchains {
		if _, err := o.hostFolder(folder); err != nil {
			return o, fmt.Errorf("host_image.folders: %w", err)
		}
	}
	return o, nil
}

// Name implements driver.Driver.
func (d *Driver) Name() string { return Name }

// Declared returns the driver's capabilities on a host that has all that it can use.
func Declared() driver.Capabilities {
	yes := driver.Supported()
	return driver.Capabilities{
		DefaultImage: hostImageName,
		CPULimit:     yes, MemoryLimit: yes, PIDLimit: yes, DiskLimit: yes, Pause: yes, Checkpoints: yes, Root: yes,
		HostMounts: yes, Images: yes, Persistence: yes, Hardening: yes, Isolation: yes, Shield: yes, NetworkPolicy: yes,

		OwnImages: driver.Support{Why: "the server keeps the native driver's images"},
		Suspend:   driver.Support{Why: "a pause freezes the workload, and leaves the guest running"},
		Replicas:  driver.Support{Why: "the native driver's sandboxes live on one server's machine; use the docker or the kubernetes driver"},
	}
}

// Capabilities implements driver.Driver.
func (d *Driver) Capabilities() driver.Capabilities {
	limit := func(c cgroup.Controller) driver.Support {
		return driver.Support{OK: d.cgroups.Has(c), Why: fmt.Sprintf("the server has no cgroup with the %s controller; %s", c, delegationCure)}
	}
	c := Declared()
	c.CPULimit, c.MemoryLimit, c.PIDLimit, c.DiskLimit = limit(cgroup.CPU), limit(cgroup.Memory), limit(cgroup.PIDs), d.quotas()
	c.Root = driver.Support{OK: d.ids.privileged, Why: "an ordinary user has one id to give a sandbox; run the server as root"}
	c.Images, c.Persistence = d.overlays(), d.overlays()
	return c
}

// Check implements driver.Driver.
func (d *Driver) Check(spec driver.Spec) error {
	if !isHostImage(spec.Image) {
		if err := d.overlays().Require("image"); err != nil {
			return err
		}
	}
	if spec.Root != nil && len(spec.Root.Layers) > maxLayers {
		return api.Errorf(api.CodeTooLarge, "image: it has %d layers, and the limit is %d", len(spec.Root.Layers), maxLayers)
	}
	if err := d.checkMounts(spec.Mounts); err != nil {
		return err
	}
	return d.Capabilities().Admit(spec)
}

// Instances implements driver.Driver.
func (d *Driver) Instances(context.Context) ([]string, error) {
	entries, err := os.ReadDir(d.instancesDir())
	var ids []string
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids, err
}

// Close implements driver.Driver.
func (d *Driver) Close() error {
	return errors.Join(d.close(), d.ids.close(), d.program.Close())
}

func (d *Driver) instancesDir() string { return filepath.Join(d.opts.Dir, "instances") }
