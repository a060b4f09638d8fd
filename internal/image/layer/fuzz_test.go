package layer

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tarball/tartest"
)

func FuzzALayerStaysInsideAndHasNoDevice(f *testing.F) {
	tartest.Seed(f, "")
	f.Fuzz(func(t *testing.T, script string, cut uint16) {
		store, yard := newStore(t), tartest.NewYard(t)
		_, err := unpack(bytes.NewReader(yard.Archive(script, cut)), yard.Target, store.newMeter("a layer"), true)
		if api.CodeOf(err) == api.CodeInternal {
			t.Errorf("the archive's fault is put down to the server: %v", err)
		}
		yard.ExpectUntouched()
		must(t, filepath.Walk(yard.Target, func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode()&fs.ModeDevice != 0 && info.Sys().(*syscall.Stat_t).Rdev != 0 {
				t.Errorf("%s is a device, and no whiteout", path)
			}
			return nil
		}))
		for name := range strings.FieldsSeq(script) {
			found, _ := Stack{yard.Target}.Find(name)
			if found.Info == nil {
				continue
			}
			if resolved, err := filepath.EvalSymlinks(found.Host); err == nil && !strings.HasPrefix(resolved+"/", yard.Target+"/") {
				t.Errorf("%s leads to %s", name, resolved)
			}
		}
	})
}
