package outfit

import (
	"fmt"
	"strings"
)

// SudoersFile is read after an image's own rules, and the last rule that matches wins.
const SudoersFile = "etc/sudoers.d/zz-sandlot"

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
