//go:build unix

package tarball_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tarball"
	"github.com/sandlot/sandlot/internal/testenv"
)

var overwrite = tarball.Options{Overwrite: true}

func TestAFolderSurvivesTheRoundTrip(t *testing.T) {
	from := folder(t, `
		mkdir -p empty a/b locked/inner
		echo hello > a/b/file; : > zero; echo x > locked/inner/x
		echo odd > "$(printf 'new\nline \377 é')"; echo long > "$(printf '%0250d' 0)"
		echo '#!/bin/sh' > run; chmod 750 run; echo key > key; chmod 400 key
		ln -s a/b/file relative; ln -s /etc/passwd absolute; ln -s nowhere dangling
		ln a/b/file twin
		touch -t 200102030405 a/b/file a; chmod 555 locked/inner locked`)
	archive, to := pack(t, from, "."), folder(t, "")

	for _, opts := range []tarball.Options{{}, overwrite} {
		must(t, tarball.Unpack(bytes.NewReader(archive), to, opts))
		if got, want := describe(t, to), describe(t, from); !maps.Equal(got, want) {
			t.Errorf("with %+v:\n got %q\nwant %q", opts, got, want)
		}
		if !os.SameFile(lstat(t, to, "twin"), lstat(t, to, "a/b/file")) {
			t.Errorf("with %+v, a hard link became a copy", opts)
		}
	}
}

func TestANamedEntryPacksUnderItsBaseName(t *testing.T) {
	from := folder(t, "mkdir -p a/b; echo x > a/b/c; echo y > a/other")
	for name, want := range map[string][]string{"a/b/c": {"c"}, "a/b": {"b", "b/c"}} {
		to := folder(t, "")
		must(t, tarball.Unpack(bytes.NewReader(pack(t, from, name)), to, tarball.Options{}))
		wantNames(t, to, want...)
	}
}

func TestFIFOsAreLeftOutOfAFolderAndRefusedAlone(t *testing.T) {
	from, to := folder(t, "mkfifo pipe; : > file"), folder(t, "")
	must(t, tarball.Unpack(bytes.NewReader(pack(t, from, ".")), to, tarball.Options{}))
	wantNames(t, to, "file")
	wantCode(t, tarball.Pack(new(bytes.Buffer), from, "pipe"), api.CodeInvalid)
}

func TestAFIFOInPlaceOfAParentIsAnError(t *testing.T) {
	err := tarball.Unpack(archiveOf(t, tar.Header{Name: "pipe/file"}), folder(t, "mkfifo pipe"), overwrite)
	if !errors.Is(err, syscall.ENOTDIR) {
		t.Errorf("got %v, want ENOTDIR", err)
	}
}

func TestSetuidAndDevicesAreNotUnpacked(t *testing.T) {
	to := folder(t, "")
	must(t, tarball.Unpack(archiveOf(t,
		tar.Header{Name: "su", Mode: 0o6755},
		tar.Header{Name: "disk", Typeflag: tar.TypeBlock},
	), to, tarball.Options{}))
	wantNames(t, to, "su")
	if mode := lstat(t, to, "su").Mode(); mode != 0o755 {
		t.Errorf("mode = %v, want 0755", mode)
	}
}

func TestNothingOutsideTheRootChanges(t *testing.T) {
	outer := folder(t, "mkdir root outside; echo kept > outside/file")
	outside := filepath.Join(outer.Name(), "outside")
	link := func(target string) tar.Header {
		return tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: target}
	}
	for name, entries := range map[string][]tar.Header{
		"dots":                     {{Name: "a/../../outside/file"}},
		"an absolute name":         {{Name: outside + "/file"}},
		"a relative link":          {link("../outside"), {Name: "link/file"}},
		"an absolute link":         {link(outside), {Name: "link/new/file"}},
		"a hard link":              {{Name: "hard", Typeflag: tar.TypeLink, Linkname: "../outside/file"}},
		"a hard link through link": {link(outside), {Name: "hard", Typeflag: tar.TypeLink, Linkname: "link/file"}},
	} {
		t.Run(name, func(t *testing.T) {
			before := describe(t, open(t, outside))
			err := tarball.Unpack(archiveOf(t, entries...), open(t, filepath.Join(outer.Name(), "root")), overwrite)
			wantCode(t, err, api.CodeInvalid)
			if after := describe(t, open(t, outside)); !maps.Equal(before, after) {
				t.Errorf("outside went from %q to %q", before, after)
			}
		})
	}
}

