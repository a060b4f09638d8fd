package standin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// enterRoot makes a disk the root of this mount namespace, with the machine's programs in it.
func enterRoot(disk, user, id, home string) error {
	if err := errors.Join(
		unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""),
		unix.Mount(disk, disk, "", unix.MS_BIND, ""),
		os.Chdir(disk),
		os.MkdirAll("."+home, 0o755),
		os.MkdirAll("tmp", 0o777),
		os.MkdirAll("var/tmp", 0o777),
	); err != nil {
		return err
	}
	for _, name := range []string{"bin", "etc", "lib", "lib64", "sbin", "usr"} {
		if err := borrow(name); err != nil {
			return fmt.Errorf("borrow /%s: %w", name, err)
		}
	}
	account := fmt.Sprintf("%s:x:%s:%[2]s::%s:/bin/bash\n", user, id, home)
	if err := errors.Join(
		mount("proc", "proc", ""),
		mount("tmpfs", "dev", "mode=755"),
		mount("tmpfs", "dev/shm", ""),
		mount("devpts", "dev/pts", "newinstance,ptmxmode=666"),
		os.WriteFile("dev/passwd", []byte(account), 0o644),
		unix.Mount("dev/passwd", "etc/passwd", "", unix.MS_BIND, ""),
		devices(),
	); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"))
}

// borrow shows one of the machine's top folders, read-only.
func borrow(name string) error {
	if _, err := os.Stat("/" + name); err != nil {
		return nil
	}
	if err := os.MkdirAll(name, 0o755); err != nil {
		return err
	}
	if err := unix.Mount("/"+name, name, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, name, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

func mount(kind, at, options string) error {
	if err := errors.Join(os.MkdirAll(at, 0o755), unix.Mount(kind, at, kind, unix.MS_NOSUID, options)); err != nil {
		return fmt.Errorf("mount /%s: %w", at, err)
	}
	return nil
}

func devices() (err error) {
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		at := filepath.Join("dev", name)
		err = errors.Join(err, os.WriteFile(at, nil, 0o666), unix.Mount("/"+at, at, "", unix.MS_BIND, ""))
	}
	for name, target := range map[string]string{"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"} {
		err = errors.Join(err, os.Symlink(target, filepath.Join("dev", name)))
	}
	return err
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo)
}
