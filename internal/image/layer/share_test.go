//go:build linux

package layer

import (
	"os"
	"testing"
	"time"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/image/oci"
)

func TestServersShareLayersThroughTheBlobStore(t *testing.T) {
	first, blobs := newStore(t), blob.Folder(t.TempDir())
	second, err := Open(t.TempDir(), first.limits)
	must(t, err)
	early, err := first.add(t, "", archive(t, file("early")))
	must(t, err)
	first.Share(blobs)
	second.Share(blobs)
	late, err := first.add(t, "", archive(t, dir("d"), file("d/late"), file(".wh.early")))
	must(t, err)
	if second.Fetch(t.Context(), early) == nil {
		t.Error("a layer that was never shared was fetched")
	}

	sweep := func(later time.Duration, wanted map[oci.Digest]bool) {
		must(t, first.SweepShared(t.Context(), time.Now().Add(later), func() (map[oci.Digest]bool, error) { return wanted, nil }))
	}
	sweep(0, map[oci.Digest]bool{early: true}) // the other is too young to go
	job := second.Begin()
	defer job.End()
	if must(t, second.Fetch(t.Context(), early)); !job.Hold(late) {
		t.Fatal("a job can't hold another server's layer")
	}
	stack := second.Stack([]oci.Digest{early, late})
	if hidden, err := stack.Find("early"); err == nil && hidden.Info != nil {
		t.Error("a whiteout was lost")
	}
	found, err := stack.Find("d/late")
	must(t, err)
	if content, _ := os.ReadFile(found.Host); string(content) != "x" {
		t.Errorf("the file holds %q", content)
	}

	sweep(2*recordTime, map[oci.Digest]bool{early: true})
	_, earlyErr := blobs.Size(t.Context(), blobKey(early))
	if _, lateErr := blobs.Size(t.Context(), blobKey(late)); earlyErr != nil || lateErr == nil {
		t.Errorf("after a sweep the wanted layer gives %v, and the other %v", earlyErr, lateErr)
	}
}

func TestAServerAloneReadsSharedLayersAndAddsNone(t *testing.T) {
	replica, blobs := newStore(t), blob.Folder(t.TempDir())
	replica.Share(blobs)
	inherited, err := replica.add(t, "", archive(t, file("inherited")))
	must(t, err)
	heir, err := Open(t.TempDir(), replica.limits)
	must(t, err)
	heir.Inherit(blobs)
	must(t, heir.Fetch(t.Context(), inherited))
	if found, err := heir.Stack([]oci.Digest{inherited}).Find("inherited"); err != nil || found.Info == nil {
		t.Errorf("the inherited layer lacks its file: %v", err)
	}
	own, err := heir.add(t, "", archive(t, file("own")))
	must(t, err)
	if _, err := blobs.Size(t.Context(), blobKey(own)); err == nil {
		t.Error("its own layer became a blob")
	}
}
