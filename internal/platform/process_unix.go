//go:build unix

package platform

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// Supervise has the end of a command's context send a signal to the command and all its children.
// The command runs as user, unless that is nil.
func Supervise(cmd *exec.Cmd, signal syscall.Signal, user *User) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if user != nil {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(user.UID), Gid: uint32(user.GID)}
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, signal) }
}

// Detach has a command outlive this process and hold on to nothing of it: not its terminal, its
// working folder or the descriptors that it was started with. A server that held the end of a pipe
// would hang whoever waits for it to close.
func Detach(cmd *exec.Cmd) {
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// Terminate asks a process to exit, and doesn't wait. It is no error if it has done so already.
func Terminate(pid int) error {
	if err := syscall.Kill(pid, syscall.SIGTERM); err != syscall.ESRCH {
		return err
	}
	return nil
}
