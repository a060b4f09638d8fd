package cli

import (
	"context"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/platform"
	"github.com/sandlot/sandlot/internal/tarball"
)

// upload copies a local file or folder into the sandbox.
func (t transfer) upload(ctx context.Context, from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	destination := missing
	if found, err := t.client.Stat(ctx, t.sandbox, to); err == nil {
		destination = entryOf(found.Type == api.TypeDir)
	} else if api.CodeOf(err) != api.CodeNotFound {
		return err
	}
	name, err := placement(from, entryOf(info.IsDir()), to, destination)
	if err != nil {
		return err
	}
	if name != "." {
		to = strings.TrimSuffix(to, "/") + "/" + name
	}
	if info.IsDir() {
		return t.uploadFolder(ctx, from, to)
	}
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	t.progress.expect(info.Size())
	return t.uploadStream(ctx, f, to, platform.Perm(info))
}

// uploadStream makes r the content of a file in the sandbox.
func (t transfer) uploadStream(ctx context.Context, r io.Reader, to string, mode fs.FileMode) error {
	body := t.produce(ctx, func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	})
	defer body.Close()
	_, err := t.client.Upload(ctx, t.sandbox, to, body, client.WriteOptions{Overwrite: true, Mode: mode.Perm()})
	return err
}

// uploadFolder merges the contents of a local folder into one in the sandbox.
func (t transfer) uploadFolder(ctx context.Context, from, to string) error {
	root, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer root.Close()
	body := t.produce(ctx, func(w io.Writer) error { return tarball.Pack(w, root, ".") })
	defer body.Close()
	return t.client.Extract(ctx, t.sandbox, to, body, client.ExtractOptions{Overwrite: true})
}

// produce returns a reader of what write writes, which ends with ctx even if write is stuck.
func (t transfer) produce(ctx context.Context, write func(io.Writer) error) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
		w.CloseWithError(write(io.MultiWriter(w, t.progress)))
	}()
	return r
}
