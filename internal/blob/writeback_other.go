//go:build !linux

package blob

import "os"

func beginWriteback(*os.File) {}
