package host

import (
	"errors"
	"fmt"
	"net"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/config"
)

const (
	maxFolderBytes = 256
	maxCredentials = 16
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w{0,127}$`)

// checkDescription refuses what the server can't use. name is empty if any id will do.
func checkDescription(d module.Description, name string) error {
	_, _, badAddress := net.SplitHostPort(d.Listen)
	switch {
	case d.Protocol != module.Protocol:
		return fmt.Errorf("it speaks version %d of the protocol, and this server speaks %d; update the older of them", d.Protocol, module.Protocol)
	case !config.ValidModuleName(d.ID):
		return fmt.Errorf("its id, %.40q, must be up to 32 lower-case letters, digits and dashes, and start with a letter", d.ID)
	case name != "" && d.ID != name:
		return fmt.Errorf("it declares the id %s; use that name for it", d.ID)
	case d.Folder != path.Clean(d.Folder) || d.Folder == "/" || d.Folder[0] == '.' || len(d.Folder) > maxFolderBytes || strings.ContainsFunc(d.Folder, unicode.IsControl):
		return fmt.Errorf("its folder, %.100q, must be a clean path of up to %d bytes, such as /home/user/repo", d.Folder, maxFolderBytes)
	case d.Listen != "" && badAddress != nil:
		return fmt.Errorf("its listen, %.100q, must be HOST:PORT", d.Listen)
	case d.LifetimeMS != 0 && (d.LifetimeMS < config.MinModuleLifetimeMS || d.LifetimeMS > api.MaxDurationMS):
		return fmt.Errorf("its lifetime_ms must be from %d to %d, or 0 for no limit", config.MinModuleLifetimeMS, api.MaxDurationMS)
	case len(d.Credentials) > maxCredentials || slices.ContainsFunc(d.Credentials, func(name string) bool { return !variableName.MatchString(name) }):
		return fmt.Errorf("its credentials must be up to %d names of variables", maxCredentials)
	case d.Capabilities.CloseNetwork.OK && !d.Capabilities.Isolation.OK:
		return errors.New("it declares close_network, which means nothing without isolation")
	}
	return nil
}
