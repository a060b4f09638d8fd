package lineage

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Process is a living process, as it was when it was found.
type Process struct {
	PID, Parent int
	Mark        Mark

	started string // tells it from a later process with its pid
}

// Selector picks processes.
type Selector func(Process) bool

// Find returns the processes that are picked, with all their descendants. The caller is never one
// of them, and nothing is found through it.
func Find(picked Selector) ([]Process, error) {
	all, err := census()
	var found []Process
	children := map[int][]Process{}
	for _, p := range all {
		if picked(p) {
			found = append(found, p)
		} else {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found, err
}

// Look returns one process, without its mark.
func Look(pid int) (_ Process, alive bool) {
	p, alive, _ := read(pid)
	return p, alive
}

// census reads every other process. One that ended before its turn may have left a child that the
// listing lacks, so then it lists again.
func census() (all []Process, _ error) {
	const maxListings = 16
	seen := map[int]bool{os.Getpid(): true}
	for range maxListings {
		names, err := namesIn("/proc")
		if err != nil {
			return nil, err
		}
		settled := true
		for _, name := range names {
			pid, err := strconv.Atoi(name)
			if err != nil || seen[pid] {
				continue
			}
			seen[pid] = true
			mark := markOf(pid) // first, so that a process that is read below still had it
			p, alive, err := read(pid)
			if err != nil {
				return nil, err
			}
			if p.Mark, settled = mark, settled && alive; alive {
				all = append(all, p)
			}
		}
		if settled {
			break
		}
	}
	return all, nil
}

func namesIn(path string) ([]string, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(-1)
}

// read takes a process that /proc hides from us for one that has ended: it isn't ours to signal.
func read(pid int) (p Process, alive bool, _ error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.ESRCH) || errors.Is(err, os.ErrPermission) {
		return p, false, nil
	}
	if err != nil {
		return p, false, err
	}
	const state, parent, threads, started = 0, 1, 17, 19 // among the fields after the name
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= started {
		return p, false, fmt.Errorf("/proc/%d/stat is cut short", pid)
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(string(fields[field]))
		return n
	}
	// A process whose first thread has ended is shown as a zombie while the others run.
	alive = !bytes.ContainsAny(fields[state], "ZX") || number(threads) > 1
	return Process{PID: pid, Parent: number(parent), started: string(fields[started])}, alive, nil
}
