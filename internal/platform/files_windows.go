package platform

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	diskFull   = []error{windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, windows.ERROR_DISK_QUOTA_EXCEEDED, syscall.ENOSPC}
	brokenPipe = []error{windows.ERROR_BROKEN_PIPE, windows.ERROR_NO_DATA}
	portTaken  = []error{windows.WSAEADDRINUSE, windows.WSAEACCES}
)

// lockOffset lies beyond any content, since a lock on Windows keeps others from reading what it covers.
const lockOffset = 1 << 62

// TryLock takes the lock of a file, unless another opening of it has that. Closing the file frees it.
func TryLock(f *os.File) (bool, error) {
	return lockByte(f, lockOffset, windows.LOCKFILE_EXCLUSIVE_LOCK)
}

func lockByte(f *os.File, offset int64, flags uint32) (bool, error) {
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags|windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, at(offset))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("LockFileEx", err)
}

func unlockByte(f *os.File, offset int64) {
	_ = windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, at(offset)) // it fails only if there was no lock
}

func at(offset int64) *windows.Overlapped {
	return &windows.Overlapped{Offset: uint32(offset), OffsetHigh: uint32(offset >> 32)}
}

// DiskSpace measures the file system that holds a folder.
func DiskSpace(dir string) (Space, error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return Space{}, err
	}
	var free, total uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, &total, nil)
	return Space{Total: int64(total), Free: int64(free)}, os.NewSyscallError("GetDiskFreeSpaceEx", err)
}

// SyncFolder does nothing: Windows can't sync a folder, and NTFS keeps a journal of names.
func SyncFolder(string) error { return nil }

// Sync is SyncFolder for what may also be a file.
func Sync(path string) error {
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// MakePrivateFolder makes a folder, if it is missing, that only this user and the system may enter.
// What is made in it inherits that, which stands in for the modes that Windows ignores.
func MakePrivateFolder(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	name, err := windows.UTF16PtrFromString(dir)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
		return err
	}
	me, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	rights, err := windows.SecurityDescriptorFromString("D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;" + me.User.Sid.String() + ")")
	if err != nil {
		return err
	}
	attributes := windows.SecurityAttributes{SecurityDescriptor: rights}
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	if err := windows.CreateDirectory(name, &attributes); err != nil && !errors.Is(err, fs.ErrExist) {
		return &fs.PathError{Op: "mkdir", Path: dir, Err: err}
	}
	return os.MkdirAll(dir, 0o700) // which refuses a file of that name
}

// Perm returns the permissions that a copy of a file should have in a sandbox. Windows doesn't say
// which files are programs, so all may be run, as in a folder that Docker copies.
func Perm(info fs.FileInfo) fs.FileMode { return info.Mode().Perm()&0o755 | 0o111 }

// Owner returns nil, since Windows has no such users.
func Owner(fs.FileInfo) *User { return nil }
