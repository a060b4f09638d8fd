package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

func (a *app) missionCommand() *cobra.Command {
	return common.Parent(&cobra.Command{Use: "mission", Short: "Plan work items on a repository, for worktrees"},
		a.missionCreateCommand(), a.missionAddCommand(), a.missionLsCommand(), a.missionShowCommand(), a.missionRmCommand())
}

func (a *app) missionCreateCommand() *cobra.Command {
	var (
		req    api.MissionRequest
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "create [flags] REPO TITLE [ITEM...]",
		Short:   "Make a mission; print its id, and then each work item's on a line of its own",
		Example: `  sandlot mission create app "Release 2" "Fix the login" "Add search"`,
		Args:    common.Arguments(2, common.Unlimited),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if err := common.RequireText("a title", strings.Join(args, " ")); err != nil {
				return err
			}
			req.Repo, req.Title = args[0], args[1]
			for _, title := range args[2:] {
				req.Items = append(req.Items, api.WorkItemRequest{Title: title})
			}
			m, err := c.CreateMission(ctx, req)
			if err != nil {
				return err
			}
			if asJSON {
				return common.PrintJSON(a.stdout, m)
			}
			ids := []string{m.ID}
			for _, item := range m.Items {
				ids = append(ids, item.ID)
			}
			_, err = fmt.Fprintln(a.stdout, strings.Join(ids, "\n"))
			return err
		}),
	}
	cmd.Flags().StringVar(&req.Base, "base", "", "start its worktrees from this `ref` (default: the repository's default branch)")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) missionAddCommand() *cobra.Command {
	var (
		req    api.WorkItemRequest
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:               "add [flags] MISSION TITLE",
		Short:             "Add a work item, and print its id",
		Args:              common.Arguments(2, 2),
		ValidArgsFunction: first(a.completing(missionIDs)),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			req.Title = args[1]
			if err := cmp.Or(common.RequireText("the title", req.Title), common.RequireText("--description", req.Description)); err != nil {
				return err
			}
			item, err := c.AddWorkItem(ctx, args[0], req)
			if err != nil {
				return err
			}
			return common.PrintResult(a.stdout, asJSON, item, item.ID)
		}),
	}
	cmd.Flags().StringVar(&req.Description, "description", "", "`text` that says what is to be done")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) missionLsCommand() *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:     "ls [flags]",
		Aliases: []string{"list"},
		Short:   "List missions",
		Args:    common.Arguments(0, 0),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return table[api.Mission]{
				header: []string{"ID", "TITLE", "REPO", "ITEMS", "CREATED"},
				row: func(m api.Mission) []string {
					return []string{m.ID, common.Brief(m.Title), m.Repo, strconv.Itoa(len(m.Items)), common.Ago(m.CreatedAt)}
				},
			}.print(a.stdout, asJSON, c.Missions(ctx, all))
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "everyone's in the workspace; for admins")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) missionShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "show [flags] MISSION",
		Short:             "Show a mission's work items, and their worktrees",
		Args:              common.Arguments(1, 1),
		ValidArgsFunction: first(a.completing(missionIDs)),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			m, err := c.Mission(ctx, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return common.PrintJSON(a.stdout, m)
			}
			fmt.Fprintln(a.stdout, fields{{"Mission", m.ID}, {"Title", m.Title}, {"Repository", m.Repo}, {"Base", m.Base}})
			return table[api.WorkItem]{
				header: []string{"ITEM", "STATUS", "TITLE", "WORKTREE"},
				row: func(i api.WorkItem) []string {
					return []string{i.ID, string(i.Status), common.Brief(i.Title), i.Worktree}
				},
			}.printAll(a.stdout, false, m.Items)
		}),
	}
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) missionRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm MISSION...",
		Aliases:           []string{"delete"},
		Short:             "Delete missions that have never had a worktree",
		Args:              common.Arguments(1, common.Unlimited),
		ValidArgsFunction: a.completing(missionIDs),
		RunE:              a.onEach((*client.Client).DeleteMission),
	}
}

func missionIDs(ctx context.Context, c *client.Client, _ string) []string {
	return wordsOf(c.Missions(ctx, false), func(m api.Mission) string { return m.ID })
}
