package volume_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sandlot/sandlot/internal/tarball"
	"github.com/sandlot/sandlot/internal/volume"
)

// mountedWith returns a volume whose workspace lies in its home, and that has empty files.
func mountedWith(t *testing.T, apart string, files ...string) (volume.Mounted, string) {
	home := t.TempDir()
	for _, name := range files {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return volume.Mounted{
		Folders: map[string]string{volume.Home: home, volume.Workspace: home + "/repo"}, Apart: []string{filepath.Join(home, apart)}, Owner: volume.Server,
	}, home
}

func TestAMountedVolumeLeavesAloneWhatIsApart(t *testing.T) {
	source, _ := mountedWith(t, "cache", "cache/unread", "note", "repo/sub/host/unwritten", "repo/sub/new")
	var file bytes.Buffer
	if err := source.Pack(t.Context(), &file); err != nil {
		t.Fatal(err)
	}
	var packed []string
	err := tarball.Read(bytes.NewReader(file.Bytes()), func(h *tar.Header, _ io.Reader) error {
		packed = append(packed, h.Name)
		return nil
	})
	want := []string{"home/", "home/note", "workspace/", "workspace/sub/", "workspace/sub/host/", "workspace/sub/host/unwritten", "workspace/sub/new"}
	if err != nil || !slices.Equal(packed, want) {
		t.Fatalf("the file holds %q, %v", packed, err)
	}

	target, home := mountedWith(t, "repo/sub/host", "old/file", "repo/sub/old", "repo/sub/host/kept")
	if err := errors.Join(os.Symlink("sub/host", home+"/repo/link"), target.Fill(t.Context(), &file)); err != nil {
		t.Fatal(err)
	}
	var found []string
	err = filepath.WalkDir(home, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found = append(found, path[len(home)+1:])
		}
		return err
	})
	if want := []string{"note", "repo/sub/host/kept", "repo/sub/new"}; err != nil || !slices.Equal(found, want) {
		t.Errorf("the volume holds %q, %v; want %q", found, err, want)
	}
}
