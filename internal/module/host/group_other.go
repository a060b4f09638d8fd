//go:build !unix

package host

import "os/exec"

func ownGroup(*exec.Cmd) {}
