package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

func (a *app) checkoutCommand() *cobra.Command {
	return common.Parent(&cobra.Command{Use: "checkout", Short: "List the clones of repositories in sandboxes, and save their work"},
		a.checkoutLsCommand(), a.checkoutRmCommand(), a.checkoutSaveCommand(), a.checkoutDiscardCommand())
}

func (a *app) checkoutLsCommand() *cobra.Command {
	var (
		filter client.CheckoutFilter
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:               "ls [flags] [SANDBOX]",
		Aliases:           []string{"list"},
		Short:             "List a sandbox's checkouts or all of yours, newest first",
		Args:              common.Arguments(0, 1),
		ValidArgsFunction: first(a.completing(sandboxNames)),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				filter.Sandbox = args[0]
			}
			return table[api.Checkout]{
				header: []string{"ID", "SANDBOX", "REPO", "BRANCH", "PATH", "SAVED", "PUSH"},
				row: func(c api.Checkout) []string {
					return []string{c.ID, c.SandboxID, c.Repo, c.Branch, c.Path, lastSave(c), string(c.PushState)}
				},
			}.print(a.stdout, asJSON, c.Checkouts(ctx, filter))
		}),
	}
	cmd.Flags().StringVar(&filter.Conversation, "conversation", "", "only those of the conversation with this `id`")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func lastSave(c api.Checkout) string {
	switch {
	case c.SaveError != "":
		return "unsaved"
	case c.SavedAt.IsZero():
		return "not yet"
	default:
		return common.Ago(c.SavedAt)
	}
}

func (a *app) checkoutRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm SANDBOX ID...",
		Aliases:           []string{"delete"},
		Short:             "Save conversations' checkouts, and remove their files",
		Args:              common.Arguments(2, common.Unlimited),
		ValidArgsFunction: first(a.completing(sandboxNames)),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return common.ForEach(args[1:], func(id string) error { return c.RemoveCheckout(ctx, args[0], id) })
		}),
	}
}

func (a *app) checkoutSaveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "save [flags] SANDBOX",
		Short:             "Save a sandbox's checkouts to the mirrors now, or retry a save that failed",
		Args:              common.Arguments(1, 1),
		ValidArgsFunction: first(a.completing(sandboxNames)),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			saved, err := c.Save(ctx, args[0])
			for i := 0; i < len(saved) && err == nil; i++ {
				_, err = fmt.Fprintf(a.stdout, "%s of %s is saved at %.12s\n", saved[i].Branch, saved[i].Repo, cmp.Or(saved[i].Head, "no commit"))
			}
			return err
		}),
	}
	a.waitFlag(cmd)
	return cmd
}

func (a *app) checkoutDiscardCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "discard SANDBOX...",
		Short:             "Give up saving unsaved sandboxes, so that their volumes can go",
		Args:              common.Arguments(1, common.Unlimited),
		ValidArgsFunction: a.completing(sandboxNames),
		RunE:              a.onEach((*client.Client).DiscardUnsaved),
	}
}
