package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

func (a *app) mountsCommands() []*cobra.Command {
	return []*cobra.Command{
		common.Parent(&cobra.Command{Use: "mount", Short: "Mount buckets and folders in a sandbox"},
			a.mountAddCommand(), a.mountLsCommand(), a.mountRmCommand()),
		common.Parent(&cobra.Command{Use: "folder", Short: "Manage the folders that sandboxes share"},
			a.folderCreateCommand(), listCommand(a, "List the folders that you may mount", folderTable, (*client.Client).Folders), a.folderRmCommand()),
	}
}

func (a *app) mountAddCommand() *cobra.Command {
	var (
		o      mountOptions
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:               "add [flags] SANDBOX SOURCE PATH",
		Short:             "Mount a bucket or a folder, now and at each start",
		Long:              "Mount a bucket or a folder, now and at each start.\n\n" + mountSourceHelp,
		Args:              common.Arguments(3, 3),
		ValidArgsFunction: a.completeSandbox,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			m, err := o.mount(args[1], args[2])
			if err != nil {
				return err
			}
			status, err := c.Mount(ctx, args[0], m)
			if err != nil {
				return err
			}
			return common.PrintResult(a.stdout, asJSON, status, status.Path+" "+string(status.State))
		}),
	}
	cmd.Flags().BoolVar(&o.readOnly, "read-only", false, "refuse writes")
	cmd.Flags().StringVar(&o.endpoint, "endpoint", "", "the `URL` of the bucket's service (default Amazon S3)")
	cmd.Flags().StringVar(&o.region, "region", "", "the bucket's `region` (default us-east-1)")
	cmd.Flags().StringVar(&o.secret, "secret", "", "the `name` of a stored secret that holds the bucket's keys")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) mountLsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "ls [flags] SANDBOX",
		Aliases:           []string{"list"},
		Short:             "List a sandbox's mounts",
		Args:              common.Arguments(1, 1),
		ValidArgsFunction: a.completeSandbox,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return table[api.MountStatus]{
				header: []string{"PATH", "SOURCE", "MODE", "STATE", "UNSENT", "ERROR"},
				row: func(m api.MountStatus) []string {
					mode := "rw"
					if m.ReadOnly {
						mode = "ro"
					}
					return []string{m.Path, mountSource(m.Mount), mode, string(m.State), common.When(m.Bucket != nil, strconv.Itoa(m.UnsentFiles)), m.Error}
				},
			}.print(a.stdout, asJSON, c.Mounts(ctx, args[0]))
		}),
	}
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) mountRmCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:               "rm [flags] SANDBOX PATH...",
		Aliases:           []string{"remove"},
		Short:             "Unmount, once a bucket has all that was written to it",
		Args:              common.Arguments(2, common.Unlimited),
		ValidArgsFunction: a.completeSandbox,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			unmount := c.Unmount
			if force {
				unmount = c.ForceUnmount
			}
			return common.ForEach(args[1:], func(path string) error { return unmount(ctx, args[0], path) })
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "drop the files that aren't in the bucket yet")
	return cmd
}

var folderTable = table[api.Folder]{
	header: []string{"NAME", "ACCESS", "LIMIT", "HOST PATH", "CREATED"},
	row: func(f api.Folder) []string {
		return []string{f.Name, string(f.Access), common.When(f.SizeMB != 0, fmt.Sprint(f.SizeMB, " MiB")), f.HostPath, common.Ago(f.CreatedAt)}
	},
}

func (a *app) folderCreateCommand() *cobra.Command {
	var (
		req    api.FolderRequest
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "create [flags] NAME",
		Aliases: []string{"add"},
		Short:   "Make a folder, or name one of the host's",
		Args:    common.Arguments(1, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if req.Name = args[0]; req.HostPath != "" {
				if req.HostPath, err = filepath.Abs(req.HostPath); err != nil {
					return err
				}
			}
			folder, err := c.CreateFolder(ctx, req)
			if err != nil {
				return err
			}
			return common.PrintResult(a.stdout, asJSON, folder, folder.Name)
		}),
	}
	cmd.Flags().StringVar((*string)(&req.Access), "access", "", "the `right` of other members: private, read or write (default private)")
	cmd.Flags().StringVar(&req.HostPath, "host-path", "", "a `folder` of the server's machine, for operators")
	cmd.Flags().Var((*mebibytes)(&req.SizeMB), "size", "limit it, such as 2g")
	completeFlag(cmd, "access", api.FolderPrivate, api.FolderRead, api.FolderWrite)
	_ = cmd.MarkFlagDirname("host-path")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) folderRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm NAME...",
		Aliases: []string{"delete"},
		Short:   "Delete folders that no sandbox mounts, with their files unless those are the host's",
		Args:    common.Arguments(1, common.Unlimited),
		RunE:    a.onEach((*client.Client).DeleteFolder),
	}
}
