package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

func (a *app) topicCommand() *cobra.Command {
	return common.Parent(&cobra.Command{Use: "topic", Short: "Manage topics, whose conversations use one sandbox"},
		a.topicPutCommand(), a.topicShowCommand(), a.topicRmCommand())
}

func (a *app) topicPutCommand() *cobra.Command {
	var (
		settings api.TopicSettings
		asJSON   bool
	)
	cmd := &cobra.Command{
		Use:     "put [flags] TOPIC",
		Aliases: []string{"create"},
		Short:   "Make a topic, or change the settings that are given",
		Example: "  sandlot topic put launch --sandbox-mode dedicated && sandlot conversation put chat --topic launch",
		Args:    common.Arguments(1, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			topic, err := c.PutTopic(ctx, args[0], settings)
			if err != nil {
				return err
			}
			return common.PrintResult(a.stdout, asJSON, topic, topic.ID)
		}),
	}
	common.OptionalFlag(cmd, &settings.Title, "title", "its `title`")
	cmd.Flags().StringVar((*string)(&settings.SandboxMode), "sandbox-mode", "", "the `mode`: creator for its owner's personal sandbox, or dedicated (default creator at first)")
	common.JSONFlag(cmd, &asJSON)
	completeFlag(cmd, "sandbox-mode", api.ModeCreator, api.ModeDedicated)
	return cmd
}

func (a *app) topicShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "show [flags] TOPIC",
		Aliases: []string{"inspect"},
		Short:   "Show a topic",
		Args:    common.Arguments(1, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			t, err := c.Topic(ctx, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return common.PrintJSON(a.stdout, t)
			}
			_, err = io.WriteString(a.stdout, fields{{"id", t.ID}, {"title", t.Title}, {"owner", t.Owner}, {"sandbox mode", string(t.SandboxMode)}}.String())
			return err
		}),
	}
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) topicRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm TOPIC...",
		Aliases: []string{"delete"},
		Short:   "Delete topics; their dedicated sandboxes stay, as orphans",
		Args:    common.Arguments(1, common.Unlimited),
		RunE:    a.onEach((*client.Client).DeleteTopic),
	}
}
