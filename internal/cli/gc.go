package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

func (a *app) trashCommand() *cobra.Command {
	return common.Parent(&cobra.Command{Use: "trash", Short: "Recover or erase the files of deleted sandboxes"},
		listCommand(a, "List the deleted sandboxes that still have files", table[api.TrashedVolume]{
			header: []string{"SANDBOX", "NAME", "DELETED", "KEPT UNTIL"},
			row: func(v api.TrashedVolume) []string {
				until := v.ExpiresAt.Local().Format(time.DateTime)
				if v.Unsaved {
					until = "it is saved"
				}
				return []string{v.SandboxID, v.Name, common.Ago(v.DeletedAt), until}
			},
		}, (*client.Client).Trash),
		a.checkpointMaker(&cobra.Command{
			Use:     "recover [flags] ID",
			Short:   "Make a checkpoint of a deleted sandbox's files, and print its id",
			Example: `  sandlot create --from-checkpoint "$(sandlot trash recover ID)"`,
		}, (*client.Client).Recover),
		&cobra.Command{
			Use:     "rm ID...",
			Aliases: []string{"delete"},
			Short:   "Erase deleted sandboxes' files now",
			Args:    common.Arguments(1, common.Unlimited),
			RunE:    a.onEach((*client.Client).EraseVolume),
		})
}

func (a *app) gcCommand() *cobra.Command {
	var (
		req    api.GCRequest
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "gc [flags]",
		Short: "Erase the trash, and unused checkpoints and images",
		Args:  common.Arguments(0, 0),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			report, err := c.GC(ctx, req)
			if err != nil {
				return err
			}
			errs := []error{a.printGCReport(*report, asJSON)}
			for _, item := range report.Items {
				if item.Error != "" {
					errs = append(errs, fmt.Errorf("%s %s: %s", item.Kind, item.ID, item.Error))
				}
			}
			return errors.Join(errs...)
		}),
	}
	cmd.Flags().BoolVarP(&req.DryRun, "dry-run", "n", false, "only report what would be erased")
	cmd.Flags().BoolVar(&req.All, "all", false, "also erase unused images that were loaded or built")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) printGCReport(report api.GCReport, asJSON bool) error {
	if asJSON || len(report.Items) == 0 {
		return common.PrintResult(a.stdout, asJSON, report, "There is nothing to reclaim.")
	}
	err := table[api.Garbage]{
		header: []string{"KIND", "ID", "SIZE", "WHY"},
		row:    func(g api.Garbage) []string { return []string{g.Kind, g.ID, byteSize(g.Bytes), g.Reason} },
	}.printAll(a.stdout, false, report.Items)
	verb := "Erased"
	if report.DryRun {
		verb = "Would erase"
	}
	return errors.Join(err, common.PrintResult(a.stdout, false, nil, fmt.Sprintf("%s %s.", verb, byteSize(report.Bytes))))
}
