// Package wire is the protocol between the server and a guest.
//
// A connection opens with a Hello and a Welcome, and is multiplexed from then on. Each call has a
// Stream of its own, which starts with a Request. A new server meets old guests, so messages only
// ever gain optional fields, and a guest lists the operations that it knows.
package wire

import (
	"encoding/json"
	"io"

	"github.com/hashicorp/yamux"
)

// Version changes only when an old guest can no longer be spoken to.
const Version = 1

// RunDir is a small folder inside a sandbox, where the guest leaves files for commands to read.
const RunDir = "/run/sandlot"

// Hello is the server's first message.
type Hello struct {
	// Epoch orders servers. A connection evicts one of the same or a lower epoch, and is refused
	// after a higher one.
	Epoch int64 `json:"epoch"`
	// Aside asks for a connection beside the server's, for work on the volume. It has no epoch.
	Aside bool `json:"aside,omitempty"`
}

// Welcome is the guest's answer to a Hello.
type Welcome struct {
	Version  int      `json:"version"`
	Features []Op     `json:"features"`
	Commands []string `json:"commands"` // ids that it holds and that nobody has released
}

// Op names an operation.
type Op string

// Request opens a call.
type Request struct {
	Op   Op              `json:"op"`
	Args json.RawMessage `json:"args,omitempty"`
}

// None is the arguments or the reply of an operation that has none.
type None struct{}

// MuxConfig returns the multiplexer's settings, the same on both sides.
func MuxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false // a thousand idle sandboxes must cost nothing
	config.MaxStreamWindowSize = 1 << 20
	config.AcceptBacklog = 64
	config.LogOutput = io.Discard
	return config
}