func TestAnEntryReplacesOnlyWhatItMay(t *testing.T) {
	to := folder(t, "echo old > file; mkdir dir; ln -s file link")
	wantCode(t, tarball.Unpack(archiveOf(t, tar.Header{Name: "file"}), to, tarball.Options{}), api.CodeExists)
	wantCode(t, tarball.Unpack(archiveOf(t, tar.Header{Name: "dir"}), to, overwrite), api.CodeExists)

	must(t, tarball.Unpack(archiveOf(t, tar.Header{Name: "link"}), to, overwrite))
	if !lstat(t, to, "link").Mode().IsRegular() || lstat(t, to, "file").Size() != 4 {
		t.Errorf("want the link replaced and its target untouched, got %q", describe(t, to))
	}
}

func TestACutArchiveIsAnErrorAndLeavesNoPartOfAFile(t *testing.T) {
	archive := pack(t, folder(t, "head -c 2000 /dev/zero > file"), ".")
	for size := 0; size < len(archive); size += 256 {
		to := folder(t, "")
		wantCode(t, tarball.Unpack(bytes.NewReader(archive[:size]), to, tarball.Options{}), api.CodeInvalid)
		for name := range describe(t, to) {
			if name != "file" || lstat(t, to, name).Size() != 2000 {
				t.Errorf("%d bytes of the archive left %q", size, describe(t, to))
			}
		}
	}
}

func TestWhatIsNotAnArchiveIsInvalid(t *testing.T) {
	wantCode(t, tarball.Unpack(strings.NewReader(strings.Repeat("junk", 500)), folder(t, ""), overwrite), api.CodeInvalid)
}

func TestDepthIsLimitedBothWays(t *testing.T) {
	deep := strings.Repeat("d/", api.MaxFolderDepth+1) + "last"
	wantCode(t, tarball.Pack(new(bytes.Buffer), folder(t, "mkdir -p "+deep), "."), api.CodeTooLarge)
	wantCode(t, tarball.Unpack(archiveOf(t, tar.Header{Name: deep}), folder(t, ""), overwrite), api.CodeTooLarge)
}

// folder returns a temporary folder that script has filled.
func folder(t *testing.T, script string) *os.Root {
	t.Helper()
	dir := t.TempDir()
	t.Cleanup(func() { must(t, exec.Command("chmod", "-R", "u+rwx", dir).Run()) })
	sh := exec.Command("sh", "-ec", script)
	sh.Dir = dir
	if out, err := sh.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return open(t, dir)
}

func open(t *testing.T, dir string) *os.Root {
	t.Helper()
	root, err := os.OpenRoot(dir)
	must(t, err)
	t.Cleanup(func() { root.Close() })
	return root
}

func pack(t *testing.T, root *os.Root, name string) []byte {
	t.Helper()
	var archive bytes.Buffer
	must(t, tarball.Pack(&archive, root, name))
	return archive.Bytes()
}

func archiveOf(t *testing.T, entries ...tar.Header) *bytes.Buffer {
	t.Helper()
	archive := new(bytes.Buffer)
	w := tar.NewWriter(archive)
	for _, h := range entries {
		must(t, w.WriteHeader(&h))
	}
	must(t, w.Close())
	return archive
}

// describe maps each name below root to all that an archive keeps of it.
func describe(t *testing.T, root *os.Root) map[string]string {
	t.Helper()
	entries := map[string]string{}
	must(t, filepath.Walk(root.Name(), func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == root.Name() {
			return err
		}
		name := path[len(root.Name())+1:]
		if target, err := os.Readlink(path); err == nil {
			entries[name] = "-> " + target
			return nil
		}
		content, _ := os.ReadFile(path) // a folder has none
		entries[name] = fmt.Sprint(info.Mode(), info.ModTime().UnixNano(), string(content))
		return nil
	}))
	return entries
}

func lstat(t *testing.T, root *os.Root, name string) fs.FileInfo {
	t.Helper()
	info, err := root.Lstat(name)
	must(t, err)
	return info
}

func wantNames(t *testing.T, root *os.Root, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(describe(t, root))); !slices.Equal(got, want) {
		t.Errorf("names = %q, want %q", got, want)
	}
}

func wantCode(t *testing.T, err error, want api.Code) {
	t.Helper()
	if got := api.CodeOf(err); got != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

var must = testenv.Must
