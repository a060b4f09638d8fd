package cli

import (
	"fmt"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/process/unisolated"
)

// warnIfUnisolated tells whoever has made a sandbox that it is no barrier.
func (a *app) warnIfUnisolated(sandbox *api.Sandbox) {
	if sandbox.Driver == unisolated.Driver {
		fmt.Fprintln(a.stderr, "sandlot: warning:", unisolated.Warning)
	}
}
