// Package module is for writing a driver module: a program, sandlot-driver-NAME, that runs Sandlot's
// sandboxes on machines from some provider. docs/modules.md describes the protocol.
//
// A module implements [Provider] with the provider's own calls, one attempt each, and calls [Main].
// This package does the rest. It speaks the protocol, retries, waits for states to settle, reads
// lists to their end, finds a machine whose creation got no reply, and places and starts the guest.
package module

import (
	"context"
	"time"
)

// The labels that each machine carries.
const (
	LabelInstallation = "sandlot-installation"
	LabelName         = "sandlot-name"
)

// Changing is the state of a machine that is on its way to another. It never leaves the module.
const Changing State = "changing"

// Module is a whole module. O is the type that [modules.NAME.options] is decoded into, as JSON.
type Module[O any] struct {
	// Defaults are the options before the operator's are applied.
	Defaults O
	// Describe refuses bad options. Protocol is filled in.
	Describe func(O) (Description, error)
	// Connect is called before the first use of the provider, and again when a credential changes.
	// Each declared credential has a value.
	Connect func(ctx context.Context, options O, credentials map[string]string) (Provider, error)
}

// Provider makes machines. Calls about different machines may overlap.
//
// A call that fails with [CodeRateLimited] is made again, and so is one that fails with
// [CodeUnavailable], except for Create and Checkpoint. A call that changes a machine's state may
// return once that is accepted. [CodeNotFound] means that the machine is gone, so nothing else that
// is missing may be reported with it.
type Provider interface {
	// Create returns the id of a new machine, which is its binding.
	Create(ctx context.Context, order Order) (id string, err error)
	// List returns a page of the machines that have all these labels and aren't gone. The first
	// page's cursor is empty, and so is the last one's next.
	List(ctx context.Context, labels map[string]string, cursor string) (page []Machine, next string, err error)
	// Status may also return [Changing]. It wakes nothing.
	Status(ctx context.Context, id string) (State, error)
	// Open returns the way into a running machine.
	Open(ctx context.Context, id string) (Shell, error)
	// Destroy ends a machine in any state, and erases its files. It leaves its checkpoints.
	Destroy(ctx context.Context, id string) error
}

// Order describes a machine to make.
type Order struct {
	Terms
	Name       string
	Labels     map[string]string // LabelInstallation, and LabelName with Name
	Checkpoint string            // one that is missing is CodeCheckpointUnavailable
}

// Timeout is TimeoutMS.
func (t Terms) Timeout() time.Duration { return time.Duration(t.TimeoutMS) * time.Millisecond }

// Shell works inside a running machine, as the account that commands are to have.
type Shell interface {
	// Run runs a script with sh to its end, and returns both of its streams. What the script leaves
	// running in a session of its own must live on.
	Run(ctx context.Context, script string) (output string, status int, err error)
	// Upload writes a file, in a folder that exists. Its mode doesn't matter.
	Upload(ctx context.Context, path string, content []byte) error
	// Endpoint says how to reach a port.
	Endpoint(ctx context.Context, port int) (Endpoint, error)
}

// Waker is a Provider whose machines can be stopped or paused.
type Waker interface {
	// Wake has a machine run under new terms, whichever state it was in. One that is running gets
	// only the terms.
	Wake(ctx context.Context, id string, terms Terms) error
}

// Stopper is the Provider of a module that declares Stop. Without it, but with LiveCheckpoint, the
// server keeps a stopped sandbox's files as a checkpoint.
type Stopper interface {
	Waker
	// Stop has a running or paused machine keep only its files. It may be left Paused, if its memory can't be dropped.
	Stop(ctx context.Context, id string) error
}

// Pauser is the Provider of a module that declares Pause.
type Pauser interface {
	Waker
	Pause(ctx context.Context, id string) error
}

// Checkpointer is the Provider of a module that declares Checkpoint or LiveCheckpoint. Where it
// declares neither for a machine's state, the server copies the files through the guest.
type Checkpointer interface {
	// Checkpoint returns once a machine can be made from the reference. See [Await].
	Checkpoint(ctx context.Context, id, name string) (reference string, err error)
	// RemoveCheckpoint harms no machine that was made from it. One that is missing may be CodeNotFound.
	RemoveCheckpoint(ctx context.Context, reference string) error
}
