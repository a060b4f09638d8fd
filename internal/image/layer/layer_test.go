package layer

import (
	"archive/tar"
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/testenv"
)

var must = testenv.Must

func newStore(t *testing.T) *Store {
	t.Parallel()
	dir := t.TempDir()
	if err := errors.Join(unix.Setxattr(dir, "user.probe", nil, 0), unix.Mknod(dir+"/probe", unix.S_IFCHR, 0)); err != nil {
		testenv.Missing(t, "the temporary folder can't hold layers: %v", err)
	}
	s, err := Open(dir+"/images", Limits{MaxBytes: 2 << 20})
	must(t, err)
	t.Cleanup(func() { must(t, erase(s.dir)) })
	return s
}

func file(name string) *tar.Header { return &tar.Header{Name: name, Mode: 0o644, Size: 1} }
func dir(name string) *tar.Header  { return &tar.Header{Name: name, Mode: 0o755, Typeflag: tar.TypeDir} }

func symlink(name, target string) *tar.Header {
	return &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
}

func hardLink(name, target string) *tar.Header {
	return &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeLink}
}

func archive(t *testing.T, entries ...*tar.Header) []byte {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for _, h := range entries {
		must(t, w.WriteHeader(h))
		_, err := w.Write(bytes.Repeat([]byte("x"), int(h.Size)))
		must(t, err)
	}
	must(t, w.Close())
	return buf.Bytes()
}

func (s *Store) add(t *testing.T, want oci.Digest, data []byte) (oci.Digest, error) {
	j := s.Begin()
	defer j.End()
	return j.Add(t.Context(), want, bytes.NewReader(data))
}

func (s *Store) stackOf(t *testing.T, layers ...[]*tar.Header) Stack {
	t.Helper()
	var ids []oci.Digest
	for _, entries := range layers {
		id, err := s.add(t, "", archive(t, entries...))
		must(t, err)
		ids = append(ids, id)
	}
	return s.Stack(ids)
}

func expectPresent(t *testing.T, stack Stack, want map[string]bool) {
	t.Helper()
	for name, present := range want {
		if found, _ := stack.Find(name); (found.Info != nil) != present {
			t.Errorf("%s is present: %v", name, !present)
		}
	}
}

func TestEntriesKeepWhatASandboxSees(t *testing.T) {
	s, then := newStore(t), time.Unix(1e9, 0)
	attrs := map[string]string{}
	for _, name := range []string{"user.note", "user.overlay.redirect", "user.overlay.opaque", "trusted.overlay.opaque"} {
		attrs["SCHILY.xattr."+name] = "y"
	}
	root := s.stackOf(t, []*tar.Header{
		{Name: "./sealed/", Typeflag: tar.TypeDir, Mode: 0o555, ModTime: then, PAXRecords: attrs},
		{Name: "/sealed/su", Mode: 0o4755, Size: 3, Uid: 7, Gid: 8, ModTime: then, PAXRecords: attrs},
		hardLink("implied/again", "./sealed/su"),
		{Name: "null", Typeflag: tar.TypeChar, Devmajor: 1, Devminor: 3},
		{Name: "pipe", Typeflag: tar.TypeFifo, Mode: 0o640},
		file("odd \xff\n"), file("replaced/x"), symlink("replaced", "pipe"),
	})[0]
	for name, want := range map[string]fs.FileMode{
		"sealed": fs.ModeDir | 0o555, "sealed/su": fs.ModeSetuid | 0o755, "implied": fs.ModeDir | 0o755,
		"pipe": fs.ModeNamedPipe | 0o640, "odd \xff\n": 0o644, "replaced": fs.ModeSymlink | 0o777,
	} {
		info, err := os.Lstat(filepath.Join(root, name))
		if must(t, err); info.Mode() != want {
			t.Errorf("%q has the mode %v, want %v", name, info.Mode(), want)
		}
		if !strings.HasPrefix(name, "sealed") {
			continue
		}
		names := make([]byte, 1024)
		n, err := unix.Llistxattr(filepath.Join(root, name), names)
		if must(t, err); !info.ModTime().Equal(then) || !bytes.Contains(names[:n], []byte("user.note")) || bytes.Contains(names[:n], []byte("overlay")) {
			t.Errorf("%s has the time %v and the attributes %q", name, info.ModTime(), names[:n])
		}
	}
	var stat syscall.Stat_t
	must(t, syscall.Lstat(root+"/implied/again", &stat))
	owner := os.Geteuid()
	if owner == 0 {
		owner = 7
	}
	if stat.Nlink != 2 || int(stat.Uid) != owner {
		t.Errorf("the hard link has %d names and the owner %d", stat.Nlink, stat.Uid)
	}
	expectPresent(t, Stack{root}, map[string]bool{"null": false})
}

