// Command sandlot-driver-modal is the driver module that runs sandboxes on Modal.
package main

import (
	"context"
	"errors"
	"time"

	modal "github.com/modal-labs/modal-client/go"

	"github.com/sandlot/sandlot/driver/module"
)

const (
	tokenID     = "MODAL_TOKEN_ID"
	tokenSecret = "MODAL_TOKEN_SECRET"
)

// options is the table [modules.modal.options].
type options struct {
	App      string   `json:"app"`   // made if it doesn't exist
	Image    string   `json:"image"` // in a public registry, or the id of one at Modal
	CPUs     float64  `json:"cpus"`  // physical cores, both reserved and the limit
	MemoryMB int      `json:"memory_mb"`
	Regions  []string `json:"regions"`
}

func main() {
	module.Main(module.Module[options]{
		Defaults: options{App: "sandlot", Image: "python:3.13-bookworm"},
		Describe: describe,
		Connect:  connect,
	})
}

func describe(o options) (module.Description, error) {
	switch {
	case o.App == "" || o.Image == "":
		return module.Description{}, errors.New("its options: app and image can't be empty")
	case !imageName.MatchString(o.Image):
		return module.Description{}, errors.New("its options: image must be a name such as python:3.13-bookworm, or an id that begins with im-")
	case o.CPUs < 0 || o.MemoryMB < 0:
		return module.Description{}, errors.New("its options: cpus and memory_mb can't be negative")
	}
	return module.Description{
		ID: "modal", Folder: "/workspace/repo", Credentials: []string{tokenID, tokenSecret}, LifetimeMS: time.Hour.Milliseconds(),
		Capabilities: module.Capabilities{
			Isolation: module.Supported(), CloseNetwork: module.Supported(), LiveCheckpoint: module.Supported(),
			Pause:      module.Support{Why: "Modal can't pause a sandbox, which runs until its timeout; stop it instead, which keeps its files"},
			Stop:       module.Support{Why: "Modal erases a sandbox's files when it ends"},
			Checkpoint: module.Support{Why: "Modal has no stopped sandboxes"},
		},
	}, nil
}

func connect(_ context.Context, o options, credentials map[string]string) (module.Provider, error) {
	client, err := modal.NewClientWithOptions(&modal.ClientParams{
		TokenID: credentials[tokenID], TokenSecret: credentials[tokenSecret],
		MaxThrottleWait: new(time.Duration(0)), // package module waits out rate limits
	})
	if err != nil {
		return nil, err
	}
	return &provider{client: client, options: o}, nil
}
