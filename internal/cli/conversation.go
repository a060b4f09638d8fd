package cli

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

func (a *app) conversationCommand() *cobra.Command {
	return common.Parent(&cobra.Command{Use: "conversation", Short: "Manage conversations, their runs and their confirmations"},
		a.conversationPutCommand(), a.conversationShowCommand(), a.conversationLsCommand(), a.conversationRmCommand(),
		a.conversationExecCommand(), a.conversationSandboxCommand(), a.decisionsCommand(),
		a.claimCommand(), a.renewCommand(), a.releaseCommand(), a.askCommand(), a.answerCommand())
}

func (a *app) conversationFlag(cmd *cobra.Command, id *string, usage string) {
	cmd.Flags().StringVar(id, "conversation", "", usage)
	_ = cmd.RegisterFlagCompletionFunc("conversation", a.completing(conversationIDs))
}

func (a *app) conversationPutCommand() *cobra.Command {
	var (
		settings     api.ConversationSettings
		defaults     sandboxFlags
		participants []string
		asJSON       bool
	)
	cmd := &cobra.Command{
		Use:     "put [flags] CONVERSATION",
		Aliases: []string{"create"},
		Short:   "Make a conversation, or change the settings that are given",
		Long: `Make a conversation, or change the settings that are given.

The flags that describe a sandbox are for one that is made for the conversation.
Giving any of them replaces all that were given before.`,
		Args:              common.Arguments(1, 1),
		ValidArgsFunction: first(a.completing(conversationIDs)),
	}
	cmd.RunE = a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
		given, err := defaults.settings()
		if err != nil {
			return err
		}
		if len(given.Env) == 0 {
			given.Env = nil
		}
		if !reflect.ValueOf(given).IsZero() {
			settings.SandboxDefaults = &given
		}
		if cmd.Flags().Changed("participants") {
			for i, name := range participants {
				participants[i] = userID(ctx, c, name)
			}
			settings.Participants = &participants
		}
		conversation, err := c.PutConversation(ctx, args[0], settings)
		if err != nil {
			return err
		}
		return common.PrintResult(a.stdout, asJSON, conversation, conversation.ID)
	})
	common.OptionalFlag(cmd, &settings.Title, "title", "its `title`")
	a.selectionFlags(cmd, &settings)
	defaults.registerDefaults(cmd)
	cmd.Flags().StringSliceVar(&participants, "participants", nil, "all the `users` who may work in it besides its owner, by name or id")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) conversationShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "show [flags] CONVERSATION",
		Aliases:           []string{"inspect"},
		Short:             "Show a conversation, with its run and its open confirmations",
		Args:              common.Arguments(1, 1),
		ValidArgsFunction: first(a.completing(conversationIDs)),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			conversation, err := c.Conversation(ctx, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return common.PrintJSON(a.stdout, conversation)
			}
			open, err := client.Collect(c.Confirmations(ctx, conversation.ID, api.ConfirmationOpen))
			if err != nil {
				return err
			}
			_, err = io.WriteString(a.stdout, describeConversation(conversation, open).String())
			return err
		}),
	}
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func describeConversation(c *api.Conversation, open []api.Confirmation) fields {
	f := fields{
		{"id", c.ID},
		{"title", c.Title},
		{"owner", c.Owner},
		{"participants", strings.Join(c.Participants, " ")},
		{"topic", c.Topic},
		{"sandbox", c.Sandbox},
		{"repo", c.Repo},
		{"generation", fmt.Sprint(c.Generation)},
	}
	if c.Run != nil {
		f = append(f, field{"run", c.Run.ID + ", held by " + c.Run.User})
	}
	for _, asked := range open {
		f = append(f, field{"confirmation", asked.ID + ": " + asked.Prompt})
	}
	return f
}

func (a *app) conversationLsCommand() *cobra.Command {
	t := table[api.Conversation]{header: []string{"ID", "TITLE", "GENERATION", "RUN", "CREATED"}, row: conversationRow}
	return listCommand(a, "List the conversations that you own or take part in", t, (*client.Client).Conversations)
}

func conversationRow(c api.Conversation) []string {
	var run string
	if c.Run != nil {
		run = c.Run.ID
	}
	return []string{c.ID, common.Brief(c.Title), fmt.Sprint(c.Generation), run, common.Ago(c.CreatedAt)}
}

func (a *app) conversationRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm CONVERSATION...",
		Aliases:           []string{"delete"},
		Short:             "Delete conversations; their tasks go on",
		Args:              common.Arguments(1, common.Unlimited),
		ValidArgsFunction: a.completing(conversationIDs),
		RunE:              a.onEach((*client.Client).DeleteConversation),
	}
}
