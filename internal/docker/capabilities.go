package docker

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
)

// startTimeout leaves time for a pull.
const startTimeout = 15 * time.Minute

// Declared returns what the driver can do at best.
func Declared() driver.Capabilities {
	yes, no := driver.Supported(), func(why string) driver.Support { return driver.Support{Why: why} }
	return driver.Capabilities{
		CPULimit: yes, MemoryLimit: yes, PIDLimit: yes, Pause: yes, Root: yes, Hardening: yes,
		Isolation: yes, Shield: yes, NetworkPolicy: yes, Images: yes, OwnImages: yes, Checkpoints: yes, Replicas: yes,

		DiskLimit:   no("Docker's volumes have no quota; give the engine a disk of its own, or use the native driver on btrfs"),
		HostMounts:  no("the docker driver shows no folder of the server's machine; copy the files in, as --copy does"),
		Persistence: no("the docker driver keeps only /workspace and /home/user; put the rest in an image"),
		Suspend:     no("the docker driver pauses a sandbox's commands, and its container keeps its memory"),

		StartTimeout: startTimeout, CallTimeout: callTimeout,
	}
}

// capabilities takes away what this engine lacks.
func (d *Driver) capabilities() driver.Capabilities {
	c := Declared()
	c.DefaultImage, c.Images = d.opts.Image, canLoadRoots
	limit := func(enforced bool, controller string) driver.Support {
		return driver.Support{OK: enforced, Why: "the Docker engine has no " + controller +
			" cgroup controller; enable it in the kernel, or delegate it to a rootless engine's user"}
	}
	c.CPULimit, c.MemoryLimit = limit(d.info.CPUCfsQuota && d.info.CPUCfsPeriod, "cpu"), limit(d.info.MemoryLimit, "memory")
	c.PIDLimit = limit(d.info.PidsLimit, "pids")
	if err := d.checkRuntime(d.opts.HardenedRuntime); err != nil {
		c.Hardening = driver.Support{Why: "docker.hardened_runtime: " + err.Error()}
	}
	return c
}

// Capabilities implements driver.Driver.
func (d *Driver) Capabilities() driver.Capabilities { return d.caps }

// Check implements driver.Driver.
func (d *Driver) Check(spec driver.Spec) error {
	if spec.Image == "host" {
		return api.Errorf(api.CodeUnsupported, "image: host is the native driver's; name an image such as %s, or leave it out", d.opts.Image)
	}
	if spec.RootOnly && d.isGVisor(d.runtimeOf(spec)) {
		return api.Errorf(api.CodeUnsupported, "gVisor keeps a step's changes to itself; build the image with docker, and name it")
	}
	return d.caps.Admit(spec)
}

// checkRuntime refuses one that the engine doesn't have. A containerd shim, such as
// io.containerd.runsc.v1, needn't be registered, and only a start can tell.
func (d *Driver) checkRuntime(name string) error {
	if _, known := d.info.Runtimes[name]; known || name == "" || strings.HasPrefix(name, "io.containerd.") {
		return nil
	}
	return fmt.Errorf("the Docker engine has no runtime %q, only %s; install it, and add it to the engine's daemon.json",
		name, strings.Join(slices.Sorted(maps.Keys(d.info.Runtimes)), ", "))
}

func (d *Driver) runtimeOf(spec driver.Spec) string {
	if spec.Hardened && d.opts.HardenedRuntime != "" {
		return d.opts.HardenedRuntime
	}
	return cmp.Or(d.opts.Runtime, d.info.DefaultRuntime)
}

func (d *Driver) isGVisor(runtime string) bool {
	return strings.Contains(runtime, "runsc") || path.Base(d.info.Runtimes[runtime].Path) == "runsc"
}
