package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

func (a *app) tokenCommand() *cobra.Command {
	return common.Parent(&cobra.Command{Use: "token", Short: "Manage tokens"},
		a.tokenCreateCommand(), a.tokenLsCommand(), a.tokenRmCommand())
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var (
		req            api.TokenRequest
		term           common.Duration
		asJSON, forE2B bool
	)
	cmd := &cobra.Command{
		Use:     "create [flags]",
		Aliases: []string{"add"},
		Short:   "Make a token, and print its secret this once",
		Args:    common.Arguments(0, 0),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			req.User, req.ExpiresInMS = userID(ctx, c, req.User), time.Duration(term).Milliseconds()
			if forE2B {
				return a.createE2BKey(ctx, c, req, asJSON)
			}
			token, err := c.CreateToken(ctx, req)
			if err != nil {
				return err
			}
			return common.PrintResult(a.stdout, asJSON, token, token.Token)
		}),
	}
	cmd.Flags().StringVar(&req.User, "user", "", "the `user` whose it is, by name or id (default yourself)")
	cmd.Flags().StringVar(&req.Name, "name", "", "a `name` that says what it is for")
	cmd.Flags().BoolVar(&req.Subagent, "subagent", false, "for a subagent: its commands stay in the foreground, and it is refused tasks, results and runs")
	cmd.Flags().BoolVar(&req.Service, "service", false, "for a backend: it acts for the member named in the header Sandlot-User")
	cmd.Flags().Var(&term, "expires-in", "how long it lasts (default as long as your own)")
	cmd.Flags().BoolVar(&forE2B, "e2b", false, "print the variables that point E2B's clients at this server, for eval")
	cmd.MarkFlagsMutuallyExclusive("e2b", "service")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) tokenLsCommand() *cobra.Command {
	return listCommand(a, "List tokens", table[api.Token]{
		header: []string{"ID", "NAME", "USER", "KIND", "CREATED", "EXPIRES"},
		row: func(t api.Token) []string {
			kind := common.When(t.Subagent, "subagent") + common.When(t.Service, "service")
			return []string{t.ID, t.Name, t.User, kind, common.Ago(t.CreatedAt), common.When(!t.ExpiresAt.IsZero(), t.ExpiresAt.Local().Format(time.DateTime))}
		},
	}, (*client.Client).Tokens)
}

func (a *app) tokenRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm ID...",
		Aliases: []string{"delete", "revoke"},
		Short:   "Revoke tokens",
		Args:    common.Arguments(1, common.Unlimited),
		RunE:    a.onEach((*client.Client).DeleteToken),
	}
}
