//go:build unix

package host

import (
	"os/exec"
	"syscall"
)

// ownGroup keeps a terminal's interrupt from the module, which a stopping server still needs, and
// lets a kill reach a program that a wrapper started.
func ownGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
