package platform

import (
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// NotifyResize signals whenever the size of the terminal may have changed, until stop is called.
// Windows tells only a program that reads the console's events in place of its text.
func NotifyResize() (changed <-chan time.Time, stop func()) {
	ticker := time.NewTicker(250 * time.Millisecond)
	return ticker.C, ticker.Stop
}

// IsBackground returns false, since Windows has no job control.
func IsBackground(*os.File) bool { return false }

// ObeyEscapes has a console act on escape sequences, until restore is called.
func ObeyEscapes(console *os.File) (restore func()) {
	handle := windows.Handle(console.Fd())
	var mode uint32
	if windows.GetConsoleMode(handle, &mode) != nil {
		return func() {}
	}
	_ = windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING|windows.DISABLE_NEWLINE_AUTO_RETURN)
	return func() { _ = windows.SetConsoleMode(handle, mode) }
}
