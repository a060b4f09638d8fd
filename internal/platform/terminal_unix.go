//go:build unix

package platform

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// NotifyResize signals whenever the size of the terminal may have changed, until stop is called.
func NotifyResize() (changed <-chan os.Signal, stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGWINCH)
	return signals, func() { signal.Stop(signals) }
}

// IsBackground reports whether using a terminal would suspend this process.
func IsBackground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group != unix.Getpgrp() // job control applies only to the process's own terminal
}

// ObeyEscapes has a terminal act on escape sequences, as every Unix one does, until restore is called.
func ObeyEscapes(*os.File) (restore func()) { return func() {} }
