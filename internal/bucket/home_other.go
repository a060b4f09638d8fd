//go:build !linux

package bucket

import (
	"context"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
)

var errNeedsLinux = api.Errorf(api.CodeUnsupported, "only a server on Linux can mount a bucket")

// Serve refuses.
func (Home) Serve(Order, driver.FUSE) error { return errNeedsLinux }

// Resend refuses.
func (Home) Resend(Order) error { return errNeedsLinux }

// Keeper returns nil, since none can start.
func (Home) Keeper() (*Keeper, error) { return nil, nil }

// Halt has no keeper to end.
func (Home) Halt(context.Context) error { return nil }

// Keeper has no values on this system.
type Keeper struct{}

func (*Keeper) Finish()                    {}
func (*Keeper) Wait(context.Context) error { return nil }
func (*Keeper) Close()                     {}

func sizeOnDisk(string) int64 { return 0 }
