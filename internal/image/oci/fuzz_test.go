package oci

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/sandlot/sandlot/api"
)

func FuzzANameHasOneSpelling(f *testing.F) {
	for _, name := range []string{"python", "docker.io/library/a:1", "docker.io/a.b/c", "Example.com:5000/a/b:V1", "[::1]:5000/x@" + string(DigestOf(nil))} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		ref, err := ParseReference(name)
		if err != nil {
			return
		}
		if again, err := ParseReference(ref.String()); err != nil || again != ref {
			t.Errorf("%q is %#v, which is spelt %q; that is %#v (%v)", name, ref, ref, again, err)
		}
	})
}

func FuzzASavedImageIsRefusedOrCanBeRead(f *testing.F) {
	config := fmt.Sprintf(`{"os": "linux", "config": {"Env": ["A=1"]}, "rootfs": {"type": "layers", "diff_ids": [%q]}}`, DigestOf([]byte("x")))
	f.Add(`[{"Config": "config", "RepoTags": ["a:1"], "Layers": ["link"]}]`, config, "layer")
	f.Add(`[{"Config": "link", "Layers": ["../layer", "layer"]}, null]`, config, "link")
	f.Fuzz(func(t *testing.T, manifest, config, link string) {
		var file bytes.Buffer
		w := tar.NewWriter(&file)
		for name, content := range map[string]string{"manifest.json": manifest, "config": config, "layer": "x"} {
			_ = w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
			_, _ = io.WriteString(w, content)
		}
		if w.WriteHeader(&tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: link}) != nil || w.Close() != nil {
			t.Skip("tar can't say that")
		}
		images, err := ReadArchive(t.Context(), io.NewSectionReader(bytes.NewReader(file.Bytes()), 0, int64(file.Len())))
		if api.CodeOf(err) == api.CodeInternal {
			t.Fatalf("the archive's fault is put down to the server: %v", err)
		}
		for _, image := range images {
			if len(image.Blobs) != len(image.Config.Layers) {
				t.Fatalf("it has %d layers, and digests for %d", len(image.Blobs), len(image.Config.Layers))
			}
			for _, digest := range image.Config.Layers {
				if err := digest.Validate(); err != nil { // it will name a folder
					t.Error(err)
				}
			}
		}
	})
}
