//go:build !linux

package docker

import (
	"context"
	"io"

	"github.com/sandlot/sandlot/driver"
)

var canLoadRoots = driver.Support{Why: "only a server on Linux keeps images itself; pull, load or build it with docker, and name it"}

func packLayer(context.Context, string, io.Writer) error { return canLoadRoots.Require("an image") }
