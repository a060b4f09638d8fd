// Package cli is the sandlot command line. Apart from serve and doctor, it is a user of the Go SDK
// like any other.
package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/internal/buildinfo"
	"github.com/sandlot/sandlot/internal/cli/common"
	"github.com/sandlot/sandlot/internal/cli/inner"
)

// app is what the commands share.
type app struct {
	stdin          *os.File
	stdout, stderr common.Output

	workspace string          // --workspace
	data      string          // --data
	wait      common.Duration // --wait, on the commands that have it
}

// Main runs the command line and returns the process's exit status.
func Main(args []string) int {
	if inner.Invoked(args) {
		return inner.Main(args)
	}
	a := &app{stdin: os.Stdin, stdout: common.Output{File: os.Stdout}, stderr: common.Output{File: os.Stderr}}
	return common.Execute(a.rootCommand(), args, a.stdout, a.stderr)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sandlot",
		Short: "Isolated computers for AI agents",
		Long: `Sandlot runs commands in isolated sandboxes that keep their files.

It needs no set-up: a local server starts when one is needed. To use another,
set SANDLOT_URL and SANDLOT_TOKEN. Sandlot's own failures exit with status 125.`,
		Example: `  sandlot run -- python3 -c 'print(6 * 7)'
  sandlot create --name box --copy . && sandlot shell box`,
		Version: buildinfo.Version(),
	}
	root.SetOut(a.stdout) // before the completion command takes it
	root.SetVersionTemplate("sandlot {{.Version}}\n")
	root.PersistentFlags().StringVar(&a.data, "data", "", "the data `folder` (default $SANDLOT_DATA, or ~/.local/state/sandlot)")
	root.PersistentFlags().StringVar(&a.workspace, "workspace", "", "the `workspace` (default $SANDLOT_WORKSPACE, or the token's own)")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Work", a.runCommand(), a.execCommand(), a.shellCommand(), a.cpCommand(), a.logsCommand(), a.mcpCommand())
	group("Background", a.taskCommand(), a.conversationCommand(), a.topicCommand(), a.jobCommand(), a.psCommand(), a.killCommand())
	group("Sandboxes", a.createCommand(), a.lsCommand(), a.inspectCommand(), a.rmCommand(), a.preflightCommand(), a.instructionsCommand())
	group("Lifecycle", a.lifecycleCommands()...)
	group("Storage", slices.Concat(a.checkpointsCommands(), a.imagesCommands(), a.mountsCommands())...)
	group("Network", slices.Concat(a.egressCommands(), a.secretsCommands(), a.previewsCommands(), []*cobra.Command{a.shared().Browse()})...)
	group("Code", slices.Concat(a.reposCommands(), []*cobra.Command{a.checkoutCommand()}, a.worktreesCommands(), []*cobra.Command{a.shared().Work()})...)
	group("Knowledge", a.shared().Knowledge(), a.shared().Artifact())
	group("Events", a.eventsCommand(), a.webhookCommand())
	group("People", a.workspaceCommand(), a.userCommand(), a.tokenCommand(), a.auditCommand())
	group("Policy", a.quotaCommand(), a.variableCommand(), a.policyCommand())
	group("Server", a.serveCommand(), a.consoleCommand(), a.doctorCommand(), a.backupCommand(), a.migrateCommand(), a.driverCommand())
	root.AddCommand(a.versionCommand())
	addCompletion(root)
	return root
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  common.Arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.stdout, "sandlot", buildinfo.Describe())
			return err
		},
	}
}

// shared returns the commands that a sandbox has too.
func (a *app) shared() *common.Commands {
	return &common.Commands{
		Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr, CompleteSandbox: a.completeSandbox,
		Connect: func(ctx context.Context) (common.Server, error) {
			c, err := a.connect(ctx)
			return common.Remote(c), err
		},
	}
}
