package proc

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func (w *Workload) oomKills() int64 { return counter(w.opts.MemoryEvents, "oom_kill") }

// offerToOOMKiller makes the guest's next child the kernel's first choice of a victim. Setting that
// on the child itself would miss its first children.
func (w *Workload) offerToOOMKiller() (withdraw func()) {
	score, usual := w.opts.OOMScore, make([]byte, 8)
	n, _ := score.ReadAt(usual, 0)
	if n == 0 {
		return func() {}
	}
	_, _ = score.WriteAt([]byte("1000"), 0)
	return func() { _, _ = score.WriteAt(usual[:n], 0) }
}

// watchPIDs culls whenever the kernel reports a refused fork.
func (w *Workload) watchPIDs() {
	raw, err := w.opts.PIDEvents.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Read(func(uintptr) bool {
		w.cull()
		return false // wait for the next notice
	})
}

// cull does for processes what the kernel does for memory: after a fork was refused, it kills the
// command to blame. Otherwise what a fork bomb left behind would hold the limit for good.
func (w *Workload) cull() {
	w.forking.Lock()
	defer w.forking.Unlock()
	w.cullLocked()
}

func (w *Workload) cullLocked() {
	if counter(w.opts.PIDEvents, "max") <= w.pidHits {
		return
	}
	if culprit := w.busiestForker(); culprit != nil {
		culprit.culled.Store(true)
		culprit.kill()
	}
	w.pidHits = counter(w.opts.PIDEvents, "max")
}

// busiestForker returns the command that made most of the newest threads. The kernel doesn't say
// whose fork it refused, and the command with the most may be a service that has long been steady.
func (w *Workload) busiestForker() (culprit *Process) {
	const voters = 5
	type thread struct {
		id    int
		owner *Process
	}
	var threads []thread
	for _, p := range w.tracked() {
		for _, pid := range p.members() {
			for _, tid := range threadsOf(pid) {
				if tid != p.PID { // which the guest made
					threads = append(threads, thread{tid, p})
				}
			}
		}
	}
	last := lastPID() // unsigned, an id from before they wrapped round is further from it than any since
	slices.SortFunc(threads, func(a, b thread) int { return cmp.Compare(uint32(last-a.id), uint32(last-b.id)) })
	votes := map[*Process]int{}
	for _, t := range threads[:min(len(threads), voters)] {
		if votes[t.owner]++; votes[t.owner] > votes[culprit] {
			culprit = t.owner
		}
	}
	return culprit
}

// lastPID returns the id that the kernel last gave out in the sandbox.
func lastPID() int {
	load, _ := readAt(unix.AT_FDCWD, "/proc/loadavg")
	last, _ := strconv.Atoi(strings.TrimSpace(load[strings.LastIndexByte(load, ' ')+1:]))
	return last
}
