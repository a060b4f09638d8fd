package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (d desk) has(name, want string) {
	d.t.Helper()
	if got := d.read(name); got != want {
		d.t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func TestCLICopiesIn(t *testing.T) {
	d := newDesk(t)
	d.ok("create", "--name", "box")
	d.write("src/a b&c", "odd")
	d.write("src/sub/run.sh", "#!/bin/sh\necho ran")
	must(t, os.Chmod(filepath.Join(d.work, "src/sub/run.sh"), 0o755))
	d.ok("cp", "src", "box:app")
	d.ok("cp", "src", "box:app")
	d.ok("cp", "src/sub/.", "box:app")
	d.ok("cp", "src/a b&c", "box:")
	d.ok("cp", "src/sub/run.sh", "box:new/name")
	d.command("cp", "-", "box:piped").from(strings.NewReader("input")).start().exits(0)
	d.prints("./WORKSPACE.md\n./a b&c\n./app/a b&c\n./app/run.sh\n./app/src/a b&c\n./app/src/sub/run.sh\n./app/sub/run.sh\n./new/name\n./piped\n",
		"exec", "box", "sh", "-c", "find . -type f | LC_ALL=C sort")
	d.prints("ran\nran\ninput", "exec", "box", "sh", "-c", "app/run.sh; new/name; cat piped")
	d.refuses("can't replace the file", "cp", "src", "box:piped")
	d.refuses("absent", "cp", "absent", "box:")
}

func TestCLICopiesOut(t *testing.T) {
	d := newDesk(t)
	d.ok("create", "--name", "box")
	d.ok("exec", "box", "sh", "-c", "mkdir -p dist/sub && printf one >dist/sub/f && ln -s sub/f dist/link")
	d.write("old", "to be replaced")
	d.ok("cp", "box:dist", "out")
	d.ok("cp", "box:/workspace/dist/", "out")
	d.ok("cp", "box:dist/sub/.", "out")
	d.ok("cp", "box:dist/link", ".")
	d.ok("cp", "box:dist/sub/f", "old")
	for _, name := range []string{"out/sub/f", "out/link", "out/dist/sub/f", "out/f", "link", "old"} {
		d.has(name, "one")
	}
	d.prints("one", "cp", "box:dist/sub/f", "-")
	d.refuses("absent", "cp", "box:absent", "old")
	d.has("old", "one")
}

func TestCLICopiesNothingThroughALinkThatCameFromASandbox(t *testing.T) {
	d := newDesk(t)
	d.ok("create", "--name", "box")
	d.write("private/f", "mine")
	d.ok("exec", "box", "sh", "-c", "mkdir -p links real/dir; ln -s ../private links/dir; ln -s ../private/f links/f; echo x | tee real/f real/dir/f")
	d.ok("cp", "box:links", "out")
	d.refuses("dir", "cp", "box:real/dir", "out")
	d.ok("cp", "box:real/f", "out")
	d.has("private/f", "mine")
}

func TestCLICopyIsASnapshotAndDirIsLive(t *testing.T) {
	d := newDesk(t)
	d.write("project/f", "old\n")
	d.write("project/.git/config", "safe")
	d.write("project/.git/hooks/pre-commit", "safe")
	d.prints("old\n", "run", "--copy", "project", "sh", "-c", "cat f; echo copy >f")
	d.has("project/f", "old\n")

	if !declares(t, canMountHost) {
		d.refuses(tested.name, "run", "--dir", "project", "true")
		return
	}
	d.prints("old\n", "run", "--dir", "project", "sh", "-c", "cat f; echo live >f; echo x | tee .git/config .git/hooks/pre-commit >/dev/null; true")
	d.has("project/f", "live\n")
	d.has("project/.git/config", "safe")
	d.has("project/.git/hooks/pre-commit", "safe")
}

func TestCLICopiesAProjectAsItIsButNeverTheDataFolder(t *testing.T) {
	d := newDesk(t)
	d.write("project/tmp", "a file where a new volume has a folder")
	d.prints("tmp\n", "run", "--copy", "project", "--", "ls", "-A")
	d.refuses("data folder", "run", "--copy", d.data.Path(".."), "--", "true")
}