func TestWhiteoutsHideOnlyWhatLiesBelow(t *testing.T) {
	s := newStore(t)
	lower := []*tar.Header{file("gone"), file("kept/a"), file("opaque/a"), file("before/a"), file("after/a"), file("both"), symlink("link", "/kept/../kept")}
	upper := []*tar.Header{
		file(".wh.gone"), file("kept/b"), file("opaque/b"), file("opaque/.wh..wh..opq"),
		file(".wh.before"), file("before/b"), file("after/b"), file(".wh.after"), file("both"), file(".wh.both"),
	}
	stack := s.stackOf(t, lower, upper, upper)
	expectPresent(t, stack, map[string]bool{
		"gone": false, ".wh.gone": false, "kept/a": true, "link/b": true, "../../link/a": true, "both": true,
		"opaque/a": false, "opaque/b": true, "before/a": false, "before/b": true, "after/a": false, "after/b": true,
	})
	var stat unix.Stat_t
	if must(t, unix.Lstat(stack[1]+"/gone", &stat)); len(stack) != 2 || !isWhiteout(&stat) || stat.Rdev != 0 {
		t.Errorf("the stack has %d folders, and the whiteout is %+v", len(stack), stat)
	}
	if stack := s.stackOf(t, lower, []*tar.Header{file(".wh..wh..opq")}); len(stack) != 1 {
		t.Errorf("an opaque root left %d folders", len(stack))
	}
}

func TestNoEntryReachesOutOfItsLayer(t *testing.T) {
	s, outside := newStore(t), t.TempDir()
	must(t, os.WriteFile(outside+"/victim", []byte("intact"), 0o600))
	must(t, os.Chmod(outside, 0o700))
	climb := strings.Repeat("../", 30) + outside
	for name, c := range map[string]struct {
		entries []*tar.Header
		refusal string
	}{
		"dots":                   {[]*tar.Header{file(climb + "/victim")}, "leads out"},
		"an absolute name":       {[]*tar.Header{file(outside + "/victim")}, ""},
		"an absolute link":       {[]*tar.Header{symlink("l", outside), file("l/victim"), file("l/new")}, ""},
		"a climbing link":        {[]*tar.Header{symlink("l", climb), file("l/sub/new"), file("l/.wh.victim")}, ""},
		"a file over a link":     {[]*tar.Header{symlink("l", outside+"/victim"), file("l")}, ""},
		"a link over a folder":   {[]*tar.Header{dir("d"), dir("d/victim"), symlink("d", outside)}, ""},
		"a hard link":            {[]*tar.Header{hardLink("h", climb+"/victim")}, "hard link"},
		"a hard link by a link":  {[]*tar.Header{symlink("l", outside), hardLink("h", "l/victim")}, "hard link"},
		"a hard link to a link":  {[]*tar.Header{symlink("l", outside+"/victim"), hardLink("h", "l")}, ""},
		"a whiteout of a parent": {[]*tar.Header{file(".wh...")}, "whiteout"},
		"a loop":                 {[]*tar.Header{symlink("l", "l"), file("l/x")}, "levels of symbolic links"},
		"a file as a folder":     {[]*tar.Header{file("f"), file("f/x")}, "not a directory"},
	} {
		_, err := s.add(t, "", archive(t, c.entries...))
		if (err == nil) != (c.refusal == "") || err != nil && (api.CodeOf(err) != api.CodeInvalid || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s gave %v, want %q", name, err, c.refusal)
		}
		var victim, folder unix.Stat_t
		entries, err := os.ReadDir(outside)
		must(t, errors.Join(err, unix.Lstat(outside+"/victim", &victim), unix.Lstat(outside, &folder)))
		if len(entries) != 1 || victim.Size != 6 || victim.Nlink != 1 || victim.Mode&0o777 != 0o600 || folder.Mode&0o777 != 0o700 {
			t.Fatalf("%s changed the folder outside", name)
		}
	}
}

