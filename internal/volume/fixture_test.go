package volume

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/testenv"
)

var isRoot = os.Geteuid() == 0

var must = testenv.Must

func wantCode(t *testing.T, err error, code api.Code) {
	t.Helper()
	if api.CodeOf(err) != code {
		t.Fatalf("got %v, want %s", err, code)
	}
}

// fixture is a store under test.
type fixture struct {
	*Store
	t     *testing.T
	owner Owner
}

// tempDir copes with whatever a volume holds.
func tempDir(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "data")
	must(t, os.Mkdir(dir, 0o700))
	t.Cleanup(func() { must(t, Erase(dir)) })
	return dir
}

// open is for a test that closes the store itself.
func open(t *testing.T, data string, o Options) fixture {
	t.Helper()
	if o.Kind == Btrfs && !isRoot {
		t.Skip("only root has btrfs volumes")
	}
	s, err := Open(data, o)
	if err != nil && o.Kind == Btrfs && !exists(filepath.Join(data, choiceFile)) {
		testenv.Missing(t, "%v", err)
	}
	must(t, err)
	if isRoot {
		return fixture{s, t, api.UserID}
	}
	return fixture{s, t, Server}
}

func newFixture(t *testing.T, data string, o Options) fixture {
	t.Helper()
	f := open(t, data, o)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

// newVolume returns a sandbox's id and its workspace.
func (f fixture) newVolume() (sandbox, workspace string) {
	f.t.Helper()
	sandbox = ident.New()
	dir, err := f.Ensure(sandbox, f.owner)
	must(f.t, err)
	return sandbox, filepath.Join(dir, Workspace)
}

func (f fixture) take(sandbox string) string {
	f.t.Helper()
	id := ident.New()
	must(f.t, f.Checkpoint(f.t.Context(), sandbox, id, nil))
	return id
}

// fork returns the folder of a new volume.
func (f fixture) fork(checkpoint string) string {
	f.t.Helper()
	sandbox := ident.New()
	must(f.t, f.Clone(f.t.Context(), checkpoint, sandbox))
	return f.volume(sandbox)
}

func (f fixture) export(checkpoint string) []byte {
	f.t.Helper()
	var archive bytes.Buffer
	must(f.t, f.Export(f.t.Context(), checkpoint, f.owner, &archive))
	return archive.Bytes()
}

func (f fixture) load(archive []byte) (string, error) {
	id := ident.New()
	return id, f.Import(f.t.Context(), id, f.owner, bytes.NewReader(archive), 32<<20)
}

func (f fixture) changes(from, to string) (lines []string) {
	f.t.Helper()
	for change, err := range f.Changes(f.t.Context(), from, to) {
		must(f.t, err)
		lines = append(lines, change.Kind+" "+change.Path)
	}
	return lines
}

// write makes a file, and the folders above it.
func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func wantText(t *testing.T, dir, name, want string) {
	t.Helper()
	if text, err := os.ReadFile(filepath.Join(dir, name)); string(text) != want || err != nil {
		t.Fatalf("%s holds %.100q, with error %v; want %.100q", name, text, err, want)
	}
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// inventory describes all that is beneath dir, using none of the code under test. It opens up what
// it can't read, so it spoils the tree.
func inventory(t *testing.T, dir string) (lines []string) {
	t.Helper()
	names := map[uint64]string{}
	must(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		var stat unix.Stat_t
		must(t, unix.Lstat(path, &stat))
		name := strings.TrimPrefix(path, dir)
		if names[stat.Ino] == "" {
			names[stat.Ino] = name
		}
		target, _ := os.Readlink(path)
		line := fmt.Sprintf("%q is %q: %o %d:%d %v %q", name, names[stat.Ino], stat.Mode, stat.Uid, stat.Gid, stat.Mtim, target)
		if d.IsDir() || d.Type().IsRegular() {
			if stat.Mode&0o400 == 0 {
				must(t, os.Chmod(path, 0o700))
			}
			line += xattrsOf(t, path)
		}
		if d.Type().IsRegular() {
			f, err := os.Open(path)
			must(t, err)
			defer f.Close()
			sum := sha256.New()
			_, err = io.Copy(sum, f)
			must(t, err)
			line += fmt.Sprintf(" %x, sparse: %v", sum.Sum(nil), stat.Size > 1<<20 && stat.Blocks*512 < stat.Size/2)
		}
		lines = append(lines, line)
		return nil
	}))
	return lines
}

func xattrsOf(t *testing.T, path string) (text string) {
	buf := make([]byte, 4096)
	n, err := unix.Listxattr(path, buf)
	must(t, err)
	for _, name := range slices.Sorted(strings.SplitSeq(string(buf[:n]), "\x00")) {
		if n, err := unix.Getxattr(path, name, buf); err == nil && name != "security.selinux" {
			text += fmt.Sprintf(" %s=%q", name, buf[:n])
		}
	}
	return text
}

func setXattr(t *testing.T, path, name, value string) {
	t.Helper()
	if err := unix.Setxattr(path, name, []byte(value), 0); err != nil {
		testenv.Missing(t, "the temporary folder takes no %s: %v", name, err)
	}
}

// smallDisk returns a folder on a file system of that many MiB, which no namespace shows.
func smallDisk(t *testing.T, size int) string {
	if !isRoot {
		t.Skip("only root can make a small disk")
	}
	config, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		testenv.Missing(t, "making a file system: %v", err)
	}
	defer unix.Close(config)
	must(t, unix.FsconfigSetString(config, "size", fmt.Sprint(size, "m")))
	must(t, unix.FsconfigCreate(config))
	fd, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
	must(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd)
}

// allocate takes up room without the time of writing.
func allocate(path string, bytes int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Fallocate(int(f.Fd()), 0, 0, bytes)
}
