package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
	"github.com/sandlot/sandlot/internal/tarball"
)

func (a *app) imageLoadCommand() *cobra.Command {
	var (
		name, input string
		asJSON      bool
	)
	cmd := &cobra.Command{
		Use:   "load [flags] [FILE | FOLDER]",
		Short: "Load a file from docker save, or an OCI layout",
		Long:  "Load a file from docker save, or an OCI layout as a folder or a tar file, and print the\nnames of its images. With no argument, or with -, it reads standard input.",
		Example: `  sandlot image load tools.tar.gz
  docker save my/tools | sandlot image load`,
		Args: common.Arguments(0, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 && input != "" {
				return errors.New("name the file once: with --input, or as the argument")
			}
			t := transfer{progress: startProgress(a.stderr)}
			defer t.progress.clear()
			body := t.produce(ctx, func(w io.Writer) error { return a.packImages(w, append(args, input)[0], t.progress) })
			defer body.Close()
			images, err := c.LoadImages(ctx, body, name)
			if t.progress.clear(); err != nil {
				return err
			}
			return table[api.Image]{row: func(i api.Image) []string { return []string{i.Name} }}.printAll(a.stdout, asJSON, images)
		}),
	}
	cmd.Flags().StringVarP(&input, "input", "i", "", "the `file`, as an option")
	nameFlags(cmd, &name, "a `name` for the file's one image, in place of its own")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

// packImages writes a file, a folder or standard input as an archive.
func (a *app) packImages(w io.Writer, path string, p *progress) (err error) {
	f := a.stdin
	if path != "" && path != "-" {
		if f, err = os.Open(path); err != nil {
			return err
		}
		defer f.Close()
	} else if isTerminal(f) {
		return errors.New("name a file or a folder, or pipe a file in")
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.IsDir() {
		p.expect(info.Size())
		_, err = io.Copy(w, f)
		return err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	_, savedErr := root.Stat("manifest.json")
	if _, err := root.Stat("index.json"); err != nil && savedErr != nil {
		return errors.New(path + " isn't an OCI layout: it has no index.json")
	}
	return tarball.Pack(w, root, ".")
}
