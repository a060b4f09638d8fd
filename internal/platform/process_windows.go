package platform

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

// Supervise has the end of a command's context kill the command and all its children. Windows has
// neither the signal nor the user.
func Supervise(cmd *exec.Cmd, _ syscall.Signal, _ *User) {
	cmd.SysProcAttr = unseen()
	cmd.Cancel = func() error {
		tree := exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid))
		if tree.SysProcAttr = unseen(); tree.Run() == nil {
			return nil
		}
		return cmd.Process.Kill()
	}
}

// Detach has a command outlive this process and hold on to neither its console nor its working folder.
func Detach(cmd *exec.Cmd) { cmd.Dir, cmd.SysProcAttr = `\`, unseen() }

// unseen gives a process a console of its own that has no window, and that its children inherit.
func unseen() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// Terminate kills a process, since Windows can't ask one on another console to exit. It is no error
// if it has ended already.
func Terminate(pid int) error {
	process, err := windows.OpenProcess(windows.PROCESS_TERMINATE, false, uint32(pid))
	if errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
		return nil
	}
	if err != nil {
		return os.NewSyscallError("OpenProcess", err)
	}
	defer windows.Close(process)
	if err := windows.TerminateProcess(process, 0); !errors.Is(err, windows.ERROR_ACCESS_DENIED) { // it is on its way out
		return os.NewSyscallError("TerminateProcess", err)
	}
	return nil
}
