package native

import (
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/guest/outfit"
)

// hasSudo reports whether an instance's setuid programs work. The host image's never can: they
// belong to the host's root, who is nobody inside.
func hasSudo(spec driver.Spec) bool {
	return spec.Sudo && spec.AllowRoot && !spec.Hardened && spec.Root != nil
}

// sudoStandIn returns the script that goes before the image's sudo where that can't work.
func (d *Driver) sudoStandIn(spec driver.Spec) string {
	var cause string
	switch {
	case spec.Hardened:
		cause = "this sandbox is hardened, so it has no root"
	case !d.ids.privileged:
		cause = "this sandbox has no root, because its server runs as an ordinary user"
	case !spec.AllowRoot:
		cause = "root is not allowed here; the operator can set allow_root under [sandbox]"
	case spec.Root == nil:
		cause = "it can't work in the host image; use another image, or run the command with the user root"
	default:
		cause = "this sandbox was made without sudo: true; make one with it, or run the command with the user root"
	}
	return outfit.SudoStandIn(cause, spec.Root != nil)
}
