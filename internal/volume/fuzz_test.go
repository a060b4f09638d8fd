package volume

import (
	"slices"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tarball/tartest"
)

func FuzzAnImportIsRefusedOrSurvivesAnExport(f *testing.F) {
	tartest.Seed(f, "workspace/")
	f.Add("5 workspace/a\n0 workspace/a/f\n2 home/l /bait\n1 home/h workspace/a/f", uint16(0))
	f.Fuzz(func(t *testing.T, script string, cut uint16) {
		yard := tartest.NewYard(t)
		store := newFixture(t, yard.Target, Options{Kind: Folders})
		id, err := store.load(yard.Archive(script, cut))
		yard.ExpectUntouched()
		if api.CodeOf(err) == api.CodeInternal {
			t.Fatalf("the archive's fault is put down to the server: %v", err)
		}
		if err != nil {
			return
		}
		again, err := store.load(store.export(id))
		must(t, err)
		if first, second := store.changes("", id), store.changes("", again); !slices.Equal(first, second) {
			t.Errorf("it held %q, and after an export %q", first, second)
		}
	})
}
