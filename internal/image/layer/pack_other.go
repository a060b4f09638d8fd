//go:build !linux

package layer

import (
	"context"
	"errors"
	"io"
)

// pack has nothing to do here, where no layer can be unpacked.
func pack(context.Context, string, io.Writer) error { return errors.ErrUnsupported }
