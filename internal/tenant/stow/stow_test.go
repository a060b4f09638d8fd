package stow_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/yamux"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/tenant/stow"
	"github.com/sandlot/sandlot/internal/testenv"
	"github.com/sandlot/sandlot/internal/wire"
)

// guest answers a call for its volume in whatever way it likes. A nil one has no volume.
type guest func(*wire.Stream)

func (g guest) Volumes(context.Context) ([]string, error) { return nil, nil }

func (g guest) Visit(_ context.Context, _ string, use func(net.Conn) error) error {
	if g == nil {
		return stow.ErrNoVolume
	}
	near, far := net.Pipe()
	go func() {
		greeting := wire.NewStream(far)
		_, _ = greeting.Recv(&wire.Hello{}), greeting.Send(wire.Welcome{Version: wire.Version, Features: []wire.Op{wire.OpPackVolume}})
		session, _ := yamux.Server(far, wire.MuxConfig())
		if conn, err := session.Accept(); err == nil {
			call := wire.NewStream(conn)
			defer call.Close()
			_ = call.Recv(&wire.Request{})
			g(call)
		}
	}()
	return use(near)
}

func sending(file []byte) guest {
	return func(s *wire.Stream) { _ = s.SendBody(bytes.NewReader(file)) }
}

const maxBytes = 1 << 20

func newStore(t *testing.T, g guest) *stow.Store {
	return stow.New(stow.Options{Blobs: blob.Folder(t.TempDir()), Volumes: g, MaxBytes: maxBytes})
}

// archive gives each regular file its Uname as content, which no checkpoint keeps.
func archive(t *testing.T, headers ...tar.Header) []byte {
	var file bytes.Buffer
	w := tar.NewWriter(&file)
	for _, h := range headers {
		h.Size = int64(len(h.Uname))
		must(t, w.WriteHeader(&h))
		_, err := io.WriteString(w, h.Uname)
		must(t, err)
	}
	must(t, w.Close())
	return file.Bytes()
}

func zipped(file []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(file)
	w.Close()
	return out.Bytes()
}

var must = testenv.Must

func expectRefusal(t *testing.T, s *stow.Store, err error, code api.Code, cause string) {
	t.Helper()
	if err == nil || api.CodeOf(err) != code || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want %s about %q", err, code, cause)
	}
	if left, err := s.Holdings(t.Context()); len(left) != 0 || err != nil {
		t.Errorf("after a refusal about %q the store holds %v, %v", cause, left, err)
	}
}

func TestAFileThatIsUnfitToUnpackIsRefused(t *testing.T) {
	file, link := tar.Header{Name: "workspace/f", Uname: "text"}, tar.Header{Name: "workspace/l", Typeflag: tar.TypeSymlink, Linkname: "/etc"}
	whole := archive(t, file)
	for _, c := range []struct {
		cause string
		file  []byte
	}{
		{"lies outside", archive(t, tar.Header{Name: "workspace/../../x"})},
		{"lies outside", archive(t, tar.Header{Name: "/workspace/x"})},
		{"lies outside", archive(t, tar.Header{Name: "etc/passwd"})},
		{"must be a folder", archive(t, tar.Header{Name: "home", Typeflag: tar.TypeSymlink, Linkname: "/"})},
		{"isn't a folder", archive(t, link, tar.Header{Name: "workspace/l/passwd"})},
		{"twice", archive(t, link, tar.Header{Name: "workspace/./l"})},
		{"device", archive(t, tar.Header{Name: "home/d", Typeflag: tar.TypeBlock})},
		{"no earlier file", archive(t, tar.Header{Name: "workspace/h", Typeflag: tar.TypeLink, Linkname: "workspace/f"}, file)},
		{"no earlier file", archive(t, file, tar.Header{Name: "home/h", Typeflag: tar.TypeLink, Linkname: "workspace/f"})},
		{"no earlier file", archive(t, tar.Header{Name: "home/h", Typeflag: tar.TypeLink, Linkname: "."})},
		{"ids end at", archive(t, tar.Header{Name: "home/f", Uid: 70000})},
		{"longer than", archive(t, tar.Header{Name: "home/" + strings.Repeat("n", 256)})},
		{"whole tar file", whole[:len(whole)-1024]},
		{"whole tar file", whole[:514]},
		{"whole tar file", nil},
		{"compressed", zipped(zipped(whole))},
	} {
		s := newStore(t, sending(c.file))
		expectRefusal(t, s, s.Checkpoint(t.Context(), "s", "c", nil), api.CodeInvalid, c.cause)
		expectRefusal(t, s, s.Import(t.Context(), "c", bytes.NewReader(c.file), maxBytes), api.CodeInvalid, c.cause)
	}
	s := newStore(t, nil)
	err := s.Import(t.Context(), "c", bytes.NewReader(archive(t, tar.Header{Name: "upper/etc/motd"})), maxBytes)
	expectRefusal(t, s, err, api.CodeUnsupported, "root file system")
}

