package lineage

import "golang.org/x/sys/unix"

// Is reports whether both are one process, and not merely of one pid.
func (p Process) Is(other Process) bool { return p.PID == other.PID && p.started == other.started }

// Alive reports whether the very process is still there.
func (p Process) Alive() bool {
	now, alive := Look(p.PID)
	return alive && now.Is(p)
}

// Signal does nothing if the process has ended since it was found, or has become another user's.
func (p Process) Signal(sig unix.Signal) {
	if p.Alive() {
		_ = unix.Kill(p.PID, sig)
	}
}

// Stop sends SIGSTOP to all that Find finds, until no fork has slipped past, and returns them.
func Stop(picked Selector) (stopped []Process, _ error) {
	const maxRounds = 100 // met only if a process that can't be signalled keeps forking
	known := map[int]bool{}
	for range maxRounds {
		found, err := Find(picked)
		before := len(stopped)
		for _, p := range found {
			if !known[p.PID] {
				known[p.PID], stopped = true, append(stopped, p)
				p.Signal(unix.SIGSTOP)
			}
		}
		if err != nil || len(stopped) == before {
			return stopped, err
		}
	}
	return stopped, nil
}

// Kill ends all that Find finds, and returns them without waiting. It stops them all first, since
// the death of a parent would hide a child that has shed its mark.
func Kill(picked Selector) ([]Process, error) {
	stopped, err := Stop(picked)
	for _, p := range stopped {
		p.Signal(unix.SIGKILL)
	}
	return stopped, err
}
