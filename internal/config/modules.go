package config

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
)

// The values of Module.Network.
const (
	NetworkClosed = "closed"
	NetworkOpen   = "open"
)

// MinModuleLifetimeMS leaves an instance a minute, before the time that its stop is given.
const MinModuleLifetimeMS = 6 * 60 * 1000

var moduleName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,31}$`)

// ValidModuleName reports whether a module can be called that.
func ValidModuleName(name string) bool { return moduleName.MatchString(name) }

// Modules is the sections [modules.NAME].
type Modules map[string]*Module

// Module is how a driver module is run. All of it is optional.
type Module struct {
	Command         []string       `toml:"command"`          // by default sandlot-driver-NAME, beside the server or on the PATH
	CredentialsFile string         `toml:"credentials_file"` // NAME=VALUE lines, read at each call; they win over the environment
	Network         string         `toml:"network"`          // by default closed, if the module can close it
	LifetimeMS      int64          `toml:"lifetime_ms"`      // the longest that the provider runs a machine; by default what the module declares
	Guest           string         `toml:"guest"`            // the guest's program, or a folder of them
	Options         map[string]any `toml:"options"`          // the module's own
}

// Of returns a module's settings, whether or not it has a section.
func (all Modules) Of(name string) Module {
	if m := all[name]; m != nil {
		return *m
	}
	return Module{}
}

func (all Modules) validate() (err error) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		key, m := "modules."+name, all.Of(name)
		err = errors.Join(err,
			require(ValidModuleName(name), "modules.%q: a name has up to 32 lower-case letters, digits and dashes, and starts with a letter", name),
			require(m.Command == nil || len(m.Command) > 0 && m.Command[0] != "", "%s.command: must start with a program", key),
			noNUL(key+".command", strings.Join(m.Command, "")),
			noNUL(key+".credentials_file", m.CredentialsFile),
			noNUL(key+".guest", m.Guest),
			between(key+".lifetime_ms", cmp.Or(m.LifetimeMS, MinModuleLifetimeMS), MinModuleLifetimeMS, api.MaxDurationMS),
		)
		if m.Network != "" {
			err = errors.Join(err, oneOf(key+".network", m.Network, NetworkClosed, NetworkOpen))
		}
	}
	return err
}

func (all Modules) paths() (paths []*string) {
	for _, m := range all {
		if len(m.Command) > 0 && strings.Contains(m.Command[0], "/") {
			paths = append(paths, &m.Command[0])
		}
		paths = append(paths, &m.CredentialsFile, &m.Guest)
	}
	return paths
}
