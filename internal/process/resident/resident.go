// Package resident turns an ordinary process into the guest of a sandbox that has no namespaces.
//
// Any program that imports it can serve as that guest.
package resident

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/guest"
	"github.com/sandlot/sandlot/internal/guest/network"
	"github.com/sandlot/sandlot/internal/guest/ports"
	"github.com/sandlot/sandlot/internal/guest/proc"
)

// The guest is started as: Program Arg INSTANCE.
const (
	Program = "sandlot-guest"
	Arg     = "--process"
)

// The guest reads its Orders from stdin, and writes Ready to stdout once it serves. It also has
// these descriptors.
const (
	listenerFD = 3 + iota
	lockFD     // open for as long as the guest lives
)

// Ready is all that a guest writes to stdout.
const Ready = "ready\n"

// Orders is what a guest has to know.
type Orders struct {
	Host proc.Host
	Env  map[string]string
}

// The guest takes over here and not in main, so that most of the server's packages are never initialised.
func init() {
	if len(os.Args) == 3 && os.Args[0] == Program && os.Args[1] == Arg {
		fmt.Fprintln(os.Stderr, run())
		os.Exit(1)
	}
}

// run returns only if the guest can't go on.
func run() error {
	// No command may get the lock, or what the server's parent left open.
	if err := unix.CloseRange(listenerFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		unix.CloseOnExec(lockFD) // before Linux 5.11
	}
	inherited := os.NewFile(listenerFD, "listener")
	listener, err := net.FileListener(inherited)
	if err != nil {
		return err
	}
	inherited.Close()

	var orders Orders
	if err := json.NewDecoder(os.Stdin).Decode(&orders); err != nil {
		return fmt.Errorf("waiting for orders: %w", err)
	}
	workload, err := proc.New(proc.Options{Host: &orders.Host})
	if err != nil {
		return err
	}
	workload.EndWithGuest()
	g := guest.NewOnHost(workload, orders.Env)
	// The proxy is how commands reach repositories and use secrets, so other users of the machine mustn't.
	proxied := network.OfferProxy(g, "the sandbox has no network of its own", ports.FromSameUser)
	if err := errors.Join(proxied, offerSandlot(g, workload.Places())); err != nil {
		return err
	}
	if _, err := os.Stdout.WriteString(Ready); err != nil {
		return err
	}
	return g.Serve(listener)
}
