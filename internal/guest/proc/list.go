package proc

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/lineage"
)

// List returns the workload's processes, by pid.
func (w *Workload) List() api.Processes {
	all := w.describeAll()
	list := api.Processes{Items: all[:min(len(all), api.MaxProcesses)], Truncated: len(all) > api.MaxProcesses}
	for i, p := range list.Items {
		list.Items[i].Command = cmp.Or(commandLine(p.PID), p.Command)
	}
	return list
}

func (w *Workload) describeAll() (all []api.Process) {
	for _, lead := range w.tracked() {
		for _, pid := range lead.members() {
			if p, ok := describe(pid); ok {
				p.CommandID = lead.command
				all = append(all, p)
			}
		}
	}
	slices.SortFunc(all, func(a, b api.Process) int { return a.PID - b.PID })
	return all
}

// describe has only the program's short name for a command line.
func describe(pid int) (api.Process, bool) {
	const parent, resident = 1, 21 // among the fields after the name
	text, _ := readAt(unix.AT_FDCWD, fmt.Sprintf("/proc/%d/stat", pid))
	open, closed := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[closed+1:])
	if open < 0 || closed < open || len(fields) <= resident {
		return api.Process{}, false
	}
	p := api.Process{PID: pid, Command: text[open+1 : closed]}
	p.ParentPID, _ = strconv.Atoi(fields[parent])
	pages, _ := strconv.Atoi(fields[resident])
	p.MemoryMB = float64(pages*os.Getpagesize()*10>>20) / 10
	return p, true
}

func commandLine(pid int) string {
	f, err := os.Open(fmt.Sprintf("/proc/%d/cmdline", pid))
	if err != nil {
		return ""
	}
	defer f.Close()
	line, _ := io.ReadAll(io.LimitReader(f, api.MaxCommandLineSize))
	return strings.TrimSpace(strings.ReplaceAll(string(line), "\x00", " "))
}

// Stop ends one process and its descendants, with TERM and after Grace with KILL.
func (w *Workload) Stop(pid int) error {
	children := map[int][]int{}
	found := false
	for _, p := range w.describeAll() {
		children[p.ParentPID] = append(children[p.ParentPID], p.PID)
		found = found || p.PID == pid
	}
	if !found {
		return api.Errorf(api.CodeNotFound, "the sandbox has no process %d", pid)
	}
	var doomed []lineage.Process // unlike a pid, one can't come to mean another process during the grace
	for queue := []int{pid}; len(queue) > 0; queue = queue[1:] {
		if p, alive := lineage.Look(queue[0]); alive {
			doomed = append(doomed, p)
		}
		queue = append(queue, children[queue[0]]...)
		delete(children, queue[0])
	}
	if !signalAndWait(doomed, unix.SIGTERM) && !signalAndWait(doomed, unix.SIGKILL) {
		return api.Errorf(api.CodeUnavailable, "process %d is stuck in the kernel, and hasn't ended yet", pid)
	}
	return nil
}

// signalAndWait reports whether the processes all ended within Grace. It polls, since they aren't
// the guest's children and not every box has pidfds.
func signalAndWait(processes []lineage.Process, signal unix.Signal) bool {
	for _, p := range processes {
		p.Signal(signal)
	}
	began := time.Now()
	for _, p := range processes {
		for p.Alive() {
			if time.Since(began) > Grace {
				return false
			}
			time.Sleep(time.Millisecond + time.Since(began)/10)
		}
	}
	return true
}
