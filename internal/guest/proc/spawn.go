package proc

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"github.com/sandlot/sandlot/api"
)

// ErrNoPIDs means that the sandbox is at its limit of processes.
var ErrNoPIDs = errors.New("the sandbox has reached its limit of processes")

// Spec is a process to start, in a session of its own.
type Spec struct {
	Command   string // the id of the command that it leads
	Path      string
	Argv, Env []string
	// Dir is the working folder. It is a descriptor because a path would be resolved among the
	// guest's own descriptors, which a link to /proc/self/fd could then reach.
	Dir      *os.File
	Stdio    [3]int
	Terminal bool // Stdio is a terminal, which becomes the controlling one
	Root     bool
	As       *syscall.Credential // with Root: whom root becomes before the exec
}

// Start starts a process. The workload must not be frozen: a child that can't reach its exec
// would hold the guest's thread for good.
func (w *Workload) Start(spec Spec) (*Process, error) {
	w.forking.Lock()
	defer w.forking.Unlock()
	if w.frozen {
		return nil, errors.New("the sandbox is paused")
	}
	w.cullLocked()

	var p *Process
	var err error
	done := make(chan struct{})
	w.requests <- func() {
		p, err = w.fork(spec)
		close(done)
	}
	<-done
	if errors.Is(err, syscall.EAGAIN) {
		w.pidHits++ // the refusal was ours, and no reason to cull anybody
		return nil, ErrNoPIDs
	}
	if err != nil {
		return nil, err
	}
	w.spawned.Broadcast()
	go p.forgetWhenEmpty()
	return p, nil
}

// spawner owns the one thread that forks. Cgroup v1 membership, capabilities and Landlock belong
// to a thread, so confining this one confines every command and nothing else of the guest.
func (w *Workload) spawner(confined chan<- error) {
	runtime.LockOSThread()
	var err error
	if w.opts.Confine != nil {
		err = w.opts.Confine()
	}
	confined <- err
	if err != nil {
		return
	}
	for request := range w.requests {
		request()
	}
}

func (w *Workload) fork(spec Spec) (*Process, error) {
	sys := &syscall.SysProcAttr{Setsid: true, Setctty: spec.Terminal, Credential: spec.As}
	if guestIsRoot() && !spec.Root {
		sys.Credential = &syscall.Credential{Uid: api.UserID, Gid: api.UserID}
	}
	p := &Process{command: spec.Command, workload: w, exited: make(chan struct{}), oomKills: w.oomKills()}
	var err error
	if p.tree, err = w.newTree(p, sys); err != nil {
		return nil, err
	}

	defer w.offerToOOMKiller()()

	// The reaper may see the child end at once, so it is kept out until the pid is known.
	w.mu.Lock()
	defer w.mu.Unlock()
	p.PID, err = syscall.ForkExec(spec.Path, spec.Argv, &syscall.ProcAttr{
		Dir:   "/proc/self/fd/" + strconv.Itoa(int(spec.Dir.Fd())),
		Env:   spec.Env,
		Files: []uintptr{uintptr(spec.Stdio[0]), uintptr(spec.Stdio[1]), uintptr(spec.Stdio[2])},
		Sys:   sys,
	})
	if err != nil {
		p.tree.close()
		return nil, err
	}
	w.leads[p.PID] = p
	w.processes[p] = struct{}{}
	return p, nil
}
