// Command sandlot-driver-e2b is the driver module that runs sandboxes on E2B.
package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/sandlot/sandlot/driver/module"
)

const keyVariable = "E2B_API_KEY"

// options is the table [modules.e2b.options].
type options struct {
	Template string `json:"template"` // which also decides a machine's size
}

func main() {
	module.Main(module.Module[options]{Defaults: options{Template: "base"}, Describe: describe, Connect: connect})
}

func describe(o options) (module.Description, error) {
	if o.Template == "" {
		return module.Description{}, errors.New("its option template must not be empty")
	}
	return module.Description{
		ID:          "e2b",
		Folder:      "/home/user/repo",
		Credentials: []string{keyVariable},
		LifetimeMS:  time.Hour.Milliseconds(), // on the smallest plan
		Capabilities: module.Capabilities{
			Isolation:      module.Supported(),
			CloseNetwork:   module.Supported(),
			Stop:           module.Supported(),
			Pause:          module.Supported(),
			LiveCheckpoint: module.Supported(),
			Checkpoint:     module.Support{Why: "a stopped machine is woken for its snapshot"},
		},
	}, nil
}

// connect reads the same variables as E2B's SDKs.
func connect(_ context.Context, o options, credentials map[string]string) (module.Provider, error) {
	domain := cmp.Or(os.Getenv("E2B_DOMAIN"), "e2b.app")
	return &provider{
		template:   o.Template,
		domain:     domain,
		sandboxURL: os.Getenv("E2B_SANDBOX_URL"),
		api: module.REST{
			Provider: "E2B",
			URL:      cmp.Or(os.Getenv("E2B_API_URL"), "https://api."+domain),
			Header:   http.Header{"X-API-Key": {credentials[keyVariable]}},
		},
	}, nil
}
