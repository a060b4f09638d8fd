// Package boot turns a process in fresh namespaces into a native sandbox's guest.
//
// Any program that imports it can serve as the guest, which is how one binary is enough. The
// driver sends a Layout and then an Assignment, so an instance is anonymous until the second.
package boot

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/guest"
	"github.com/sandlot/sandlot/internal/guest/confine"
	"github.com/sandlot/sandlot/internal/guest/network"
	"github.com/sandlot/sandlot/internal/guest/proc"
	"github.com/sandlot/sandlot/internal/wire"
)

// The guest takes over here and not in main for two reasons: most of the server's packages are
// then never initialised, and the main thread stays locked, so it can't become the one that forks.
func init() {
	if len(os.Args) != 2 || os.Args[0] != Program {
		return
	}
	switch {
	case os.Args[1] == HoldArg:
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	case os.Args[1] == BootArg && os.Getpid() == 1:
		fmt.Fprintln(os.Stderr, run())
		os.Exit(1)
	}
}

// run returns only if the guest can't go on.
func run() error {
	channel := os.NewFile(ChannelFD, "boot")
	g, listener, err := setUp(channel)
	var ready Ready
	if err != nil {
		ready.Error = err.Error()
	}
	if err := errors.Join(err, Send(channel, ready, nil)); err != nil {
		return err
	}
	channel.Close()
	return g.Serve(listener)
}

func setUp(channel *os.File) (*guest.Guest, net.Listener, error) {
	var layout Layout
	trees, err := Receive(channel, &layout) // which comes once the namespace has its ids
	if err != nil {
		return nil, nil, fmt.Errorf("waiting for the layout: %w", err)
	}
	defer trees.Close()
	if layout.AsRoot {
		if err := errors.Join(syscall.Setgroups(nil), syscall.Setresgid(0, 0, 0), syscall.Setresuid(0, 0, 0)); err != nil {
			return nil, nil, fmt.Errorf("giving up the server's ids: %w", err)
		}
	}
	if err := confine.HideGuest(); err != nil { // after that, since a change of ids undoes it
		return nil, nil, err
	}
	confine.DeafenGuest()
	inherited := os.NewFile(ListenerFD, "listener")
	listener, err := net.FileListener(inherited)
	if err != nil {
		return nil, nil, err
	}
	inherited.Close()
	unix.Close(ProgramFD)

	egress, err := network.Open()
	if err != nil {
		return nil, nil, err
	}
	root, err := buildRoot(layout, trees)
	if err != nil {
		return nil, nil, err
	}

	var assignment Assignment
	files, err := Receive(channel, &assignment)
	if err != nil {
		return nil, nil, fmt.Errorf("waiting for the assignment: %w", err)
	}
	defer files.Close()
	options, err := workloadOptions(assignment, files)
	if err != nil {
		return nil, nil, err
	}
	if err := unix.Sethostname([]byte(assignment.Hostname)); err != nil {
		return nil, nil, fmt.Errorf("setting the host name: %w", err)
	}
	if err := root.enter(layout, assignment, files); err != nil {
		return nil, nil, err
	}
	if err := loadSeccomp(layout.Seccomp, layout.Overlay != nil && layout.Overlay.Sudo); err != nil {
		return nil, nil, err
	}
	workload, err := proc.New(options)
	if err != nil {
		return nil, nil, err
	}
	g := guest.New(workload, layout.Env)
	egress.Serve(g)
	return g, listener, g.OfferCallbacks(wire.CallbackSocket)
}

func workloadOptions(a Assignment, files Files) (proc.Options, error) {
	options := proc.Options{
		AllowRoot:    a.AllowRoot,
		MemoryEvents: files.take(a.MemoryEvents),
		MemoryStat:   files.take(a.MemoryStat),
		Confine:      func() error { return confineThread(a, files) },
	}
	if events := files.take(a.PIDEvents); events != nil {
		defer events.Close()
		// Only a file that is nonblocking from its start can be waited on without a thread.
		fd, err := unix.FcntlInt(events.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err == nil {
			err = unix.SetNonblock(fd, true)
		}
		if err != nil {
			return options, err
		}
		options.PIDEvents = os.NewFile(uintptr(fd), "pids.events")
	}
	var err error
	if a.Cgroup != (Source{}) {
		// A mount of its own, so that ".." leads nowhere.
		options.Cgroup, err = a.Cgroup.open(files)
	}
	return options, err
}
