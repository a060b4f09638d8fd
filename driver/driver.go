// Package driver is the contract between Sandlot and whatever makes its boxes.
//
// A driver makes and destroys a box, keeps its volume, and connects to the guest inside.
// Commands, files and terminals are the guest's work, and the same on every driver. Package
// drivertest holds the suite that each driver must pass.
package driver

import (
	"context"
	"net"

	"github.com/sandlot/sandlot/api"
)

// Driver runs instances. They outlive it: a new Driver with the same settings finds them again.
//
// Calls about different sandboxes may overlap; calls about one sandbox don't. A failure that the
// user can act on is an *api.Error that names the cause and the cure.
type Driver interface {
	// Name is how settings refer to the driver.
	Name() string

	// Capabilities never change during the life of a Driver.
	Capabilities() Capabilities

	// Check reports why Start would refuse spec, and changes nothing. The ids may be empty.
	Check(spec Spec) error

	// Start makes the sandbox's volume if there is none, and returns once the guest can be
	// connected to. It replaces whatever an interrupted Start of the same instance left. After a
	// failure the caller calls Destroy.
	Start(ctx context.Context, spec Spec) error

	// Connect returns a byte stream to the guest. With Shield, the workload can't reach it.
	Connect(ctx context.Context, instance string) (net.Conn, error)

	// Alive returns false only on evidence that the instance is gone. An error means unknown,
	// and an *api.Error becomes the sandbox's reason meanwhile, as does one from Destroy.
	Alive(ctx context.Context, instance string) (bool, error)

	// Destroy ends the instance and frees all that it holds, except the volume. It returns nil
	// only on evidence that the instance is gone, and can be repeated.
	Destroy(ctx context.Context, instance string) error

	// Instances lists every instance of this installation that still holds a resource.
	Instances(ctx context.Context) ([]string, error)

	// RemoveVolume erases the volume of a sandbox that has no instance. It can be repeated.
	RemoveVolume(ctx context.Context, sandbox string) error

	// Close frees the driver's own resources, and leaves instances running.
	Close() error
}

// Explainer is a Driver that can tell why an instance has gone.
type Explainer interface {
	// WhyEnded is asked after Alive has returned false, and before Destroy. It returns a phrase
	// such as "its Pod was evicted", or nothing.
	WhyEnded(ctx context.Context, instance string) string
}

// Suspender is a Driver that can stop a whole box, the guest included, and keep its memory. It is
// used if the driver declares Suspend. Both calls can be repeated.
type Suspender interface {
	// Suspend comes after the guest has paused the workload, and may cut every connection. The
	// instance stays Alive, and can be checkpointed and destroyed.
	Suspend(ctx context.Context, instance string) error
	// Wake returns once the guest can be connected to again.
	Wake(ctx context.Context, instance string) error
}

// Spec describes one instance.
type Spec struct {
	Sandbox   string // names the volume
	Instance  string
	Image     string        // empty for the driver's default
	Root      *Root         // the image itself, for a driver that keeps none
	Resources api.Resources // each is enforced unless it is zero
	Mounts    []api.Mount
	AllowRoot bool
	Sudo      bool // with AllowRoot: the image's setuid programs work, and its sudo asks the user for no password
	Hardened  bool // a read-only root, no new privileges and fewer system calls
	Persist   api.Persist
	// RootOnly leaves the volume's folders unmounted, so that all writes go to the root. It is for building
	// images, so commands run as root, even where that is the only id.
	RootOnly bool

	// OnWait may be nil. Drivers call Waiting.
	OnWait func(reason string) `json:"-"`
}

// Waiting tells the user why Start is taking long, until it returns or gives another reason.
func (s Spec) Waiting(reason string) {
	if s.OnWait != nil {
		s.OnWait(reason)
	}
}

// Root is an image, unpacked on the server's machine.
type Root struct {
	// Layers are folders, the lowest first, in overlayfs's form. Their files have the ids that are
	// seen inside if the server is root, and are the server's own otherwise.
	Layers []string
	Env    map[string]string
}
