package proc

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/lineage"
	"github.com/sandlot/sandlot/internal/places"
)

// Host describes a guest that has no namespaces or cgroups of its own making, and may have other
// processes beside it. Its workload is its descendants.
type Host struct {
	Family lineage.Mark
	Places places.Places
	// AsUser has a guest that is root run commands as the sandbox's user. Otherwise they run as it does.
	AsUser bool
}

// sameUser is set once, by the only Workload of a guest on a Host.
var sameUser atomic.Bool

// settle makes the guest adopt its orphaned descendants, as process 1 would.
func (h *Host) settle() error {
	sameUser.Store(!h.AsUser)
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming a subreaper: %w", err)
	}
	return h.Family.Wear()
}

// Places returns where the sandbox's folders are.
func (w *Workload) Places() places.Places {
	if w.opts.Host != nil {
		return w.opts.Host.Places
	}
	return places.Usual()
}

// descendants picks the workload of a guest on a Host.
func (h *Host) descendants() lineage.Selector {
	guest := os.Getpid()
	return func(p lineage.Process) bool {
		return p.Parent == guest || p.Mark.Family() == h.Family && !fromOutside(p)
	}
}

// fromOutside reports whether a container's engine started the process, as it does a relay. Under
// gVisor such a one shares the guest's limits, and so its mark.
func fromOutside(p lineage.Process) bool { return p.Parent == 0 }

// Descendants returns the pids of the workload of a guest on a Host, lowest first.
func (w *Workload) Descendants() []int { return pidsOf(w.opts.Host.descendants()) }

// KillDescendants ends the workload of a guest on a Host, which starts nothing afterwards.
func (w *Workload) KillDescendants() error {
	w.forking.Lock()
	defer w.forking.Unlock()
	w.frozen = true
	_, err := lineage.Kill(w.opts.Host.descendants())
	return err
}

// EndWithGuest has a guest on a Host that is told to end take its workload with it, as process 1 would.
func (w *Workload) EndWithGuest() {
	told := make(chan os.Signal, 1)
	signal.Notify(told, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	go func() {
		<-told
		if err := w.KillDescendants(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(1)
	}()
}

func (h *Host) setFrozen(frozen bool) error {
	if frozen {
		_, err := lineage.Stop(h.descendants())
		return err
	}
	found, err := lineage.Find(h.descendants())
	for _, p := range slices.Backward(found) { // children first, or a shell would see its job stopped
		p.Signal(unix.SIGCONT)
	}
	return err
}

// markedTree is a command's lead and the processes that have its mark, with their descendants.
type markedTree struct {
	lead  *Process
	mark  lineage.Mark
	marks *sync.Map
}

// newMarkedTree has the guest wear a mark that no other tree has, for its next child to inherit.
func (w *Workload) newMarkedTree(lead *Process) (tree, error) {
	for {
		w.leaves++
		mark := w.opts.Host.Family.Branch(w.leaves)
		if _, taken := w.marks.LoadOrStore(mark, true); !taken {
			return &markedTree{lead: lead, mark: mark, marks: &w.marks}, mark.Wear()
		}
	}
}

func (t *markedTree) picks(p lineage.Process) bool {
	return p.Mark == t.mark && !fromOutside(p) || p.PID == t.lead.PID && !t.lead.HasExited()
}

func (t *markedTree) members() []int { return pidsOf(t.picks) }
func (t *markedTree) kill()          { _, _ = lineage.Kill(t.picks) }
func (t *markedTree) close()         { t.marks.Delete(t.mark) }

func pidsOf(picked lineage.Selector) (pids []int) {
	found, _ := lineage.Find(picked)
	for _, p := range found {
		pids = append(pids, p.PID)
	}
	slices.Sort(pids)
	return pids
}
