package module

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/tenant"
)

const (
	// defaultImage stands for whatever the module's options choose.
	defaultImage = "default"
	// stopMargin is how long before the provider's timeout an instance is stopped, so that its
	// hooks run and its work is saved.
	stopMargin = 5 * time.Minute
)

// Capabilities returns what the driver can do with a module.
func Capabilities(d module.Description, settings config.Module) driver.Capabilities {
	lacking := func(format string) driver.Support { return driver.Support{Why: fmt.Sprintf(format, d.ID)} }
	size := lacking("the size of a machine is the provider's, or is chosen under [modules.%s.options]")
	image := lacking("a machine's image is chosen under [modules.%s.options]")
	caps := driver.Capabilities{
		DefaultImage: defaultImage, WorkDir: d.Folder, StartTimeout: workTimeout, CallTimeout: askTimeout,
		CPULimit: size, MemoryLimit: size, PIDLimit: size, DiskLimit: size,
		Images: image, OwnImages: image,
		Checkpoints:   driver.Supported(),
		Pause:         support(d, "pause", d.Capabilities.Pause),
		Isolation:     support(d, "isolation", d.Capabilities.Isolation),
		NetworkPolicy: support(d, "close_network", d.Capabilities.CloseNetwork),
		Root:          lacking("with the module %s, commands run as the machine's own account"),
		HostMounts:    lacking("the machines of the module %s can't be shown the server's folders"),
		Hardening:     lacking("the provider, and not the module %s, decides how a machine is confined"),
		Persistence:   lacking("with the module %s, only the workspace and the home folder are sure to last"),
		Shield:        lacking("with the module %s, commands run as the same account as the guest"),
	}
	caps.Suspend, caps.Replicas = caps.Pause, caps.Isolation // machines that aren't apart from the server are on it
	if caps.NetworkPolicy.OK && settings.Network == config.NetworkOpen {
		caps.NetworkPolicy = lacking("machines reach the internet directly, since network is \"open\" under [modules.%s]")
	}
	if timeout := termsOf(d, settings).Timeout(); timeout > 0 {
		caps.MaxLifetime = timeout - stopMargin
	}
	return caps
}

func support(d module.Description, name string, s module.Support) driver.Support {
	if s.OK {
		return driver.Supported()
	}
	return driver.Support{Why: fmt.Sprintf("%.500s", cmp.Or(s.Why, "the module "+d.ID+" doesn't declare "+name))}
}

// termsOf closes the network wherever that can be done, and not only for a sandbox that has a
// policy. A policy can come at any time, and only the server can judge it: a provider's lists know
// neither Sandlot's levels, nor its secrets, nor its record of decisions.
func termsOf(d module.Description, settings config.Module) module.Terms {
	return module.Terms{
		TimeoutMS:    cmp.Or(settings.LifetimeMS, d.LifetimeMS),
		CloseNetwork: d.Capabilities.CloseNetwork.OK && settings.Network != config.NetworkOpen,
		Port:         tenant.Port,
	}
}

func checkNetwork(d module.Description, settings config.Module) error {
	if settings.Network != config.NetworkClosed {
		return nil
	}
	return support(d, "close_network", d.Capabilities.CloseNetwork).Require("network = \"closed\"")
}
