package e2e

import (
	"bytes"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/testenv"
)

// cachedMB returns how much of a file is in memory.
func cachedMB(t *testing.T, path string) int {
	file := value(os.Open(path))(t)
	defer file.Close()
	size := int(value(file.Stat())(t).Size())
	mapped := value(unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED))(t)
	defer func() { must(t, unix.Munmap(mapped)) }()
	pages := make([]byte, size/os.Getpagesize())
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapped[0])), uintptr(size), uintptr(unsafe.Pointer(&pages[0]))); errno != 0 {
		t.Fatal(errno)
	}
	return bytes.Count(pages, []byte{1}) * os.Getpagesize() >> 20
}

func TestAPausedSandboxGivesBackItsCachedFiles(t *testing.T) {
	t.Parallel()
	onlyOn(t, "native")
	s := newServer(t)
	sb := s.create()
	var disk unix.Statfs_t
	must(t, unix.Statfs(s.Data, &disk))
	if disk.Type == unix.TMPFS_MAGIC || value(s.Sandbox(t.Context(), sb))(t).Resources.MemoryMB == 0 {
		t.Skip("this needs a disk, and a cgroup that counts the sandbox's memory")
	}
	s.expect(sb, "head -c 32M /dev/urandom > file; sync file; cksum < file > sum; sleep 600 >/dev/null 2>&1 & echo $! > pid", "")
	path := s.inWorkspace(sb, "file")
	if mb := cachedMB(t, path); mb < 16 {
		t.Fatalf("only %d MiB are in memory to begin with", mb)
	}
	value(s.Pause(t.Context(), sb))(t)
	testenv.Eventually(t, "the file has left memory", func() bool { return cachedMB(t, path) < 4 })
	s.expect(sb, "cksum < file | cmp - sum && kill $(cat pid)", "")
}
