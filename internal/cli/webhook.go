package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

func (a *app) webhookCommand() *cobra.Command {
	return common.Parent(&cobra.Command{Use: "webhook", Short: "Manage webhooks"},
		a.webhookCreateCommand(), a.webhookLsCommand(), a.webhookRmCommand(), a.webhookDeliveriesCommand(), a.webhookRetryCommand())
}

func (a *app) webhookCreateCommand() *cobra.Command {
	var (
		types  []string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "create [flags] URL",
		Aliases: []string{"add"},
		Short:   "Have new events posted to a URL; print the webhook's id, and its secret this once",
		Args:    common.Arguments(1, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			webhook, err := c.CreateWebhook(ctx, api.WebhookRequest{URL: args[0], Types: convert[api.EventType](types)})
			if err != nil {
				return err
			}
			return common.PrintResult(a.stdout, asJSON, webhook, webhook.ID+" "+webhook.Secret)
		}),
	}
	eventTypeFlag(cmd, &types)
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) webhookLsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "ls [flags]",
		Aliases: []string{"list"},
		Short:   "List webhooks",
		Args:    common.Arguments(0, 0),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return table[api.Webhook]{
				header: []string{"ID", "URL", "TYPES", "CREATED"},
				row: func(w api.Webhook) []string {
					return []string{w.ID, w.URL, cmp.Or(strings.Join(convert[string](w.Types), ","), "all"), common.Ago(w.CreatedAt)}
				},
			}.print(a.stdout, asJSON, c.Webhooks(ctx))
		}),
	}
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) webhookRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm ID...",
		Aliases: []string{"delete"},
		Short:   "Delete webhooks, with their deliveries",
		Args:    common.Arguments(1, common.Unlimited),
		RunE:    a.onEach((*client.Client).DeleteWebhook),
	}
}

func (a *app) webhookDeliveriesCommand() *cobra.Command {
	var (
		state  string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "deliveries [flags] ID",
		Short: "List a webhook's deliveries, newest first",
		Args:  common.Arguments(1, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return table[api.WebhookDelivery]{
				header: []string{"EVENT", "TYPE", "STATE", "ATTEMPTS", "LAST", "ERROR"},
				row:    deliveryRow,
			}.print(a.stdout, asJSON, c.WebhookDeliveries(ctx, args[0], api.DeliveryState(state)))
		}),
	}
	cmd.Flags().StringVar(&state, "state", "", "only those in this `state`: pending, delivered or failed")
	completeFlag(cmd, "state", string(api.DeliveryPending), string(api.DeliveryDelivered), string(api.DeliveryFailed))
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func deliveryRow(d api.WebhookDelivery) []string {
	var when, failure string
	if n := len(d.Attempts); n > 0 {
		when, failure = common.Ago(d.Attempts[n-1].At), d.Attempts[n-1].Error
	}
	return []string{d.EventID, string(d.Type), string(d.State), strconv.Itoa(len(d.Attempts)), when, failure}
}

func (a *app) webhookRetryCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "retry ID EVENT...",
		Short: "Begin the attempts of failed or pending deliveries afresh",
		Args:  common.Arguments(2, common.Unlimited),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return common.ForEach(args[1:], func(event string) error {
				_, err := c.RetryWebhookDelivery(ctx, args[0], event)
				return err
			})
		}),
	}
}