func TestAGuestThatNeverEndsOrBreaksOffLeavesNothing(t *testing.T) {
	entry := archive(t, tar.Header{Name: "home/", Typeflag: tar.TypeDir})[:512]
	s := newStore(t, func(s *wire.Stream) {
		for s.SendBytes(bytes.Repeat(entry, 64)) == nil { //nolint:revive // until the server has had enough
		}
	})
	released := false
	err := s.Checkpoint(t.Context(), "s", "c", func() (func(), error) { return func() { released = true }, nil })
	if expectRefusal(t, s, err, api.CodeTooLarge, "more than"); !released {
		t.Error("the workload is still held")
	}
	s = newStore(t, func(s *wire.Stream) { _ = s.SendBytes(entry) })
	expectRefusal(t, s, s.Checkpoint(t.Context(), "s", "c", nil), api.CodeUnavailable, "connection")
}

type fullBlobs struct{ blob.Store }

func (fullBlobs) Free(context.Context) (int64, error) { return 1 << 20, nil }

func TestALackOfRoomIsNoSpace(t *testing.T) {
	s := stow.New(stow.Options{Blobs: fullBlobs{blob.Folder(t.TempDir())}, Volumes: sending(archive(t))})
	expectRefusal(t, s, s.Checkpoint(t.Context(), "s", "c", nil), api.CodeNoSpace, "1 MiB free")
}

func TestChangesAreOrderedWhateverTheFilesOrder(t *testing.T) {
	s := newStore(t, nil)
	same := tar.Header{Name: "home/same", Uname: "1"}
	must(t, s.Import(t.Context(), "before", bytes.NewReader(zipped(archive(t,
		tar.Header{Name: "workspace/a.txt", Uname: "1"}, tar.Header{Name: "workspace/a/gone"}, tar.Header{Name: "home/mode", Mode: 0o644}, same))), maxBytes))
	must(t, s.Import(t.Context(), "after", bytes.NewReader(archive(t,
		same, tar.Header{Name: "./home/mode", Mode: 0o755}, tar.Header{Name: "workspace/a.txt", Uname: "2"},
		tar.Header{Name: "home/twin", Typeflag: tar.TypeLink, Linkname: "home/same"})), maxBytes))
	var got []string
	for change, err := range s.Changes(t.Context(), "before", "after") {
		must(t, err)
		got = append(got, change.Kind+" "+change.Path)
	}
	if want := []string{"modified /home/user/mode", "added /home/user/twin", "deleted /workspace/a/gone", "modified /workspace/a.txt"}; !slices.Equal(got, want) {
		t.Errorf("the changes are %q, want %q", got, want)
	}
}

func TestACloneOutlivesItsCheckpoint(t *testing.T) {
	s, ctx := newStore(t, nil), t.Context()
	file := archive(t, tar.Header{Name: "workspace/f", Uname: "text"})
	must(t, s.Import(ctx, "c", bytes.NewReader(file), maxBytes))
	if err := s.Checkpoint(ctx, "s", "c", nil); api.CodeOf(err) != api.CodeExists {
		t.Errorf("a second checkpoint of one name gave %v", err)
	}
	must(t, s.Clone(ctx, "c", "s"))
	must(t, s.RemoveCheckpoint(ctx, "c"))
	if err := s.Clone(ctx, "c", "s"); api.CodeOf(err) != api.CodeCheckpointUnavailable {
		t.Errorf("cloning a removed checkpoint gave %v", err)
	}
	must(t, s.Checkpoint(ctx, "s", "again", nil))
	var exported bytes.Buffer
	if must(t, s.Export(ctx, "again", &exported)); !bytes.Equal(exported.Bytes(), file) {
		t.Error("the clone's checkpoint differs from the original")
	}
}
