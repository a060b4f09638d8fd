package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

func (a *app) checkpointsCommands() []*cobra.Command {
	checkpoint := a.checkpointCreateCommand() // which is what it does with no subcommand
	checkpoint.Use, checkpoint.Short = "checkpoint [flags] SANDBOX", "Keep copies of sandboxes' files, and go back to them"
	checkpoint.Example = `  sandlot checkpoint --name prepared box
  sandlot checkpoint restore box prepared`
	create := checkpoint.RunE
	checkpoint.Args = common.Arguments(0, 1)
	checkpoint.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return create(cmd, args)
	}
	checkpoint.AddCommand(a.checkpointCreateCommand(), a.checkpointLsCommand(), a.checkpointRmCommand(), a.checkpointRestoreCommand(),
		a.checkpointDiffCommand(), a.checkpointExportCommand(), a.checkpointImportCommand())
	return []*cobra.Command{checkpoint, a.forkCommand(), a.trashCommand(), a.gcCommand()}
}

// checkpointMaker completes a command that makes a checkpoint of its one argument, and prints its id.
func (a *app) checkpointMaker(cmd *cobra.Command, produce func(*client.Client, context.Context, string, api.CheckpointRequest) (*api.Checkpoint, error)) *cobra.Command {
	var (
		req    api.CheckpointRequest
		asJSON bool
	)
	cmd.Args = common.Arguments(1, 1)
	cmd.RunE = a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
		made, err := produce(c, ctx, args[0], req)
		if err != nil {
			return err
		}
		return common.PrintResult(a.stdout, asJSON, made, made.ID)
	})
	cmd.Flags().StringVar(&req.Name, "name", "", "the checkpoint's `name`")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) checkpointCreateCommand() *cobra.Command {
	return a.checkpointMaker(&cobra.Command{
		Use:               "create [flags] SANDBOX",
		Short:             "Copy a sandbox's files without ending its processes, and print the checkpoint's id",
		Long:              "Copy a sandbox's files without ending its processes, and print the checkpoint's id.\nA checkpoint with a name outlives its sandbox.",
		ValidArgsFunction: first(a.completing(sandboxNames)),
	}, (*client.Client).CreateCheckpoint)
}

func (a *app) checkpointLsCommand() *cobra.Command {
	var (
		filter client.CheckpointFilter
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:               "ls [flags] [SANDBOX]",
		Aliases:           []string{"list"},
		Short:             "List a sandbox's checkpoints or all of yours, newest first",
		Args:              common.Arguments(0, 1),
		ValidArgsFunction: first(a.completing(sandboxNames)),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				filter.Sandbox = args[0]
			}
			return table[api.Checkpoint]{
				header: []string{"ID", "NAME", "SANDBOX", "STEP", "KIND", "CREATED"},
				row: func(c api.Checkpoint) []string {
					return []string{c.ID, c.Name, c.SandboxID, strconv.FormatInt(c.Step, 10), string(c.Kind), common.Ago(c.CreatedAt)}
				},
			}.print(a.stdout, asJSON, c.Checkpoints(ctx, filter))
		}),
	}
	cmd.Flags().BoolVar(&filter.All, "all", false, "everybody's in the workspace; for admins")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func checkpointIDs(ctx context.Context, c *client.Client, _ string) []string {
	return wordsOf(c.Checkpoints(ctx, client.CheckpointFilter{}), func(c api.Checkpoint) string { return c.ID })
}

func (a *app) checkpointRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm ID...",
		Aliases:           []string{"delete"},
		Short:             "Delete checkpoints; their forks live on",
		Args:              common.Arguments(1, common.Unlimited),
		ValidArgsFunction: a.completing(checkpointIDs),
		RunE:              a.onEach((*client.Client).DeleteCheckpoint),
	}
}

func (a *app) checkpointRestoreCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "restore [flags] SANDBOX CHECKPOINT",
		Short:             "End a sandbox's processes, and put its files back as a checkpoint has them",
		Args:              common.Arguments(2, 2),
		ValidArgsFunction: first(a.completing(sandboxNames)),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			s, err := c.Restore(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			return common.PrintResult(a.stdout, asJSON, s, fmt.Sprintf("%s is restored, at step %d", cmp.Or(s.Name, s.ID), s.Step))
		}),
	}
	a.waitFlag(cmd)
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) checkpointDiffCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "diff [flags] [FROM] TO",
		Short:             "List what changed between two checkpoints, or all that one holds",
		Args:              common.Arguments(1, 2),
		ValidArgsFunction: a.completing(checkpointIDs),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return table[api.Change]{
				row: func(c api.Change) []string { return []string{c.Kind, c.Path} },
			}.print(a.stdout, asJSON, c.Changes(ctx, common.When(len(args) == 2, args[0]), args[len(args)-1]))
		}),
	}
	common.JSONFlag(cmd, &asJSON)
	return cmd
}
