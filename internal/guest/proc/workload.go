// Package proc starts, tracks, freezes and ends the processes of a sandbox, from its process 1 or,
// on a Host, from their subreaper.
package proc

import (
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sandlot/sandlot/internal/notify"
)

// Options is what a driver gives the guest to hold its workload with. Every file may be nil.
type Options struct {
	// Confine runs once, on the thread that forks every command. They inherit what it does.
	Confine func() error
	// AllowRoot lets a command run as root.
	AllowRoot bool
	// Cgroup is a cgroup v2 directory in which the guest may make a leaf for each command.
	Cgroup *os.File
	// MemoryEvents and PIDEvents are the cgroup files that count "oom_kill" and "max".
	MemoryEvents, PIDEvents *os.File
	// MemoryStat is the memory.stat of the workload's cgroup.
	MemoryStat *os.File
	// OOMScore is the guest's oom_score_adj, where it shares the workload's limit of memory.
	OOMScore *os.File
	// Host is set where the guest didn't make the box. It doesn't go with Cgroup.
	Host *Host
}

// Workload is every process in the sandbox but the guest.
type Workload struct {
	opts     Options
	requests chan func() // run by the spawner thread
	spawned  notify.Signal
	reaped   notify.Signal
	cpu      cpuMeter
	spare    atomic.Pointer[cgroupTree] // an empty leaf
	marks    sync.Map                   // those of the trees on a Host

	// forking is held across a fork, a freeze and a cull, none of which may overlap.
	forking sync.Mutex
	frozen  bool
	leaves  int   // how many cgroups or marks have been named
	pidHits int64 // refused forks that have been dealt with

	mu        sync.Mutex
	leads     map[int]*Process      // by pid, until reaped
	processes map[*Process]struct{} // until their tree is empty
}

// New starts the threads that fork and reap. Only one Workload may exist in a process.
func New(opts Options) (*Workload, error) {
	w := &Workload{
		opts:      opts,
		requests:  make(chan func()),
		leads:     map[int]*Process{},
		processes: map[*Process]struct{}{},
	}
	if opts.Host != nil {
		if err := opts.Host.settle(); err != nil {
			return nil, err
		}
	}
	confined := make(chan error)
	go w.spawner(confined)
	if err := <-confined; err != nil {
		return nil, err
	}
	go w.reap()
	if opts.PIDEvents != nil {
		go w.watchPIDs()
	}
	return w, nil
}

// AllowsRoot reports whether a command may run as root.
func (w *Workload) AllowsRoot() bool { return w.opts.AllowRoot }

// reap collects every child, orphans included, for as long as the guest lives.
func (w *Workload) reap() {
	for {
		spawned := w.spawned.Next()
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil)
		switch err {
		case nil:
			w.collect(pid, status)
		case syscall.ECHILD:
			<-spawned
		}
	}
}

func (w *Workload) collect(pid int, status syscall.WaitStatus) {
	if !status.Exited() && !status.Signaled() {
		return // a child that asked to be traced has stopped
	}
	w.mu.Lock()
	if p := w.leads[pid]; p != nil {
		delete(w.leads, pid)
		p.status, p.alone = status, len(w.leads) == 0
		close(p.exited)
	}
	w.mu.Unlock()
	w.reaped.Broadcast()
}

// tracked returns every process whose tree may have members.
func (w *Workload) tracked() []*Process {
	w.mu.Lock()
	defer w.mu.Unlock()
	all := make([]*Process, 0, len(w.processes))
	for p := range w.processes {
		all = append(all, p)
	}
	return all
}
