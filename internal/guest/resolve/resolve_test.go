//go:build linux

package resolve

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestWalkingByHandAgreesWithTheKernel(t *testing.T) {
	dir := t.TempDir()
	err := errors.Join(os.MkdirAll(dir+"/a/b", 0o755), os.WriteFile(dir+"/a/file", nil, 0o644))
	for name, target := range map[string]string{
		"relative": "a/b", "absolute": dir + "/a", "toFile": "a/file", "loop": "loop", "dangling": "nowhere", "a/up": "..", "magic": "/proc/self/cwd",
	} {
		err = errors.Join(err, os.Symlink(target, filepath.Join(dir, name)))
	}
	start, openErr := unix.Open(dir, unix.O_PATH, 0)
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	defer unix.Close(start)
	outcome := func(fd int, err error) string {
		if err != nil {
			return err.Error()
		}
		defer unix.Close(fd)
		target, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
		return target
	}
	for _, path := range []string{
		"", ".", "/", "//", "a//b/", "a/file", "a/file/", "a/file/x", "missing/x", dir + "/a/../a/b", "relative", "relative/", "relative/..",
		"absolute/file", "toFile", "toFile/", "loop", "dangling", "a/up/a/up/toFile", "magic", "magic/", "/proc/self/fd/0", "/proc/mounts", "/proc/self/root/etc",
	} {
		for _, flags := range []uint64{unix.O_RDONLY, unix.O_PATH, unix.O_PATH | unix.O_NOFOLLOW, unix.O_PATH | unix.O_DIRECTORY} {
			for _, rule := range []uint64{0, unix.RESOLVE_NO_SYMLINKS} {
				how := unix.OpenHow{Flags: flags, Resolve: rule | unix.RESOLVE_NO_MAGICLINKS}
				if got, want := outcome(byHand(start, path, how)), outcome(unix.Openat2(start, path, &how)); got != want {
					t.Errorf("%q with %+v gave %q, and the kernel %q", path, how, got, want)
				}
			}
		}
	}
	if _, err := byHand(unix.AT_FDCWD, "/proc/self", unix.OpenHow{Flags: unix.O_PATH, Resolve: unix.RESOLVE_NO_XDEV}); !errors.Is(err, unix.EXDEV) {
		t.Errorf("crossing a mount gave %v", err)
	}
}
