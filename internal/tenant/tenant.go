// Package tenant is how a driver starts the guest in a box that something else has made: a
// container, a Pod, or a hosted provider's machine.
//
// Beneath it, serve is that guest and program finds its file; channel and dial connect to it; and
// stow keeps its checkpoints.
package tenant

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
)

const (
	// ProgramName is the guest's file.
	ProgramName = "sandlot-guest"
	// Flag comes first on a guest's command line, and a Verb second.
	Flag = "--guest"
	// OrdersVar holds the encoded Orders of a guest that is given no file of them.
	OrdersVar = "SANDLOT_GUEST_ORDERS"
	// OwnHome is the Orders.Home that names the default, and so makes it part of the volume.
	OwnHome = "~"
	// Port is where a guest listens, unless its driver has a reason for another.
	Port = 7477
	// Threads is how many of a box's processes the guest and its relays may take.
	Threads = 32
)

// Capabilities are what a guest that is root needs, in Docker's words. Commands get none of them,
// unless they run as root.
var Capabilities = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "SETPCAP", "NET_ADMIN"}

// Furnishings are what Furnish writes, each under its base name, to be mounted at these paths.
var Furnishings = []string{"/etc/passwd", "/etc/group", "/etc/profile.d/00-sandlot-path.sh"}

// Verb is what the guest's program is to do.
type Verb string

// The verbs, with their arguments. A FILE holds Orders and is deleted; "-" is stdin.
const (
	Serve   Verb = "serve"   // [FILE]: be the guest
	Start   Verb = "start"   // [FILE]: serve in the background in place of any earlier guest, and print Started
	Stop    Verb = "stop"    // RUN: end the guest that was started with that folder, and its workload
	Relay   Verb = "relay"   // join stdin and stdout to the guest that is process 1
	Install Verb = "install" // DIR [FOLDER...]: copy the program into DIR, and make the folders
	Furnish Verb = "furnish" // DIR VOLUME: fill a new volume from the image, and write to DIR what Furnishings lists
	Knock   Verb = "knock"   // HOST:PORT: try one direct connection, to see whether a network policy holds
)

// ExitShutOut is the status of a Knock that made no connection.
const ExitShutOut = 3

// Args returns what follows the program on its command line.
func Args(verb Verb, args ...string) []string { return append([]string{Flag, string(verb)}, args...) }

// Orders is all that a guest has to know.
type Orders struct {
	Instance string `json:"instance"`
	// Hosted makes the guest one process among a machine's others. Otherwise it must be process 1.
	Hosted bool `json:"hosted,omitempty"`

	// The folders are made if they are missing, and default to the usual ones. A hosted guest's Home
	// defaults to its user's and its Run to one in $TMPDIR; its relative paths start where it does.
	// Filling a volume empties its folders, so a hosted guest's Home is part of it only if it is named.
	Workspace string `json:"workspace,omitempty"`
	Home      string `json:"home,omitempty"`
	Run       string `json:"run,omitempty"`
	// Own lists those of Workspace and Home that are the volume's and no host's, for a process 1 that
	// is root. It checkpoints no others, and gives each to the user, whole, if it isn't the user's yet.
	Own []string `json:"own,omitempty"`

	// Listen is the TCP address of the WebSocket, and Key the instance's from a channel.Keyring.
	// Without them the guest is reached by Relay.
	Listen string `json:"listen,omitempty"`
	Key    string `json:"key,omitempty"`

	// Env is for commands, over the guest's own environment.
	Env       map[string]string `json:"env,omitempty"`
	AllowRoot bool              `json:"allow_root,omitempty"`
	Sudo      bool              `json:"sudo,omitempty"`
	// NoSudo is what sudo says in place of running, unless it is empty.
	NoSudo string `json:"no_sudo,omitempty"`
	// Hardened leaves commands fewer system calls.
	Hardened bool `json:"hardened,omitempty"`
	// Building leaves the image's accounts and the usual folders as they are.
	Building bool `json:"building,omitempty"`
	// Proxy offers egress as a proxy even where connections could be redirected.
	Proxy bool `json:"proxy,omitempty"`
	// ReserveThreads is for a box whose limit of processes counts the guest, which would die if it
	// couldn't make a thread. The limit needs room for Threads.
	ReserveThreads bool `json:"reserve_threads,omitempty"`
	// AwaitVolume has the guest refuse servers until its volume has been filled.
	AwaitVolume bool `json:"await_volume,omitempty"`
	// IfVacant has Start fail, and end nothing, while an earlier guest lives.
	IfVacant bool `json:"if_vacant,omitempty"`
}

// Encode returns the orders as one word that no shell or template changes.
func (o Orders) Encode() string {
	text, _ := json.Marshal(o) // which can't fail for these types
	return base64.RawURLEncoding.EncodeToString(text)
}

// DecodeOrders undoes Encode. It refuses an order that it doesn't know, which may be a protection.
func DecodeOrders(encoded string) (o Orders, _ error) {
	text, err := base64.RawURLEncoding.DecodeString(strings.TrimSpace(encoded))
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&o)
	}
	if err != nil {
		return o, fmt.Errorf("the guest can't read its orders; it must be of the same release as the server: %w", err)
	}
	return o, nil
}

// Started is what Start prints, as a line of JSON.
type Started struct {
	PID  int `json:"pid"`
	Port int `json:"port"`
}
