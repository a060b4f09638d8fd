package drivertest

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/wire"
)

func checkpointer(t tester, d driver.Driver) driver.Checkpointer {
	if support := d.Capabilities().Checkpoints; !support.OK {
		t.Skip("the driver keeps no checkpoints: " + support.Why)
	}
	c, ok := d.(driver.Checkpointer)
	if !ok {
		t.Fatal("the driver declares Checkpoints, and is no driver.Checkpointer")
	}
	return c
}

// newCheckpointID returns an id whose checkpoint is removed after the test.
func newCheckpointID(t tester, c driver.Checkpointer) string {
	id := ident.New()
	t.Cleanup(func() { must(t, c.RemoveCheckpoint(context.Background(), id)) })
	return id
}

func (b *box) checkpoint() string {
	b.t.Helper()
	c := checkpointer(b.t, b.driver)
	id := newCheckpointID(b.t, c)
	must(b.t, c.Checkpoint(b.t.Context(), b.spec.Sandbox, id, func() (func(), error) {
		b.call(wire.OpPause)
		return func() { b.call(wire.OpResume) }, nil
	}))
	return id
}

func fork(t tester, d driver.Driver, checkpoint string) *box {
	t.Helper()
	sandbox := ident.New()
	t.Cleanup(func() { must(t, d.RemoveVolume(context.Background(), sandbox)) })
	must(t, checkpointer(t, d).Clone(t.Context(), checkpoint, sandbox))
	return start(t, d, driver.Spec{Sandbox: sandbox})
}

func aForkStandsAlone(t tester, d driver.Driver) {
	c, parent := checkpointer(t, d), start(t, d, driver.Spec{})
	parent.expect(`mkdir d; echo 1 >d/x; echo home >~/h; sleep 300 &`, "")
	checkpoint := parent.checkpoint()
	parent.expect(`echo 2 >d/x; `+sleepers, "300")

	child := fork(t, d, checkpoint)
	must(t, c.RemoveCheckpoint(t.Context(), checkpoint))
	must(t, d.Destroy(t.Context(), parent.spec.Instance))
	must(t, d.RemoveVolume(t.Context(), parent.spec.Sandbox))
	// The inode stays only if mv could rename the folder.
	child.expect(`i=$(stat -c %i d/x); mv d e; [ $i = $(stat -c %i e/x) ] && echo more >>e/x && cat e/x ~/h`, "1\nmore\nhome")
	if err := c.Clone(t.Context(), checkpoint, ident.New()); api.CodeOf(err) != api.CodeCheckpointUnavailable {
		t.Errorf("cloning a removed checkpoint gave %v", err)
	}
}

func aCloneReplacesAVolume(t tester, d driver.Driver) {
	c, b := checkpointer(t, d), start(t, d, driver.Spec{})
	b.expect(`echo 1 >kept; touch gone`, "")
	before := b.checkpoint()
	b.expect(`echo 2 >kept; rm gone; touch ~/new`, "")
	var changes []api.Change
	for change, err := range c.Changes(t.Context(), before, b.checkpoint()) {
		must(t, err)
		changes = append(changes, change)
	}
	if want := []api.Change{
		{Path: "/home/user/new", Kind: "added"}, {Path: "/workspace/gone", Kind: "deleted"}, {Path: "/workspace/kept", Kind: "modified"},
	}; !slices.Equal(changes, want) {
		t.Errorf("the changes are %v, want %v", changes, want)
	}

	must(t, d.Destroy(t.Context(), b.spec.Instance))
	must(t, c.Clone(t.Context(), before, b.spec.Sandbox))
	start(t, d, driver.Spec{Sandbox: b.spec.Sandbox}).expect(`cat kept; ls; [ ! -e ~/new ]`, "1\ngone\nkept")
}

func aStoppedSandboxCanBeCheckpointed(t tester, d driver.Driver) {
	c, b := checkpointer(t, d), start(t, d, driver.Spec{})
	b.expect(`echo off >f; ln -s f l`, "")
	must(t, d.Destroy(t.Context(), b.spec.Instance))
	still := func() (func(), error) { return func() {}, nil }
	first, second, unstarted := newCheckpointID(t, c), newCheckpointID(t, c), ident.New()
	must(t, c.Checkpoint(t.Context(), b.spec.Sandbox, first, still))

	t.Cleanup(func() { must(t, d.RemoveVolume(context.Background(), unstarted)) })
	must(t, c.Clone(t.Context(), first, unstarted))
	must(t, c.Checkpoint(t.Context(), unstarted, second, still))
	fork(t, d, second).expect(`cat l`, "off")
}

func anExportCanBeImported(t tester, d driver.Driver) {
	c, b := checkpointer(t, d), start(t, d, driver.Spec{})
	b.expect(`mkdir d; echo text >d/f; ln d/f g; chmod 640 g`, "")
	var archive bytes.Buffer
	must(t, c.Export(t.Context(), b.checkpoint(), &archive))
	imported := newCheckpointID(t, c)
	must(t, c.Import(t.Context(), imported, &archive, 1<<20))
	fork(t, d, imported).expect(`[ -O g ] && [ -G g ] && stat -c '%a %h' g; echo more >>g; touch d/new; cat d/f`, "640 2\ntext\nmore")

	holding := driver.Holding{ID: imported, Checkpoint: true}
	holdings, err := c.Holdings(t.Context())
	must(t, err)
	if !slices.Contains(holdings, holding) || !slices.Contains(holdings, driver.Holding{ID: b.spec.Sandbox}) {
		t.Errorf("the holdings are %v", holdings)
	}
	if size, err := c.Size(t.Context(), holding); size <= 0 || size > 1<<20 {
		t.Errorf("the size is %d, with error %v", size, err)
	}
}

func aLayerHoldsTheRootsChanges(t tester, d driver.Driver) {
	layerer, ok := d.(driver.Layerer)
	if caps := d.Capabilities(); !ok || !caps.Images.OK || !caps.Persistence.OK {
		t.Skip("the driver builds no images")
	}
	b := start(t, d, driver.Spec{Root: tinyRoot(t), Persist: api.PersistEverything, RootOnly: true})
	b.asRoot(`echo changed >/etc/motd; rm /bin/id`)
	must(t, d.Destroy(t.Context(), b.spec.Instance))

	var layer bytes.Buffer
	must(t, layerer.ExportLayer(t.Context(), b.spec.Sandbox, &layer))
	rootsFiles := map[string]string{}
	for archive := tar.NewReader(&layer); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		text, err := io.ReadAll(archive)
		must(t, err)
		if h.Typeflag == tar.TypeReg && h.Uid == 0 {
			rootsFiles[h.Name] = string(text)
		}
	}
	if _, deleted := rootsFiles["bin/.wh.id"]; !deleted || rootsFiles["etc/motd"] != "changed\n" {
		t.Errorf("the layer has %q", rootsFiles)
	}
}
