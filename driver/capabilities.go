package driver

import (
	"time"

	"github.com/sandlot/sandlot/api"
)

// Capabilities is what a driver can do on this host.
type Capabilities struct {
	DefaultImage string
	// WorkDir is where commands find the workspace, if not at /workspace. The API's paths lead there.
	// It is relative if it differs from one box to the next.
	WorkDir string
	// StartTimeout bounds Start, and CallTimeout each other call about an instance. Zero suits a
	// driver whose boxes are on this machine.
	StartTimeout, CallTimeout time.Duration
	// MaxLifetime is the longest that an instance can last, unless it is zero.
	MaxLifetime time.Duration

	CPULimit      Support
	MemoryLimit   Support
	PIDLimit      Support
	DiskLimit     Support
	Pause         Support
	Suspend       Support // a pause also stops the whole box; the driver is a Suspender
	Checkpoints   Support // the driver is a Checkpointer
	Root          Support // commands can run as root inside
	HostMounts    Support
	Images        Support // given as Spec.Root
	OwnImages     Support // the driver fetches Spec.Image itself
	Hardening     Support
	Persistence   Support // of the root file system's changes
	Isolation     Support // commands can't see the server's machine, or another sandbox
	Shield        Support // commands run as uid 1000 in the usual folders, and can't end or trace the guest
	NetworkPolicy Support // nothing leaves a sandbox but through the guest's tunnel
	Replicas      Support // several servers can share the instances and volumes
}

// Support says whether a driver has a capability. The zero value means that it doesn't.
type Support struct {
	OK  bool
	Why string // the cause and the cure, when it doesn't
}

// Supported is the Support of a capability that is there.
func Supported() Support { return Support{OK: true} }

// Require returns nil if the capability is there, and otherwise the refusal of what.
func (s Support) Require(what string) error {
	if s.OK {
		return nil
	}
	return api.Errorf(api.CodeUnsupported, "%s isn't available here: %s", what, s.Why)
}

// Admit refuses a spec that asks for something that isn't among the capabilities.
func (c Capabilities) Admit(spec Spec) error {
	for _, need := range []struct {
		asked   bool
		what    string
		support Support
	}{
		{spec.Hardened, "hardened", c.Hardening}, // first, since it brings limits with it
		{spec.Resources.CPUs != 0, "resources.cpus", c.CPULimit},
		{spec.Resources.MemoryMB != 0, "resources.memory_mb", c.MemoryLimit},
		{spec.Resources.PIDs != 0, "resources.pids", c.PIDLimit},
		{spec.Resources.DiskMB != 0, "resources.disk_mb", c.DiskLimit},
		{len(spec.Mounts) != 0, "mounts", c.HostMounts},
		{spec.AllowRoot, "root", c.Root},
		{spec.Root != nil, "image", c.Images},
		{spec.Persist == api.PersistEverything, "persist: everything", c.Persistence},
	} {
		if need.asked && !need.support.OK {
			return need.support.Require(need.what)
		}
	}
	return nil
}
