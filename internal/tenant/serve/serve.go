package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/sandlot/sandlot/internal/guest"
	"github.com/sandlot/sandlot/internal/guest/confine"
	"github.com/sandlot/sandlot/internal/guest/network"
	"github.com/sandlot/sandlot/internal/guest/ports"
	"github.com/sandlot/sandlot/internal/guest/proc"
	"github.com/sandlot/sandlot/internal/lineage"
	"github.com/sandlot/sandlot/internal/places"
	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/tenant/channel"
)

// portWait is for the kernel to close the listener of a guest that has just been killed.
const portWait = 5 * time.Second

// box is a guest's orders, and what it has made of them.
type box struct {
	tenant.Orders
	at places.Places
	// privileged is a process 1 that is root. Only it has an id apart from its commands'.
	privileged bool
}

func newBox(o tenant.Orders) (*box, error) {
	b := &box{Orders: o, privileged: !o.Hosted && os.Getuid() == 0}
	switch {
	case !o.Hosted && os.Getpid() != 1:
		return nil, errors.New("the guest isn't process 1; the container must have no init, and share no process namespace")
	case o.Hosted && o.Hardened:
		return nil, errors.New("a hosted guest can't harden its machine")
	case !b.privileged && (o.AllowRoot || o.Listen == ""):
		return nil, errors.New("only a process 1 that is root can allow root, or do without an address to listen on")
	}
	return b, b.makeFolders()
}

// family marks the guest and its workload. The run folder tells it from other guests on its machine.
func family(run string) lineage.Mark { return lineage.Family("tenant " + run) }

// serve returns only if the guest can't go on.
func serve(o tenant.Orders) error {
	b, err := newBox(o)
	if err != nil {
		return err
	}
	var g *guest.Guest
	if b.Hosted {
		g, err = b.lodge()
	} else {
		g, err = b.occupy()
	}
	if err == nil {
		err = b.offerBin(g)
	}
	if err != nil {
		return err
	}
	b.offerVolume(g)
	if b.Listen == "" {
		return serveRelays(g)
	}
	return b.serveChannel(g)
}

// lodge sets up a guest that shares its machine, which it leaves as it is.
func (b *box) lodge() (*guest.Guest, error) {
	if err := errors.Join(lock(b.at.Run), confine.HideGuest()); err != nil {
		return nil, err
	}
	workload, err := proc.New(proc.Options{Host: &proc.Host{Family: family(b.at.Run), Places: b.at}})
	if err != nil {
		return nil, err
	}
	workload.EndWithGuest()
	g := guest.NewOnHost(workload, b.environment())
	// The proxy has the use of secrets, and a provider's own agent may forward any port to the world.
	return g, network.OfferProxy(g, "the provider's machine has a network of its own", ports.FromSameUser)
}

func (b *box) serveChannel(g *guest.Guest) error {
	serve, err := channel.ForGuest(b.Key)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", b.Listen)
	for began := time.Now(); errors.Is(err, syscall.EADDRINUSE) && time.Since(began) < portWait; {
		time.Sleep(stopRetry)
		listener, err = net.Listen("tcp", b.Listen)
	}
	if err != nil {
		return fmt.Errorf("listening for the server: %w", err)
	}
	_ = json.NewEncoder(os.Stdout).Encode(tenant.Started{PID: os.Getpid(), Port: listener.Addr().(*net.TCPAddr).Port})
	return serve(listener, g.ServeConn)
}
