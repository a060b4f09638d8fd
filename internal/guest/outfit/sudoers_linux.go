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

// Sudoers keeps the variables without which root would reach no network. It leaves PAM's account
// check out, because an image's own account for the user may have no line in its /etc/shadow. It
// logs nothing, since in a container each attempt on the host's audit log would print a complaint.
func Sudoers() string {
	kept := slices.Concat(slices.Sorted(maps.Keys(wire.TrustEnv())), slices.Sorted(maps.Keys(tunnel.ProxyEnv(""))))
	return fmt.Sprintf("Defaults !pam_acct_mgmt, !log_allowed, !requiretty\nDefaults env_keep += %q\n%s, #%d ALL=(ALL:ALL) NOPASSWD: ALL\n",
		strings.Join(kept, " "), api.UserName, api.UserID)
}
