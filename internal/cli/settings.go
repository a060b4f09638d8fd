package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/internal/config"
)

// serverFlags are the flags that override a server's settings.
type serverFlags struct {
	config, listen, driver, database string
}

func (f *serverFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.config, "config", "", "the settings `file` (default "+config.FileName+" in the data folder, if it exists)")
	cmd.Flags().StringVar(&f.driver, "driver", "", "the `driver`, as sandlot driver ls lists them (default from the settings)")
	_ = cmd.MarkFlagFilename("config", "toml")
}

// settings returns a server's settings: flags win over the environment, which wins over the file.
func (a *app) settings(f serverFlags) (config.Config, error) {
	c, err := a.settingsFile(f.config)
	if err != nil {
		return c, err
	}
	if c.Data == "" || a.data != "" || os.Getenv("SANDLOT_DATA") != "" {
		if c.Data, err = a.dataPath(); err != nil {
			return c, err
		}
	}
	c.Listen = cmp.Or(f.listen, c.Listen)
	c.Driver = cmp.Or(f.driver, c.Driver)
	c.Database = cmp.Or(f.database, c.Database)
	return c, c.Validate()
}

// settingsFile loads the named file, or else the data folder's if there is one.
func (a *app) settingsFile(path string) (config.Config, error) {
	if path != "" {
		return config.Load(path)
	}
	data, err := a.dataPath()
	if err != nil {
		return config.Config{}, err
	}
	path = filepath.Join(data, config.FileName)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return config.Default(), nil
	}
	return config.Load(path)
}
