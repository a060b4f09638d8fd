//go:build unix

package tarball_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/tarball"
	"github.com/sandlot/sandlot/internal/tarball/tartest"
)

func FuzzUnpackStaysInsideAndLeavesOnlyWholeFiles(f *testing.F) {
	tartest.Seed(f, "")
	f.Fuzz(func(t *testing.T, script string, cut uint16) {
		yard := tartest.NewYard(t)
		err := tarball.Unpack(bytes.NewReader(yard.Archive(script, cut)), open(t, yard.Target), tarball.Options{Overwrite: true})
		if cut > 0 && err == nil {
			t.Error("an archive that is cut short was taken for whole")
		}
		yard.ExpectUntouched()
		must(t, filepath.Walk(yard.Target, func(path string, info fs.FileInfo, err error) error {
			if err != nil {
				return nil // its name is too long to reach from here
			}
			if info.Mode()&^(fs.ModePerm|fs.ModeDir|fs.ModeSymlink) != 0 || strings.HasPrefix(info.Name(), tarball.TempPrefix) && !strings.Contains(script, tarball.TempPrefix) {
				t.Errorf("it left %s, as %v", path, info.Mode())
			}
			if info.Mode().IsRegular() {
				if content, _ := os.ReadFile(path); string(content) != tartest.Content {
					t.Errorf("%s holds %q", path, content)
				}
			}
			return nil
		}))
	})
}
