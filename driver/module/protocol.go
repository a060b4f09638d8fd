package module

import "encoding/json"

// Protocol is the version that this package speaks.
const Protocol = 1

// Limits of the protocol.
const (
	MaxMessageBytes = 4 << 20 // one line, either way
	MaxBindingBytes = 4096    // a binding, or a checkpoint's reference
)

// Method names a call.
type Method string

// The methods, each with its parameters and its result. A module may leave out those from Stop on.
const (
	MethodDescribe         Method = "describe"          // Hello, Description
	MethodPing             Method = "ping"              // nothing, nothing
	MethodCreate           Method = "create"            // Create, Bound
	MethodOpen             Method = "open"              // Open, Endpoint
	MethodStatus           Method = "status"            // Bound, Status
	MethodDestroy          Method = "destroy"           // Bound, nothing
	MethodList             Method = "list"              // nothing, Listing
	MethodStop             Method = "stop"              // Bound, nothing
	MethodPause            Method = "pause"             // Bound, nothing
	MethodCheckpoint       Method = "checkpoint"        // Checkpoint, Saved
	MethodRemoveCheckpoint Method = "remove_checkpoint" // Saved, nothing
)

// Request is one line of a module's input.
type Request struct {
	ID     int64           `json:"id"`
	Method Method          `json:"method"`
	Params json.RawMessage `json:"params"`
	// Credentials are the present values of the variables that the module declared.
	Credentials map[string]string `json:"credentials"`
	// TimeoutMS is how long the server waits. A module should give up a little sooner, and say why.
	TimeoutMS int64 `json:"timeout_ms"`
}

// Reply is one line of a module's output. Replies may come in any order.
type Reply struct {
	ID     int64           `json:"id"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *Error          `json:"error,omitempty"`
}

// Hello begins each run of a module.
type Hello struct {
	Protocol     int             `json:"protocol"`     // the highest that the server speaks
	Installation string          `json:"installation"` // tells this server's machines from others in the account
	Options      json.RawMessage `json:"options"`      // the table [modules.NAME.options]
	StateDir     string          `json:"state_dir"`    // a folder for the module's own files, which it has to make
}

// Description is what a module declares. It needs no credential, and no call to the provider.
type Description struct {
	Protocol int    `json:"protocol"`
	ID       string `json:"id"`     // the NAME in sandlot-driver-NAME
	Folder   string `json:"folder"` // where a machine has the workspace
	// Listen is the guest's address in a machine, if not Terms.Port on every address.
	Listen string `json:"listen,omitempty"`
	// Credentials names the variables that it needs.
	Credentials []string `json:"credentials,omitempty"`
	// LifetimeMS is the longest timeout that the provider takes, if there is a limit.
	LifetimeMS   int64        `json:"lifetime_ms,omitempty"`
	Capabilities Capabilities `json:"capabilities"`
}

// Capabilities is what a module can do beyond the methods that all have.
type Capabilities struct {
	Isolation      Support `json:"isolation,omitzero"`       // a machine sees neither the server's nor another
	CloseNetwork   Support `json:"close_network,omitzero"`   // it obeys Terms.CloseNetwork
	Stop           Support `json:"stop,omitzero"`            // a machine's processes can end and its files stay
	Pause          Support `json:"pause,omitzero"`           // a machine can be suspended with its memory
	Checkpoint     Support `json:"checkpoint,omitzero"`      // of a stopped machine
	LiveCheckpoint Support `json:"live_checkpoint,omitzero"` // of a running one, whose processes go on
}

// Support says whether a module has a capability.
type Support struct {
	OK  bool   `json:"ok"`
	Why string `json:"why,omitempty"` // the cause and the cure, when it doesn't
}

// Supported is the Support of a capability that is there.
func Supported() Support { return Support{OK: true} }

// Terms are set each time that a machine is made or woken.
type Terms struct {
	// TimeoutMS from now is the earliest that the provider may end the machine, idle or not. It is 0,
	// for never, only if the module declares no LifetimeMS.
	TimeoutMS int64 `json:"timeout_ms"`
	// CloseNetwork has the provider refuse every outgoing connection and lookup, from before the
	// first process runs. The guest's port stays reachable, and carries all that Sandlot allows.
	CloseNetwork bool `json:"close_network"`
	// Port is where the guest listens.
	Port int `json:"port"`
}

// Create asks for a running machine.
type Create struct {
	// Name is new at each call: up to 40 lower-case letters, digits and dashes, with a letter first.
	Name       string `json:"name"`
	Checkpoint string `json:"checkpoint,omitempty"` // what it starts from, if not the usual image
	Terms      Terms  `json:"terms"`
}

// Bound refers to a machine. A binding never changes, and never holds a credential.
type Bound struct {
	Binding string `json:"binding"`
}

// Open asks how to reach a machine's guest.
type Open struct {
	Binding string `json:"binding"`
	Terms   Terms  `json:"terms"`
	// Wake has a stopped or paused machine run again first. Without it they are CodeConflict.
	Wake bool `json:"wake,omitempty"`
	// Guest is to be placed and started first.
	Guest *Guest `json:"guest,omitempty"`
}

// Guest is how to start one: copy a program to the machine, write the orders to a file there, and
// run the program with the arguments and then that file's path, always in the same folder. It ends
// any earlier guest, and exits with 0 once the new one listens.
type Guest struct {
	Programs map[string]Program `json:"programs"` // by what uname -m prints: x86_64, aarch64
	Args     []string           `json:"args"`
	Orders   string             `json:"orders"` // a secret
}

// Program is a file on the server's machine.
type Program struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

// Endpoint is where a WebSocket reaches the guest's port. The server never stores it.
type Endpoint struct {
	URL     string            `json:"url"` // http, https, ws or wss
	Headers map[string]string `json:"headers,omitempty"`
}

// State is what a provider says of a machine.
type State string

// The states.
const (
	Running State = "running"
	Paused  State = "paused"  // with its memory
	Stopped State = "stopped" // with only its files
	Gone    State = "gone"    // with its files: only on the provider's word
)

// Status is a machine's state.
type Status struct {
	State State `json:"state"`
}

// Listing has every machine of the installation that isn't gone.
type Listing struct {
	Machines []Machine `json:"machines"`
}

// Machine is one of a listing.
type Machine struct {
	Name    string `json:"name"`
	Binding string `json:"binding"`
}

// Checkpoint asks for a copy of a machine's files as they are at one moment. The machine stays as it is.
type Checkpoint struct {
	Binding string `json:"binding"`
	Name    string `json:"name"` // new at each call, and of the same form as a machine's
}

// Saved refers to a checkpoint, which outlasts the machine that it came from.
type Saved struct {
	Checkpoint string `json:"checkpoint"`
}
