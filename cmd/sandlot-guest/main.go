// Sandlot-guest is process 1 of a sandbox and its own sandlot, without the server's code. The
// server uses it in place of itself when it lies in the same folder.
package main

import (
	"fmt"
	"os"

	"github.com/sandlot/sandlot/internal/cli/inner"
	_ "github.com/sandlot/sandlot/internal/native/boot"  // takes over when started as a guest
	_ "github.com/sandlot/sandlot/internal/tenant/serve" // likewise, in a box that something else has made
)

func main() {
	if inner.Invoked(os.Args[1:]) {
		os.Exit(inner.Main(os.Args[1:]))
	}
	fmt.Fprintln(os.Stderr, "sandlot-guest is started by the sandlot of the same build, not by hand")
	os.Exit(125)
}
