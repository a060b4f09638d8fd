package docker

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/wire"
)

// A container's limits also hold its guest and the relay, so they get this much on top.
const (
	guestMemoryMB  = 32
	gVisorMemoryMB = 96 // for its kernel
)

const (
	runc                  = "runc"
	cpuPeriodMicroseconds = 100_000
	// unlimitedMemoryMB sizes the scratch folders of an instance that has no limit.
	unlimitedMemoryMB = 4096
)

// anyNameserver is from a range for documentation. The guest answers lookups at every address.
var anyNameserver = netip.MustParseAddr("192.0.2.53")

// box describes a container that runs a guest, and nothing of its image's own.
func (d *Driver) box(name, image string, labels map[string]string, orders tenant.Orders) client.ContainerCreateOptions {
	return client.ContainerCreateOptions{
		Name: name,
		Config: &container.Config{
			Image: image, Labels: labels, User: "0:0", WorkingDir: "/",
			Entrypoint: append([]string{guestPath}, tenant.Args(tenant.Serve)...),
			Env:        []string{tenant.OrdersVar + "=" + orders.Encode()},
			// runc brings loopback up by itself, which spares the engine two helper processes.
			NetworkDisabled: d.runtimeOf(driver.Spec{}) == runc,
			Healthcheck:     &container.HealthConfig{Test: []string{"NONE"}},
		},
		HostConfig: &container.HostConfig{
			NetworkMode: "none", IpcMode: container.IPCModePrivate, Init: new(false), Runtime: d.opts.Runtime,
			CapDrop: []string{"ALL"}, CapAdd: tenant.Capabilities,
			SecurityOpt: []string{fmt.Sprint("no-new-privileges=", !orders.Sudo)},
			LogConfig:   container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": "1m"}},
			Mounts:      []mount.Mount{d.guestMount(true)},
			Tmpfs:       map[string]string{wire.RunDir: "exec,mode=755,size=4m"},
		},
	}
}

// instanceBox describes an instance's container.
func (d *Driver) instanceBox(spec driver.Spec, image string, volume volumeState) client.ContainerCreateOptions {
	orders := tenant.Orders{
		Instance: spec.Instance, Env: cmp.Or(spec.Root, &driver.Root{}).Env,
		AllowRoot: spec.AllowRoot && !spec.Hardened, Sudo: spec.Sudo && spec.AllowRoot && !spec.Hardened,
		Own: ownFolders, AwaitVolume: volume == volumePending,
		Hardened: spec.Hardened, ReserveThreads: spec.Resources.PIDs != 0,
	}
	if orders.NoSudo = orders.WhyNoSudo(); spec.RootOnly {
		orders.Building, orders.Own, orders.NoSudo = true, nil, ""
	}
	labels := d.labels(roleInstance, LabelSandbox, spec.Sandbox, LabelInstance, spec.Instance)
	box := d.box(d.name(spec.Instance), image, labels, orders)
	box.Config.Hostname = spec.Sandbox

	host := box.HostConfig
	host.Runtime, host.ReadonlyRootfs = d.runtimeOf(spec), spec.Hardened
	if spec.Hardened || spec.RootOnly || host.Runtime != runc { // the guest can't write these into such a root
		box.Config.NetworkDisabled = false
		host.DNS, host.ExtraHosts = []netip.Addr{anyNameserver}, []string{spec.Sandbox + ":127.0.1.1"}
	}
	if d.isGVisor(host.Runtime) { // which shows the limit that marks a command's tree in no other way
		host.CapAdd = append(slices.Clip(host.CapAdd), "SYS_RESOURCE")
	}
	host.Resources = limits(spec.Resources, d.isGVisor(host.Runtime))
	// The folders in memory stay below its limit, or filling them would leave no room for the rm that empties them.
	memory := cmp.Or(spec.Resources.MemoryMB, unlimitedMemoryMB) << 20
	if host.ShmSize = memory / 8; !spec.RootOnly {
		host.Tmpfs["/tmp"] = fmt.Sprintf("exec,mode=1777,size=%d", memory/2)
		host.Mounts = append(host.Mounts, d.volumeMounts(spec.Sandbox, volume)...)
	}
	return box
}

func limits(asked api.Resources, gVisor bool) (r container.Resources) {
	if asked.CPUs != 0 { // unlike NanoCPUs, a quota may exceed the engine's cores
		r.CPUPeriod, r.CPUQuota = cpuPeriodMicroseconds, int64(asked.CPUs*cpuPeriodMicroseconds)
	}
	if asked.MemoryMB != 0 {
		if r.Memory = (asked.MemoryMB + guestMemoryMB) << 20; gVisor {
			r.Memory += gVisorMemoryMB << 20
		}
		r.MemorySwap = r.Memory // which means no swap
	}
	switch {
	case asked.PIDs == 0:
	case gVisor: // whose processes the host's cgroup doesn't see; its own kernel counts them for each user
		r.Ulimits = []*container.Ulimit{{Name: "nproc", Soft: asked.PIDs, Hard: asked.PIDs}}
	default:
		r.PidsLimit = new(asked.PIDs + tenant.Threads)
	}
	return r
}
