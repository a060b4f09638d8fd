//go:build !linux

package server

import (
	"context"
	"fmt"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/config"
)

// The native and process drivers run the guest on this machine, and the guest needs Linux.
var (
	openNativeDriver, examineNativeDriver   = refuseLocalDriver, examineLocalDriver
	openProcessDriver, examineProcessDriver = refuseLocalDriver, examineLocalDriver
)

func refuseLocalDriver(_ context.Context, env driverEnv) (driver.Driver, error) {
	return nil, fmt.Errorf(`the %s driver needs Linux; set driver = "docker"`, env.config.Driver)
}

func examineLocalDriver(_ context.Context, c config.Config, _ string) []api.Check {
	return []api.Check{{Name: "driver", Required: true, Detail: "the " + c.Driver + " driver needs Linux", Fix: `Set driver = "docker".`}}
}

func checkNoOthersInstances(string, string) error { return nil }

func (*services) warnOfProcessDriver() {}
