package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"
)

// ownRegistry begins the names of the images that the driver makes. No registry can have that name.
const ownRegistry = "sandlot.invalid"

// blueprint is an image to make in the engine.
type blueprint struct {
	name    string
	labels  map[string]string
	created time.Time
	layers  []layerFile // the lowest first
}

// layerFile is a layer as an uncompressed tar file.
type layerFile struct {
	digest  string
	content *io.SectionReader // nil if the engine has the layer
}

func layerOfBytes(b []byte) layerFile {
	return layerFile{fmt.Sprintf("sha256:%x", sha256.Sum256(b)), io.NewSectionReader(bytes.NewReader(b), 0, int64(len(b)))}
}

// load sends an image in the form that `docker save` writes.
func (d *Driver) load(ctx context.Context, b blueprint) error {
	const doing = "loading an image into the Docker engine"
	archive := produce(func(w io.Writer) error { return b.pack(w, d.arch()) })
	defer archive.Close()
	reply, err := d.engine.ImageLoad(ctx, archive, client.ImageLoadWithQuiet(true))
	if err != nil {
		return d.explain(doing, err)
	}
	defer reply.Close()
	for messages := json.NewDecoder(reply); ; {
		var m jsonstream.Message
		switch err := messages.Decode(&m); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return d.explain(doing, err)
		case m.Error != nil:
			return d.explain(doing, m.Error)
		}
	}
}

func (b blueprint) pack(w io.Writer, arch string) error {
	archive := tar.NewWriter(w)
	var digests, files []string
	for i, layer := range b.layers {
		digests, files = append(digests, layer.digest), append(files, fmt.Sprintf("%d.tar", i))
		if layer.content == nil {
			continue
		}
		if err := addFile(archive, files[i], 0o644, layer.content.Size(), layer.content); err != nil {
			return err
		}
	}
	type object = map[string]any
	for name, document := range (object{
		"config.json": object{
			"architecture": arch, "os": "linux", "created": b.created.UTC(),
			"config": object{"Labels": b.labels}, "rootfs": object{"type": "layers", "diff_ids": digests},
		},
		"manifest.json": []object{{"Config": "config.json", "RepoTags": []string{b.name}, "Layers": files}},
	}) {
		text, err := json.Marshal(document)
		if err == nil {
			err = addFile(archive, name, 0o644, int64(len(text)), bytes.NewReader(text))
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func addFile(archive *tar.Writer, name string, mode, size int64, content io.Reader) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
	return err
}

// produce returns what write writes. Closing it ends the writing.
func produce(write func(io.Writer) error) io.ReadCloser {
	r, w := io.Pipe()
	go func() { w.CloseWithError(write(w)) }()
	return r
}
