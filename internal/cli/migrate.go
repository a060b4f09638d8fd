package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/internal/cli/common"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/server"
)

func (a *app) migrateCommand() *cobra.Command {
	var target string
	cmd := a.withStores(&cobra.Command{
		Use:   "migrate [flags] --to FILE|URL",
		Short: "Copy the installation to another database or blob store",
		Long: `Copy the records and the blobs to the database and the blob store that a new settings file
names, or only the records to a postgres:// URL. Stop the server first; sandboxes run on.`,
		Example: "  sandlot migrate --to postgres://sandlot@db.example.com/sandlot\n  sandlot migrate --to new.toml",
		Args:    common.Arguments(0, 0),
	}, func(cmd *cobra.Command, o server.Options, _ []string) error {
		to, err := targetSettings(o.Config, target)
		if err != nil {
			return err
		}
		m, err := server.Migrate(cmd.Context(), o.Config, to)
		if err != nil {
			return err
		}
		_, err = fmt.Fprint(a.stdout, common.When(m.Records >= 0, fmt.Sprintf("Records copied: %d\n", m.Records)),
			common.When(m.Blobs >= 0, fmt.Sprintf("Blobs copied: %d\n", m.Blobs)),
			"Start the server with the new settings. The old stores are as they were, and it will refuse them.\n")
		return err
	})
	cmd.Flags().StringVar(&target, "to", "", "the new settings `file`, or a postgres:// URL")
	return cmd
}

func targetSettings(present config.Config, target string) (config.Config, error) {
	if target == "" {
		return present, errors.New("--to must name a settings file or a postgres:// URL")
	}
	if strings.Contains(target, "://") {
		present.Database = target
		return present, present.Validate()
	}
	to, err := config.Load(target)
	if err == nil && to.Data != "" && to.Data != present.Data {
		err = fmt.Errorf("%s names another data folder than %s, where the volumes stay; to move those too, use `sandlot backup`", target, present.Data)
	}
	return to, err
}
