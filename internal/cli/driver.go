package cli

import (
	"context"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/cli/common"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/module/host"
	"github.com/sandlot/sandlot/internal/server"
)

func (a *app) driverCommand() *cobra.Command {
	return common.Parent(&cobra.Command{Use: "driver", Short: "List the drivers, and test a driver module"}, a.driverLsCommand(), a.driverCheckCommand())
}

// listedDriver is a row of `driver ls`.
type listedDriver struct {
	Name        string              `json:"name"`
	Chosen      bool                `json:"chosen"`
	BuiltIn     bool                `json:"built_in"`
	Command     []string            `json:"command,omitempty"`
	Description *module.Description `json:"description,omitempty"`
	Problem     string              `json:"problem,omitempty"`
}

var driverTable = common.Table[listedDriver]{
	Header: []string{"NAME", "KIND", "FOLDER", "CAPABILITIES", "PROBLEM"},
	Row: func(d listedDriver) []string {
		row := []string{d.Name + common.When(d.Chosen, " *"), "module", "", "", d.Problem}
		if d.BuiltIn {
			row[1] = "built in"
		}
		if d.Description != nil {
			can := d.Description.Capabilities
			names := common.When(can.Isolation.OK, "isolation ") + common.When(can.CloseNetwork.OK, "close_network ") +
				common.When(can.Stop.OK, "stop ") + common.When(can.Pause.OK, "pause ") +
				common.When(can.Checkpoint.OK, "checkpoint ") + common.When(can.LiveCheckpoint.OK, "live_checkpoint")
			row[2], row[3] = d.Description.Folder, strings.Join(strings.Fields(names), ",")
		}
		return row
	},
}

func (a *app) driverLsCommand() *cobra.Command {
	var (
		flags  serverFlags
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "ls [flags]",
		Short: "List the drivers that a server on this machine could use",
		Long: `List the drivers that a server on this machine could use, with a * at the chosen one.

Each module is started to describe itself. No provider is contacted.`,
		Args: common.Arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := a.settings(flags)
			if err != nil {
				return err
			}
			var rows []listedDriver
			builtIn, modules := server.Drivers(settings)
			for _, name := range builtIn {
				rows = append(rows, listedDriver{Name: name, Chosen: name == settings.Driver, BuiltIn: true})
			}
			for _, name := range modules {
				rows = append(rows, describeModule(cmd.Context(), settings, name))
			}
			return driverTable.PrintAll(a.stdout, asJSON, rows)
		},
	}
	flags.register(cmd)
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func describeModule(ctx context.Context, settings config.Config, name string) listedDriver {
	row := listedDriver{Name: name, Chosen: name == settings.Driver}
	m, err := host.Start(ctx, server.ModuleOptions(settings, name, slog.New(slog.DiscardHandler)))
	if err == nil {
		defer m.Close()
		row.Command, row.Description = m.Command(), new(m.Description())
		_, err = m.Credentials()
	}
	if err != nil {
		row.Problem = err.Error()
	}
	return row
}
