// Package trust has a sandbox's programs trust the server's certificate authority.
package trust

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/sandlot/sandlot/internal/cabundle"
	"github.com/sandlot/sandlot/internal/guest/proc"
	"github.com/sandlot/sandlot/internal/places"
	"github.com/sandlot/sandlot/internal/wire"
)

// HandlersAt returns the package's operations.
func HandlersAt(at places.Places) map[wire.Op]wire.Handler {
	return map[wire.Op]wire.Handler{
		wire.OpTrust: wire.Unary(func(_ context.Context, t wire.Trust) (wire.Trusted, error) { return install(at, t) }),
	}
}

// install leaves the image as it is. Most programs take only one file, so the bundle repeats its roots.
func install(at places.Places, t wire.Trust) (wire.Trusted, error) {
	var roots string
	_ = proc.AsUser(func() error { // or a link could have it publish what only root may read
		roots = cmp.Or(cabundle.System(), t.Roots)
		return nil
	})
	err := errors.Join(replace(at.Resolve(wire.TrustExtraFile), t.Extra), replace(at.Resolve(wire.TrustBundleFile), t.Extra+roots))
	return wire.Trusted{HasRoots: roots != ""}, err
}

// replace never lets a running program see half a file.
func replace(path, text string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".ca-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
