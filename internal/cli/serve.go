package cli

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/internal/cli/common"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/server"
)

func (a *app) serveCommand() *cobra.Command {
	var (
		flags              serverFlags
		shared, stopOnExit bool
	)
	cmd := &cobra.Command{
		Use:   "serve [flags]",
		Short: "Run the server",
		Long: `Run the server until it is interrupted. Sandboxes and their commands outlive it.

It takes over from a server that the command line started. The first run writes
the admin's token to admin.token in the data folder. Each run prints a one-time
sign-in link for the web console, on standard output.`,
		Args: common.Arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := a.settings(flags)
			if err != nil {
				return err
			}
			return server.Run(cmd.Context(), server.Options{
				Config:     settings,
				Log:        newLogger(a.stderr, settings.Log),
				Shared:     shared,
				StopOnExit: stopOnExit,
				Ready: func(url, signIn string) {
					if !shared {
						tellSystemd()
						// In one write, since a reader may leave after the first line.
						fmt.Fprint(a.stdout, "Listening on "+url+"\n"+common.When(signIn != "", "Sign in to the console, once, within 15 minutes: "+signIn+"\n"))
					}
				},
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.listen, "listen", "", "the `address` to listen on (default "+config.Default().Listen+")")
	cmd.Flags().StringVar(&flags.database, "database", "", "a postgres:// `URL` (default SQLite in the data folder)")
	cmd.Flags().BoolVar(&stopOnExit, "stop-on-exit", false, "stop every sandbox when the server is interrupted")
	cmd.Flags().BoolVar(&shared, "shared", false, "serve only the socket, and exit when idle")
	_ = cmd.Flags().MarkHidden("shared")
	return cmd
}

func newLogger(w io.Writer, settings config.Log) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(settings.Level)) // the settings are valid
	options := &slog.HandlerOptions{Level: level}
	if settings.Format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
