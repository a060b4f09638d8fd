package wire

import "github.com/sandlot/sandlot/api"

// Operations on commands, and on all of them at once.
const (
	// OpRun starts a command unless the guest already has it, and collects its output.
	//
	// Its arguments are a Run, followed by the bytes of standard input if the Spec says so. The
	// guest answers Started, and then each Batch in order; only a full one goes before the last is
	// acknowledged. The server sends a Control whenever it likes.
	OpRun Op = "command.run"

	OpCheck  Op = "command.check"  // Spec: reports why it can't be run, and runs nothing
	OpStdin  Op = "command.stdin"  // Stdin, then a body
	OpSignal Op = "command.signal" // Signal
	OpResize Op = "command.resize" // Resize
	OpSweep  Op = "command.sweep"  // an id: ends the children that the finished command left
	OpForget Op = "command.forget" // ids: releases commands whose own release was lost

	OpProcesses   Op = "process.list" // answers api.Processes
	OpStopProcess Op = "process.stop" // a pid: ends it with its descendants, and answers when they are gone

	OpPause  Op = "workload.pause"  // freezes every process and suspends the deadlines
	OpResume Op = "workload.resume" // undoes OpPause
	// OpDrain refuses new commands, ends every process, and answers once the server has released
	// every command.
	OpDrain Op = "workload.drain"
)

// Run is the arguments of OpRun.
type Run struct {
	ID     string `json:"id"`
	Offset int64  `json:"offset"`         // the server has stored this much of the combined output
	Spec   *Spec  `json:"spec,omitempty"` // nil once the command is known to have started
}

// Spec is what a command runs. Either Script or Argv is set.
type Spec struct {
	Script     string            `json:"script,omitempty"`
	Argv       []string          `json:"argv,omitempty"`
	Cwd        string            `json:"cwd,omitempty"`
	Env        map[string]string `json:"env,omitempty"` // laid over the image's
	Root       bool              `json:"root,omitempty"`
	As         *Account          `json:"as,omitempty"`   // with Root: whom root becomes before the exec
	User       string            `json:"user,omitempty"` // like As, by the name of an account
	HasStdin   bool              `json:"has_stdin,omitempty"`
	OpenStdin  bool              `json:"open_stdin,omitempty"`
	Terminal   *api.TerminalSize `json:"terminal,omitempty"`
	TimeoutMS  int64             `json:"timeout_ms,omitempty"`  // 0 for none
	AfterDrain bool              `json:"after_drain,omitempty"` // it is part of the stop, so OpDrain doesn't refuse it

	SpareChildren bool `json:"spare_children,omitempty"` // the timeout kills only the lead process
}

// Account is the ids that a command runs with.
type Account struct {
	UID    uint32   `json:"uid"`
	GID    uint32   `json:"gid"`
	Groups []uint32 `json:"groups,omitempty"`
}

// Started says that the lead process runs, or with a PID of 0 that it never will.
type Started struct {
	PID int `json:"pid"`
}

// Batch announces output. Unless it is Empty, bytes follow: the records from Offset on.
type Batch struct {
	Offset int64 `json:"offset"`
	Empty  bool  `json:"empty,omitempty"`
	Exit   *Exit `json:"exit,omitempty"` // set in every batch once the command has ended
	Last   bool  `json:"last,omitempty"` // no output lies beyond this batch
}

// Exit is how a command ended.
type Exit struct {
	Code       int   `json:"code"`
	Signal     int   `json:"signal,omitempty"` // that ended the lead process
	Cause      Cause `json:"cause,omitempty"`
	DurationMS int64 `json:"duration_ms"`
}

// Cause is what ended a command that didn't end by itself.
type Cause string

// The causes.
const (
	CauseStop    Cause = "stop"
	CauseDrain   Cause = "drain"
	CauseTimeout Cause = "timeout"
	CauseMemory  Cause = "memory"
	CausePIDs    Cause = "pids"
)

// Control steers a command that is being collected.
type Control struct {
	Stored  int64 `json:"stored,omitempty"`  // output before this offset may be dropped
	Stop    bool  `json:"stop,omitempty"`    // end the whole tree
	Release bool  `json:"release,omitempty"` // the exit is stored too: forget the command
}

// Stdin is the arguments of OpStdin.
type Stdin struct {
	ID    string `json:"id"`
	Write string `json:"write,omitempty"` // names the body, so that sending it again doubles nothing
	Close bool   `json:"close,omitempty"`
}

// Signal is the arguments of OpSignal.
type Signal struct {
	ID     string `json:"id"`
	Signal string `json:"signal"`
	Lead   bool   `json:"lead,omitempty"` // the command's own group, even if its terminal has another job
}

// Resize is the arguments of OpResize.
type Resize struct {
	ID   string           `json:"id"`
	Size api.TerminalSize `json:"size"`
}
