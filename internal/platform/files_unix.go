//go:build unix

package platform

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

var (
	diskFull   = []error{unix.ENOSPC, unix.EDQUOT}
	brokenPipe = []error{unix.EPIPE}
	portTaken  = []error{unix.EADDRINUSE, unix.EACCES}
)

// TryLock takes the lock of a file, unless another opening of it has that. Closing the file frees it.
func TryLock(f *os.File) (bool, error) {
	err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("flock", err)
}

// DiskSpace measures the file system that holds a folder.
func DiskSpace(dir string) (Space, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	block := int64(disk.Bsize) //nolint:unconvert // 32 bits on some machines
	return Space{Total: int64(disk.Blocks) * block, Free: int64(disk.Bavail) * block}, os.NewSyscallError("statfs", err)
}

// SyncFolder makes the names in a folder survive a loss of power.
func SyncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Sync is SyncFolder for what may also be a file.
func Sync(path string) error { return SyncFolder(path) }

// MakePrivateFolder makes a folder, if it is missing, that only this user may enter.
func MakePrivateFolder(dir string) error { return os.MkdirAll(dir, 0o700) }

// Perm returns the permissions that a copy of a file should have in a sandbox.
func Perm(info fs.FileInfo) fs.FileMode { return info.Mode().Perm() }

// Owner returns whose a file is, or nil on a system without such users.
func Owner(info fs.FileInfo) *User {
	stat := info.Sys().(*syscall.Stat_t)
	return &User{UID: int(stat.Uid), GID: int(stat.Gid)}
}
