// Package lineage finds a process's descendants where no namespace or cgroup holds them.
//
// A process passes its mark on through fork, exec, setsid and the death of parents, whatever it does
// with its environment. The mark is the soft RLIMIT_LOCKS, a limit that Linux keeps and never
// enforces. A process can change its own, so this tracks programs and doesn't confine them.
package lineage

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

type limit struct {
	resource int
	title    string // in /proc/PID/limits
}

// carrier is the limit that holds marks. gVisor refuses to set the usual one, and keeps another that
// nothing enforces.
var carrier = sync.OnceValue(func() limit {
	var now unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &now) != nil || unix.Setrlimit(unix.RLIMIT_LOCKS, &now) != nil {
		return limit{unix.RLIMIT_RSS, "Max resident set"}
	}
	return limit{unix.RLIMIT_LOCKS, "Max file locks"}
})

// Mark names a family of processes in its high bits, and a branch of it in the low ones.
type Mark uint64

const (
	// Branches is how many a family has. Branch 0 is the family's own mark.
	Branches = 1 << 20
	// Every mark has this bit and none above it, which sets it apart from any limit that is meant.
	markBit = 1 << 62
)

// Family returns the mark that goes with a name.
func Family(name string) Mark {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return Mark(markBit | hash.Sum64()*Branches%markBit)
}

// Family returns the mark of m's family.
func (m Mark) Family() Mark { return m - m%Branches }

// Branch returns another mark of m's family.
func (m Mark) Branch(n int) Mark { return m.Family() + Mark(n%Branches) }

// Wear gives the mark to this process, and to the children that it starts from now on.
func (m Mark) Wear() error {
	if m/markBit != 1 { // it would make strangers our family
		return fmt.Errorf("%#x is no mark", uint64(m))
	}
	if err := unix.Setrlimit(carrier().resource, &unix.Rlimit{Cur: uint64(m), Max: unix.RLIM_INFINITY}); err != nil {
		return fmt.Errorf("marking processes needs an unlimited `ulimit -Hx`: %w", err)
	}
	return nil
}

// markOf returns a process's limit, which for most is no family's mark.
func markOf(pid int) Mark {
	var value unix.Rlimit
	if err := unix.Prlimit(pid, carrier().resource, nil, &value); errors.Is(err, unix.EPERM) {
		// Some id of it differs from ours, as in a setgid program such as ssh-agent.
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/limits", pid))
		_, line, _ := strings.Cut(string(text), carrier().title)
		_, _ = fmt.Sscan(line, &value.Cur)
	}
	return Mark(value.Cur)
}
