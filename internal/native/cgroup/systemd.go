package cgroup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/ident"
)

// scopeTimeout is generous, since a server that gives up enforces no limit for as long as it runs.
const scopeTimeout = 15 * time.Second

// inDelegatedUnit reports whether the nearest unit around a cgroup bears the mark of Delegate=yes.
func inDelegatedUnit(dir string) bool {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if kind := filepath.Ext(dir); kind == ".service" || kind == ".scope" {
			return hasAttribute(dir, "user.delegate") || hasAttribute(dir, "trusted.delegate") // the latter before systemd 251
		}
	}
	return false
}

func hasAttribute(path, name string) bool {
	_, err := unix.Getxattr(path, name, nil)
	return err == nil
}

// enterScope asks systemd to move this process from own to a delegated scope, and returns its
// cgroup. The scope lasts while any instance is in it, so it outlives the server.
func enterScope(own string) (string, error) {
	if !systemdKnowsOurPID() {
		return "", errors.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(context.Background(), scopeTimeout)
	defer cancel()
	uid := os.Geteuid()
	bus, name := "--user", "sandlot-"+ident.New()+".scope"
	if uid == 0 {
		bus = "--system"
	}
	call := exec.CommandContext(ctx, "busctl", bus, "call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
		"org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))", name, "fail", "5",
		"PIDs", "au", "1", strconv.Itoa(os.Getpid()),
		"Delegate", "b", "true",
		"TasksMax", "t", "18446744073709551615",
		"TimeoutStopUSec", "t", "10000000", // guests ignore TERM, and would hold a shutdown up for 90 s
		"CollectMode", "s", "inactive-or-failed",
		"0")
	// MCP hosts strip the variable that leads to the user's bus. A system service does without
	// that bus, or it would end at the user's logout.
	if os.Getenv("XDG_RUNTIME_DIR") == "" && strings.Contains(own, fmt.Sprintf("/user-%d.slice/", uid)) {
		call.Env = append(os.Environ(), fmt.Sprintf("XDG_RUNTIME_DIR=/run/user/%d", uid))
	}
	err := call.Run()
	for ; err == nil; err = ctx.Err() { // the call only queues the move
		if now, _ := ownCgroups(); filepath.Base(now[unified]) == name {
			return now[unified], nil
		}
		time.Sleep(2 * time.Millisecond)
	}
	return "", err
}

// systemdKnowsOurPID is false in a pid namespace that shares the host's /run, where systemd would
// take our number for another process's. Where hidepid conceals process 1, /run alone decides.
func systemdKnowsOurPID() bool {
	if name, err := os.ReadFile("/proc/1/comm"); err == nil && string(name) != "systemd\n" {
		return false
	}
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}
