package resident

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandlot/sandlot/internal/guest"
	"github.com/sandlot/sandlot/internal/guest/outfit"
	"github.com/sandlot/sandlot/internal/places"
	"github.com/sandlot/sandlot/internal/wire"
)

// offerSandlot gives commands a sandlot of their own. It runs the guest's program, even once that file is gone.
func offerSandlot(g *guest.Guest, at places.Places) error {
	bin, socket := at.Resolve(wire.BinDir), at.Resolve(wire.CallbackSocket)
	flag := outfit.Quote(wire.InsideFlag + socket)
	script := fmt.Appendf(nil, "#!/bin/sh\nexec /proc/%d/exe %s \"$0\" \"$@\"\n", os.Getpid(), flag)
	if err := os.Mkdir(bin, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(bin, "sandlot"), script, 0o700); err != nil {
		return err
	}
	return g.OfferCallbacks(socket)
}
