package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

func (a *app) cpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cp SOURCE DESTINATION",
		Short: "Copy a file or a folder into or out of a sandbox",
		Long: `Copy a file or a folder. One side is SANDBOX:PATH, where a relative path starts
at /workspace; write a local path that has a colon as ./a:b.

As with cp -r, a destination that is a folder receives the source under its own
name, any other becomes the copy, and SOURCE/. stands for a folder's contents.
Missing parent folders are made. For a file, - is standard input or output.`,
		Example: `  sandlot cp notes.txt box:
  sandlot cp ./src/. box:app
  sandlot cp box:app/dist .`,
		Args:              common.Arguments(2, 2),
		ValidArgsFunction: a.completeLocation,
		RunE: func(cmd *cobra.Command, args []string) error {
			from, to := parseLocation(args[0]), parseLocation(args[1])
			if (from.sandbox == "") == (to.sandbox == "") {
				return common.UsageError(cmd, errors.New("exactly one side must be SANDBOX:PATH"))
			}
			if from.path == "" || to.path == "" {
				return common.UsageError(cmd, errors.New("a path is empty"))
			}
			c, err := a.connect(cmd.Context())
			if err != nil {
				return err
			}
			t := transfer{client: c, sandbox: cmp.Or(from.sandbox, to.sandbox), progress: startProgress(a.stderr)}
			defer t.progress.clear()
			switch {
			case from == standardStream:
				err = t.uploadStream(cmd.Context(), a.stdin, to.path, 0)
			case to == standardStream:
				t.progress.clear() // it could land in the midst of the file
				return t.downloadStream(cmd.Context(), from.path, a.stdout)
			case from.sandbox == "":
				err = t.upload(cmd.Context(), from.path, to.path)
			default:
				err = t.download(cmd.Context(), from.path, to.path)
			}
			if err == nil {
				t.progress.finish()
			}
			return err
		},
	}
}

// location is one side of a copy.
type location struct {
	sandbox string // empty for this machine
	path    string
}

var standardStream = location{path: "-"}

func parseLocation(arg string) location {
	sandbox, path, ok := strings.Cut(arg, ":")
	if !ok || sandbox == "" || strings.Contains(filepath.ToSlash(sandbox), "/") || filepath.VolumeName(arg) != "" {
		return location{path: filepath.ToSlash(arg)}
	}
	return location{sandbox: sandbox, path: cmp.Or(path, ".")}
}

// transfer copies between this machine and one sandbox.
type transfer struct {
	client   *client.Client
	sandbox  string
	progress *progress
}

// entry is what a path leads to.
type entry int

const (
	missing entry = iota
	file
	folder
)

func entryOf(isFolder bool) entry {
	if isFolder {
		return folder
	}
	return file
}

// placement applies the rules of cp -r. It returns the name that the copy gets inside the
// destination, which is "." when the destination is the copy itself.
func placement(from string, source entry, to string, destination entry) (string, error) {
	name := path.Base(from)
	switch {
	case source == folder && destination == file:
		return "", fmt.Errorf("can't replace the file %s with a folder", to)
	case source == folder && (destination == missing || name == ".." || name == "/"):
		return ".", nil
	case destination == folder || strings.HasSuffix(to, "/"):
		return name, nil
	default:
		return ".", nil
	}
}
