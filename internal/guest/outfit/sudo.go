package outfit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guest/tunnel"
	"github.com/sandlot/sandlot/internal/wire"
)

// SudoersFile is read after an image's own rules, and the last rule that matches wins.
const SudoersFile = "etc/sudoers.d/zz-sandlot"

// Sudoers keeps the variables without which root would reach no network. It leaves PAM's account
// check out, because an image's own account for the user may have no line in its /etc/shadow. It
// logs nothing, since in a container each attempt on the host's audit log would print a complaint.
func Sudoers() string {
	kept := slices.Concat(slices.Sorted(maps.Keys(wire.TrustEnv())), slices.Sorted(maps.Keys(tunnel.ProxyEnv(""))))
	return fmt.Sprintf("Defaults !pam_acct_mgmt, !log_allowed, !requiretty\nDefaults env_keep += %q\n%s, #%d ALL=(ALL:ALL) NOPASSWD: ALL\n",
		strings.Join(kept, " "), api.UserName, api.UserID)
}

// SudoStandIn returns the script that goes before an image's sudo where that can't work. The real one
// would blame a container's flags. Root needs no sudo, and gets its command run, by the real one if
// that can serve root.
func SudoStandIn(cause string, servesRoot bool) string {
	asRoot := `exec env "$@"`
	if servesRoot {
		asRoot = `[ -x /usr/bin/sudo ] && exec /usr/bin/sudo "$@"; ` + asRoot
	}
	return fmt.Sprintf("#!/bin/sh\nif [ \"$(id -u)\" = 0 ]; then %s; fi\necho %s >&2\nexit 1\n", asRoot, Quote("sudo: "+cause))
}

// Quote returns text as one word of a shell's.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
