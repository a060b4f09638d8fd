// Package serve is the guest in a box that something else has made. Any program that imports it
// answers the command line that package tenant describes.
package serve

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/sandlot/sandlot/internal/tenant"
)

// The guest takes over here and not in main: most of the server's packages are then never
// initialised, and the main thread stays locked, so it can't become the one that forks.
func init() {
	if len(os.Args) < 3 || os.Args[1] != tenant.Flag {
		return
	}
	runtime.GOMAXPROCS(2)
	if err := do(tenant.Verb(os.Args[2]), os.Args[3:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", tenant.ProgramName, err)
		if errors.Is(err, errShutOut) {
			os.Exit(tenant.ExitShutOut)
		}
		os.Exit(1)
	}
	os.Exit(0)
}

func do(verb tenant.Verb, args []string) error {
	switch n := len(args); {
	case verb == tenant.Serve && n <= 1:
		return withOrders(args, serve)
	case verb == tenant.Start && n <= 1:
		return withOrders(args, start)
	case verb == tenant.Stop && n == 1:
		return stop(args[0])
	case verb == tenant.Relay && n == 0:
		return relay()
	case verb == tenant.Install && n >= 1:
		return install(args[0], args[1:])
	case verb == tenant.Furnish && n == 2:
		return furnish(args[0], args[1])
	case verb == tenant.Knock && n == 1:
		return knock(args[0])
	default:
		return fmt.Errorf("%s takes serve [FILE], start [FILE], stop RUN, relay, knock HOST:PORT, install DIR [FOLDER...] or furnish DIR VOLUME", tenant.Flag)
	}
}

// withOrders leaves no copy of the orders for a command to find.
func withOrders(file []string, obey func(tenant.Orders) error) (err error) {
	text := []byte(os.Getenv(tenant.OrdersVar))
	switch {
	case len(file) == 0 && len(text) == 0:
		err = fmt.Errorf("%s is empty, and no file is named", tenant.OrdersVar)
	case len(file) == 0:
	case file[0] == "-":
		text, err = io.ReadAll(os.Stdin)
	default:
		if text, err = os.ReadFile(file[0]); err == nil {
			err = os.Remove(file[0])
		}
	}
	if err := cmp.Or(err, os.Unsetenv(tenant.OrdersVar)); err != nil {
		return fmt.Errorf("reading the orders: %w", err)
	}
	orders, err := tenant.DecodeOrders(string(text))
	if err != nil {
		return err
	}
	if orders.Instance == "" {
		return errors.New("the orders name no instance")
	}
	return obey(orders)
}
