package deploy

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/testenv"
)

const firstRun = "id -u; echo kept >note; cat /workspace/note; command -v sandlot >/dev/null && echo inside"

// tryInstalled runs a sandbox with an installed program, and checks that it names its source.
func tryInstalled(s shell, program string) {
	t := s.t
	t.Helper()
	version := s.run(program, "version")
	if !regexp.MustCompile(`^sandlot v\d+\.\d+\.\d+\S* \(go`).MatchString(version) || strings.Contains(version, "v0.0.0") {
		t.Errorf("the version is %q", version)
	}
	source := s.in("..")
	if commit, err := source.try("git", "rev-parse", "--short=12", "HEAD"); err == nil {
		tag, _ := source.try("git", "describe", "--exact-match", "--tags")
		if !strings.Contains(version, commit) && (tag == "" || !strings.Contains(version, tag)) {
			t.Errorf("the version %q names neither the commit %s nor its tag", version, commit)
		}
	}

	data, err := datadir.Open(filepath.Join(t.TempDir(), "data"))
	if err == nil {
		err = os.WriteFile(data.Path("sandlot.toml"), []byte("[volumes]\nkind = \"folders\"\n"), 0o600) // which start sooner
	}
	if err != nil {
		t.Fatal(err)
	}
	s = s.with("SANDLOT_DATA=" + data.Path())
	if _, err := s.try(program, "doctor"); err != nil {
		testenv.Missing(t, "this machine can't run sandboxes: %v", err)
	}
	t.Cleanup(func() {
		if server, held := data.Holder(); held {
			_ = server.Terminate()
		}
		testenv.Eventually(t, "the server has left", func() bool { _, held := data.Holder(); return !held })
	})
	if got := s.run(program, "run", "--", "sh", "-c", firstRun); got != "1000\nkept\ninside" {
		t.Errorf("the first run printed %q", got)
	}
}

// expectPrograms checks that a folder has all of cmd/ and the guest for other machines, linked statically.
func expectPrograms(t *testing.T, dir string) {
	t.Helper()
	sources, _ := filepath.Glob("../cmd/*")
	for _, source := range append(sources, "sandlot-guest-linux-"+runtime.GOARCH) {
		program, err := elf.Open(filepath.Join(dir, filepath.Base(source)))
		if err != nil {
			t.Fatal(err)
		}
		if program.Section(".interp") != nil {
			t.Errorf("%s isn't static", filepath.Base(source))
		}
		program.Close()
	}
}

func TestTheChecksumsCoverEveryPackage(t *testing.T) {
	need(t, "dpkg-deb")
	checked := newShell(t).in(scratch).run("sha256sum", "--check", released(t, "SHA256SUMS"))
	for _, ending := range []string{".tar.gz", ".deb"} {
		if name := filepath.Base(released(t, ending)); !strings.Contains(checked, name) {
			t.Errorf("%s has no checksum", name)
		}
	}
}

func TestInstallingFromTheArchive(t *testing.T) {
	t.Parallel()
	s, archive := newShell(t), released(t, ".tar.gz")
	s.run("tar", "-xzf", archive)
	dir := filepath.Join(s.dir, strings.TrimSuffix(filepath.Base(archive), ".tar.gz"))
	expectPrograms(t, dir)
	if notices := s.run("cat", filepath.Join(dir, "NOTICES")); !strings.Contains(notices, "==> github.com/spf13/cobra") {
		t.Error("NOTICES lacks the licences of dependencies")
	}
	s.run("ln", "-s", filepath.Join(dir, "sandlot"), "linked")
	tryInstalled(s, filepath.Join(s.dir, "linked"))
}

func TestInstallingFromTheDeb(t *testing.T) {
	t.Parallel()
	need(t, "dpkg", "dpkg-deb")
	s := newShell(t)
	s.run("mkdir", "-p", "var/lib/dpkg")
	dpkg := func(args ...string) {
		s.run("dpkg", append([]string{"--root", s.dir, "--log", os.DevNull, "--force-not-root,script-chrootless,bad-path,unsafe-io"}, args...)...)
	}
	dpkg("--install", released(t, ".deb"))
	t.Cleanup(func() {
		dpkg("--purge", "sandlot")
		if left := s.run("find", ".", "-name", "sandlot*"); left != "" {
			t.Errorf("a purge left %s", left)
		}
	})
	expectPrograms(t, filepath.Join(s.dir, "usr/lib/sandlot"))
	s.run("test", "-f", "usr/lib/systemd/system/sandlot.service")
	tryInstalled(s, filepath.Join(s.dir, "usr/bin/sandlot"))
}

func TestInstallingFromAClone(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	source, err := s.in("..").try("git", "rev-parse", "--show-toplevel")
	if err != nil || testing.Short() {
		t.Skip("it builds a clone of the repository")
	}
	s.run("git", "clone", "--quiet", "--depth=1", "file://"+source, "clone")
	s.in(filepath.Join(s.dir, "clone")).with("GOBIN="+filepath.Join(s.dir, "bin")).run("go", "install", "-buildvcs=auto", "./cmd/sandlot")
	s.run("rm", "-rf", "clone")
	tryInstalled(s, filepath.Join(s.dir, "bin/sandlot"))
}