func TestALayerThatIsRefusedLeavesNothing(t *testing.T) {
	s := newStore(t)
	good, deep := archive(t, &tar.Header{Name: "sealed", Typeflag: tar.TypeDir}, file("sealed/f")), strings.Repeat("d/", api.MaxLayerDepth-1)
	var empties []*tar.Header
	for i := range 600 {
		empties = append(empties, symlink(strings.Repeat("x", 1+i%200), "y"))
	}
	for name, c := range map[string]struct {
		want oci.Digest
		data []byte
		code api.Code
	}{
		"another digest":      {oci.DigestOf(nil), good, api.CodeInvalid},
		"cut short":           {"", good[:1024], api.CodeInvalid},
		"no archive":          {"", bytes.Repeat([]byte("text"), 200), api.CodeInvalid},
		"a large file":        {"", archive(t, &tar.Header{Name: "big", Size: 3 << 20}), api.CodeTooLarge},
		"many entries":        {"", archive(t, empties...), api.CodeTooLarge},
		"an endless tail":     {"", slices.Concat(good, make([]byte, 3<<20)), api.CodeTooLarge},
		"deep":                {"", archive(t, file(deep+"d/f")), api.CodeTooLarge},
		"deep through a link": {"", archive(t, symlink("l", deep), file("l/d/d/d/f")), api.CodeInvalid},
	} {
		if _, err := s.add(t, c.want, c.data); api.CodeOf(err) != c.code {
			t.Errorf("%s gave %v, want %s", name, err, c.code)
		}
	}
	s.limits.MinFreeBytes = math.MaxInt64
	if _, err := s.add(t, "", good); api.CodeOf(err) != api.CodeNoSpace {
		t.Errorf("a full disk gave %v", err)
	}
	if left, _ := filepath.Glob(s.dir + "/*/*"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestALayerIsKeptOnceAndForAsLongAsItIsHeldOrWanted(t *testing.T) {
	s := newStore(t)
	plain := archive(t, &tar.Header{Name: "sealed", Typeflag: tar.TypeDir}, file("sealed/f"))
	id, j := oci.DigestOf(plain), s.Begin()
	for _, data := range [][]byte{plain, zstd.EncodeTo(nil, plain)} {
		if got, err := j.Add(t.Context(), "", bytes.NewReader(data)); err != nil || got != id {
			t.Fatalf("got %s and %v, want %s", got, err, id)
		}
	}
	if _, err := s.add(t, id, archive(t)); api.CodeOf(err) != api.CodeInvalid {
		t.Errorf("other bytes for a layer that is here gave %v", err)
	}
	survives := func(wanted bool) bool {
		must(t, s.Sweep(func() (map[oci.Digest]bool, error) { return map[oci.Digest]bool{id: wanted}, nil }))
		left, _ := filepath.Glob(s.dir + "/*/*")
		return len(left) == 1
	}
	held := survives(false)
	j.End()
	if wanted, neither := survives(true), survives(false); !held || !wanted || neither {
		t.Errorf("it survived when held: %v, when wanted: %v, and when neither: %v", held, wanted, neither)
	}
}
