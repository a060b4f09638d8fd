package serve

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/guest"
	"github.com/sandlot/sandlot/internal/guest/confine"
	"github.com/sandlot/sandlot/internal/guest/network"
	"github.com/sandlot/sandlot/internal/guest/proc"
	"github.com/sandlot/sandlot/internal/tenant"
)

// spareThreads leaves the rest of tenant.Threads to the guest's busy threads, and to relays.
const spareThreads = tenant.Threads / 2

// occupy sets up a guest that is a container's process 1.
func (b *box) occupy() (*guest.Guest, error) {
	options := proc.Options{
		Host:         &proc.Host{Family: family(b.at.Run), Places: b.at, AsUser: b.privileged},
		AllowRoot:    b.AllowRoot,
		Confine:      b.confineThread,
		MemoryEvents: cgroupFile("memory.events", "memory/memory.oom_control"),
		MemoryStat:   cgroupFile("memory.stat", "memory/memory.stat"),
		PIDEvents:    cgroupFile("pids.events", "pids/pids.events"),
	}
	options.OOMScore, _ = os.OpenFile("/proc/self/oom_score_adj", os.O_RDWR, 0) // which is root's once the guest is hidden
	if err := confine.HideGuest(); err != nil {
		return nil, err
	}
	if b.privileged {
		if err := syscall.Setgroups(nil); err != nil { // or file calls would have the rights of root's groups
			return nil, fmt.Errorf("leaving root's groups: %w", err)
		}
	}
	confine.DeafenGuest() // after that call, which reaches the other threads by a signal
	egress, unredirected := b.openNetwork()
	if b.privileged {
		if err := b.outfitImage(); err != nil {
			return nil, err
		}
	}
	if b.privileged && !b.Building {
		if err := b.giveFolders(); err != nil {
			return nil, err
		}
	}
	workload, err := proc.New(options)
	if err != nil {
		return nil, err
	}
	if b.ReserveThreads {
		reserveThreads()
	}
	g := guest.New(workload, b.environment())
	if unredirected != nil {
		return g, network.OfferProxy(g, unredirected.Error(), func(*net.TCPConn) bool { return true })
	}
	egress.Serve(g)
	return g, nil
}

// confineThread prepares the thread that forks commands.
func (b *box) confineThread() error {
	if b.privileged {
		if err := confine.DropCapabilities(b.AllowRoot); err != nil {
			return fmt.Errorf("dropping capabilities, which needs SETPCAP: %w", err)
		}
	}
	if b.Sudo && b.AllowRoot && !b.Hardened {
		return nil // the rest needs no_new_privs
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("setting no_new_privs: %w", err)
	}
	return errors.Join(confine.Filter(b.Hardened), confine.ScopeSignals())
}

// openNetwork changes only a namespace that is the sandbox's alone, and otherwise says why not.
func (b *box) openNetwork() (*network.Network, error) {
	if b.Proxy || !b.privileged {
		return nil, errors.New("the guest may not redirect connections in this container")
	}
	devices, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(devices, func(d net.Interface) bool { return d.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		return nil, errors.New("the container has a network besides loopback")
	}
	if !b.Building {
		nameNetwork()
	}
	return network.Open()
}

// cgroupFile opens a file of the container's cgroup, by its name under v2 or v1. It is nil if there is none.
func cgroupFile(names ...string) *os.File {
	for _, name := range names {
		// Only a file that is nonblocking from its start can be waited on without a thread.
		if f, err := os.OpenFile("/sys/fs/cgroup/"+name, os.O_RDONLY|unix.O_NONBLOCK, 0); err == nil {
			return f
		}
	}
	return nil
}

// reserveThreads has the runtime make threads now, which it keeps for when none could be made.
func reserveThreads() {
	var held sync.WaitGroup
	held.Add(spareThreads)
	for range spareThreads {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			held.Done()
			held.Wait()
		}()
	}
	held.Wait()
}
