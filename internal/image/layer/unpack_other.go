//go:build !linux

package layer

import (
	"io"

	"github.com/sandlot/sandlot/api"
)

var errNeedsLinux = api.Errorf(api.CodeUnsupported, "only a server on Linux can unpack an image or a build's files; pull or build the image with docker, and name it")

func unpack(io.Reader, string, *meter, bool) (int64, error) { return 0, errNeedsLinux }

func syncFileSystem(string) error { return errNeedsLinux }

func isOpaque(string) bool { return false }
