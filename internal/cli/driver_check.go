package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/driver/drivertest"
	"github.com/sandlot/sandlot/internal/cli/common"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/module/conform"
	"github.com/sandlot/sandlot/internal/module/host"
	"github.com/sandlot/sandlot/internal/server"
)

func (a *app) driverCheckCommand() *cobra.Command {
	var (
		flags  serverFlags
		only   string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "check [flags] [NAME | PATH | -- COMMAND [ARG...]]",
		Short: "Run the conformance suite against a driver module",
		Long: `Run the conformance suite against a driver module, by default the settings' own.

It makes about 35 short-lived machines, for which a provider may charge, and removes them.
It needs no server, and touches no server's machines.`,
		Example: "  sandlot driver check e2b\n  sandlot driver check --run 'Fork|Clone' -- npx tsx examples/driver-local/main.ts",
		RunE: func(cmd *cobra.Command, args []string) error {
			pattern, err := regexp.Compile(only)
			if err != nil {
				return common.UsageError(cmd, fmt.Errorf("--run: %w", err))
			}
			opts, err := a.moduleToCheck(cmd, flags, args)
			if err != nil {
				return err
			}
			counts := map[drivertest.Outcome]int{}
			ok, err := conform.Check(cmd.Context(), opts, pattern, func(r drivertest.Result) {
				counts[r.Outcome]++
				a.printCase(r, asJSON)
			})
			if err != nil {
				return err
			}
			if !asJSON {
				fmt.Fprintf(a.stdout, "%d passed, %d failed, %d skipped\n", counts[drivertest.Passed], counts[drivertest.Failed], counts[drivertest.Skipped])
			}
			if !ok {
				return errors.New("the module doesn't conform")
			}
			return nil
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&only, "run", "", "only the cases whose names match this `pattern`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each case")
	return cmd
}

func (a *app) moduleToCheck(cmd *cobra.Command, flags serverFlags, args []string) (host.Options, error) {
	settings, err := a.settings(flags)
	if err != nil {
		return host.Options{}, err
	}
	log := newLogger(a.stderr, settings.Log)
	if len(args) > 0 && (cmd.ArgsLenAtDash() == 0 || strings.ContainsAny(args[0], `/\`)) {
		return host.Options{Module: config.Module{Command: args}, Log: log}, nil
	}
	name := append(args, settings.Driver)[0]
	switch builtIn, _ := server.Drivers(settings); {
	case len(args) > 1:
		err = errors.New("name one module, or put -- before a command")
	case slices.Contains(builtIn, name):
		err = fmt.Errorf("%s is built in; name a module, or examine it with sandlot doctor", name)
	default:
		return server.ModuleOptions(settings, strings.TrimPrefix(name, host.Prefix), log), nil
	}
	return host.Options{}, common.UsageError(cmd, err)
}

func (a *app) printCase(r drivertest.Result, asJSON bool) {
	if asJSON {
		line := map[string]any{"name": r.Name, "outcome": r.Outcome, "detail": r.Detail, "duration_ms": r.Took.Milliseconds()}
		_ = json.NewEncoder(a.stdout).Encode(line) // the suite has to reach its clean-up, whoever reads
		return
	}
	verdict := map[drivertest.Outcome]string{drivertest.Passed: "ok", drivertest.Failed: "FAIL", drivertest.Skipped: "skip"}[r.Outcome]
	fmt.Fprintf(a.stdout, "%-4s  %s (%.1f s)\n", verdict, r.Name, r.Took.Seconds())
	for line := range strings.Lines(common.PrintableLines(r.Detail)) {
		fmt.Fprintln(a.stdout, "      "+strings.TrimSuffix(line, "\n"))
	}
}
