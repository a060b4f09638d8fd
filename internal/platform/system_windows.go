package platform

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// Memory returns how many bytes of it the machine has, or 0 if that is unknown.
func Memory() int64 {
	var kilobytes uint64
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetPhysicallyInstalledSystemMemory").Call(uintptr(unsafe.Pointer(&kilobytes)))
	return int64(kilobytes) << 10
}
