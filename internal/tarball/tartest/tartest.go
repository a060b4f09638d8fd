//go:build unix

// Package tartest helps to fuzz what unpacks tar archives. A header has a checksum, which a fuzzer
// would hardly ever get right, so it changes a script from which the archive is made.
package tartest

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// depth is how far down its yard a target lies, and so how many ".." a script may have.
const depth = 6

// Seed adds scripts for a target that takes one, and a number of bytes to cut from the archive's end.
// A line is an entry: a tar type, a name, and a link's target. Names start with prefix.
func Seed(f *testing.F, prefix string) {
	for _, script := range []string{
		"5 @a\n0 @a/f\n2 @l a/f\n1 @h @a/f\n6 @pipe\n3 @device",
		"0 @../bait\n0 /bait",
		"2 @l ..\n0 @l/bait",
		"2 @l /\n0 @l/bait\n5 @l",
		"2 @l /bait\n0 @l\n1 @h @l",
		"1 @h ../bait\n0 @h",
		"5 @a\n2 @a ..\n5 @a/.",
		"2 @l l\n0 @l/f",
		"0 @f\n0 @f/g\n5 @f",
		"5 @a\n0 @a/.wh.f\n0 @a/.wh..wh..opq\n0 @.wh...",
	} {
		f.Add(strings.ReplaceAll(script, "@", prefix), uint16(0))
	}
	f.Add("0 "+prefix+"f", uint16(1500))
}

// Yard is a folder around the one that is unpacked into. No script can name anything beyond it.
type Yard struct {
	Target string // an empty folder

	t      *testing.T
	top    string
	before string
}

// NewYard makes one, with a file called bait in each folder above the target.
func NewYard(t *testing.T) *Yard {
	y := &Yard{t: t, top: t.TempDir()}
	y.Target = y.top
	for range depth + 1 {
		bait := filepath.Join(y.Target, "bait")
		y.Target = filepath.Join(y.Target, "in")
		y.must(os.WriteFile(bait, []byte("bait"), 0o600))
		y.must(os.Mkdir(y.Target, 0o700))
	}
	y.before = y.survey()
	return y
}

// Archive makes the archive of a script, without its last bytes. An absolute path starts just above the target.
func (y *Yard) Archive(script string, cut uint16) []byte {
	if strings.Count(script, "..") > depth {
		y.t.Skip("it could lead out of the yard")
	}
	local := func(name string) string {
		if strings.HasPrefix(name, "/") {
			return filepath.Dir(y.Target) + name
		}
		return name
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for line := range strings.Lines(script) {
		words := append(strings.Fields(line), "0", "", "")
		h := &tar.Header{Typeflag: words[0][0], Name: local(words[1]), Mode: 0o4755, ModTime: time.Unix(1, 0)}
		switch h.Typeflag {
		case tar.TypeLink, tar.TypeSymlink:
			h.Linkname = local(words[2])
		case tar.TypeReg, 0, tar.TypeGNUSparse:
			h.Size = int64(len(Content))
		}
		if w.WriteHeader(h) != nil {
			y.t.Skip("tar can't say that")
		}
		if h.Size > 0 {
			_, _ = w.Write([]byte(Content)) // a name that ends in a slash takes none
		}
	}
	_ = w.Close()
	return archive.Bytes()[:max(archive.Len()-int(cut), 0)]
}

// Content is what every file of an archive holds.
const Content = "from the archive"

// ExpectUntouched fails the test if anything around the target has changed.
func (y *Yard) ExpectUntouched() {
	y.t.Helper()
	if after := y.survey(); after != y.before {
		y.t.Fatalf("outside the target there was\n%s\nand now there is\n%s", y.before, after)
	}
}

func (y *Yard) survey() string {
	var all strings.Builder
	y.must(filepath.Walk(y.top, func(path string, info fs.FileInfo, err error) error {
		if path == y.Target {
			return filepath.SkipDir
		}
		if err == nil {
			fmt.Fprintln(&all, path, info.Mode(), info.Size(), info.ModTime().UnixNano(), links(info))
		}
		return err
	}))
	return all.String()
}

func links(info fs.FileInfo) uint64 { return uint64(info.Sys().(*syscall.Stat_t).Nlink) } //nolint:unconvert // 32 bits on some machines

func (y *Yard) must(err error) {
	y.t.Helper()
	if err != nil {
		y.t.Fatal(err)
	}
}
