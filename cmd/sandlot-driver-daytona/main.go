// Sandlot-driver-daytona is the driver module that runs sandboxes on Daytona. See docs/providers.md.
package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"

	"github.com/sandlot/sandlot/driver/module"
)

const (
	keyVariable = "DAYTONA_API_KEY"
	defaultURL  = "https://app.daytona.io/api"
)

// The classes of sandbox, by Daytona's names.
const (
	container = "container"
	vm        = "linux-vm"
)

// options are [modules.daytona.options].
type options struct {
	Snapshot string `json:"snapshot"` // decides the image, the size and the class; Daytona's default if empty
	Class    string `json:"class"`    // that of the snapshot, which has to be known without asking Daytona
	Target   string `json:"target"`   // a region
}

func main() {
	module.Main(module.Module[options]{
		Defaults: options{Class: container, Target: os.Getenv("DAYTONA_TARGET")},
		Describe: describe,
		Connect:  connect,
	})
}

func describe(o options) (module.Description, error) {
	yes := module.Supported()
	can := module.Capabilities{Isolation: yes, CloseNetwork: yes, Stop: yes, Pause: yes, Checkpoint: yes, LiveCheckpoint: yes}
	switch {
	case o.Class == container:
		can.Pause = module.Support{Why: "Daytona pauses only virtual machines; stop the sandbox instead, or set snapshot and class = \"linux-vm\" under [modules.daytona.options]"}
	case o.Class != vm:
		return module.Description{}, fmt.Errorf("class must be %q or %q, not %q", container, vm, o.Class)
	case o.Snapshot == "":
		return module.Description{}, fmt.Errorf("class = %q needs a snapshot of that class, since Daytona's default is a container", vm)
	default:
		can.LiveCheckpoint = module.Support{Why: "Daytona's snapshot of a running virtual machine would hold its memory"}
	}
	return module.Description{ID: "daytona", Folder: "/home/daytona/repo", Credentials: []string{keyVariable}, Capabilities: can}, nil
}

func connect(_ context.Context, o options, credentials map[string]string) (module.Provider, error) {
	return daytona{options: o, api: module.REST{
		Provider: "Daytona",
		URL:      cmp.Or(os.Getenv("DAYTONA_API_URL"), defaultURL),
		Header:   http.Header{"Authorization": {"Bearer " + credentials[keyVariable]}},
	}}, nil
}
